"""A slow, obvious AdaBoost, which the engine is held against. It shares no code with it.

Left alone, it grows its own trees. Two correct programs can part at a tie and never meet again,
so it can also `follow` another's trees: at each node it still finds the best split itself, raises
`Disagreement` unless the other's is as good, and then takes the other's. Leaf values, errors,
round weights and row weights are always its own.
"""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy.special import softmax, xlogy

SAME = 1e-14  # as shares of a node's weight: gains this close tie, beyond doubt
TIE = 1e-12  # gains this close count as a tie
CLOSE = 1e-9  # gains this close are as good, and rows this light may be overlooked
CHANCE = 1e-12


class Disagreement(AssertionError):
    """The tree being followed is not a best one."""


def require(condition, message):
    if not condition:
        raise Disagreement(message)


# Trees


@dataclass(frozen=True)
class Split:
    column: int
    threshold: float | None
    missing_left: bool
    categories: tuple | None = None

    def goes_left(self, X, rows):
        x = X[rows, self.column]
        left = x <= self.threshold if self.categories is None else np.isin(x, self.categories)
        return np.where(np.isnan(x), self.missing_left, left)


@dataclass
class Node:
    split: Split | None = None
    children: tuple = ()
    turn: float = np.inf  # nodes were split in this order
    value: object = None

    def leaves(self, X, rows=None):
        """Each leaf, with the rows that reach it."""
        rows = np.arange(len(X)) if rows is None else rows
        if self.split is None:
            return [(self, rows)]
        left, (first, second) = self.split.goes_left(X, rows), self.children
        return first.leaves(X, rows[left]) + second.leaves(X, rows[~left])

    def predict(self, X):
        leaves = self.leaves(X)
        values = np.empty((len(X), *np.shape(leaves[0][0].value)))
        for leaf, rows in leaves:
            values[rows] = leaf.value
        return values


def trees_of(model):
    """A stumpwise model's trees, to follow."""

    def read(tree, index):
        column, left = tree.feature[index], tree.left[index]
        if column < 0:
            return Node()
        by_set = model.schema.categorical[column]
        categories = tuple(tree.categories_of(index).tolist()) if by_set else None
        split = Split(column, tree.threshold[index], tree.missing_left[index], categories)
        return Node(split, (read(tree, left), read(tree, left + 1)), left)

    return [read(model.forest.tree(index), 0) for index in range(model.n_rounds)]


def trees_of_sklearn(booster):
    def read(tree, index):
        left, right = tree.children_left[index], tree.children_right[index]
        if left < 0:
            return Node()
        split = Split(tree.feature[index], tree.threshold[index], False)
        return Node(split, (read(tree, left), read(tree, right)), left)

    return [read(learner.tree_, 0) for learner in booster.estimators_]


@dataclass
class TreeRules:
    criterion: str = "gini"
    max_depth: int | None = 1
    max_leaf_nodes: int | None = None
    min_samples_leaf: int = 1
    min_samples_split: int = 2
    min_weight_fraction_leaf: float = 0.0
    l2_regularization: float | None = None
    l2: float = 0.0  # the same, in the table's own units of weight
    categorical: tuple = ()  # positions of columns that hold category codes
    edges: list | None = None  # each column's allowed thresholds; None for every one
    own_column_only: bool = False  # for following trees that drew their columns at random
    tie_rule: bool = True  # a followed tie must go to the first column, then the lowest threshold


class Search:
    """One node's rows, and their best split.

    Each row has a weight in each class; or, for least squares, g_1..g_K and h_1..h_K, where h is
    a weight and g is that weight times the target.
    """

    def __init__(self, X, table, copies, rows, rules, criterion):
        self.X, self.rows, self.rules, self.criterion = X, rows, rules, criterion
        self.table, self.copies = table[rows], copies[rows]
        self.sums = self.table.sum(axis=0)
        self.least_weight = rules.min_weight_fraction_leaf * self.weight(table.sum(axis=0))
        # `scale` is what a gain is small or large beside; `spread` is the most it could be.
        self.spread = self.impurity(self.sums) - self.impurity(self.table).sum()
        squares = criterion == "squared_error"
        self.scale = -self.impurity(self.table).sum() if squares else self.sums.sum()
        self.has_light_rows = (self.weight(self.table) < CLOSE * self.weight(self.sums)).any()

    def weight(self, sums):
        half = sums.shape[-1] // 2 if self.criterion == "squared_error" else 0
        return sums[..., half:].sum(axis=-1)

    def impurity(self, sums):
        """Times the weight, and for least squares less a constant."""
        if self.criterion == "squared_error":
            g, h = np.split(sums, 2, axis=-1)
            return -(g * ratio(g, h)).sum(axis=-1)
        weight = sums.sum(axis=-1)
        shares = ratio(sums, weight[..., None])
        if self.criterion == "gini":
            return weight * (1 - (shares**2).sum(axis=-1))
        if self.criterion == "entropy":
            return -weight * xlogy(shares, shares).sum(axis=-1)
        return weight - sums.max(axis=-1)

    def penalised(self, sums):
        """The impurity with `l2` more weight, whose target is 0 or is shared by the classes."""
        if self.criterion == "squared_error":
            return self.impurity(sums + np.repeat([0, self.rules.l2], sums.shape[-1] // 2))
        present = self.sums > 0
        return self.impurity(sums + self.rules.l2 * present / max(present.sum(), 1))

    def gains(self, left, right, n_left, slack):
        """Minus infinity where a split is not allowed."""
        fewest = np.minimum(n_left, self.copies.sum() - n_left)
        lightest = np.minimum(self.weight(left), self.weight(right))
        allowed = fewest >= self.rules.min_samples_leaf
        allowed &= lightest >= self.least_weight - slack * self.weight(self.sums)
        unsplit = self.penalised(self.sums) + self.penalised(0 * self.sums)
        gains = unsplit - self.penalised(left) - self.penalised(right)
        return np.where(allowed, gains, -np.inf)

    def gain(self, split):
        left = split.goes_left(self.X, self.rows)
        table = self.table if split.categories is None else self.shrunk(split.column)
        sides = table[left].sum(axis=0), table[~left].sum(axis=0)
        return float(self.gains(*sides, self.copies[left].sum(), CLOSE))

    def cuts(self, keys, table):
        """Put the rows in order. Give that, each place where the key rises, and its gain."""
        order = np.argsort(keys, kind="stable")
        cuts = np.flatnonzero(keys[order][1:] > keys[order][:-1])
        left = table[order].cumsum(axis=0)[cuts]
        right = table[order][::-1].cumsum(axis=0)[::-1][cuts + 1]
        return order, cuts, self.gains(left, right, self.copies[order].cumsum()[cuts], SAME)

    def first_best(self, gains):
        return np.flatnonzero(gains >= gains.max() - TIE * self.scale)[0]

    def heavier_left(self, left):
        return self.weight(self.table[left].sum(axis=0)) > (0.5 + 10 * TIE) * self.weight(self.sums)

    def number_splits(self, column):
        """The best with missing values on the right, and then the best with them on the left."""
        x, edges = self.X[self.rows, column], self.rules.edges
        missing = np.isnan(x)
        ranks = np.searchsorted(np.unique(x) if edges is None else edges[column], x)
        for missing_left in [False, True][: 1 + missing.any()]:
            keys = np.where(missing, -1 if missing_left else np.inf, ranks)
            order, cuts, gains = self.cuts(keys, self.table)
            gains[missing[order[cuts]]] = -np.inf  # the mirror image of a split of the first kind
            if gains.max(initial=-np.inf) == -np.inf:
                continue
            best = self.first_best(gains)
            below, above = order[cuts[best]], order[cuts[best] + 1]
            threshold = halfway(x[below], x[above])
            if edges is not None and not missing[above]:
                threshold = edges[column][ranks[below]]
            side = missing_left if missing.any() else self.heavier_left(x <= threshold)
            yield gains[best], Split(column, threshold, side)

    def shrunk(self, column):
        """The table, with each row's target replaced by its category's shrunken mean."""
        which = np.unique(self.X[self.rows, column], return_inverse=True)[1]
        sums = np.array([self.table[which == i].sum(axis=0) for i in range(which.max() + 1)])
        weights, squares = self.weight(sums)[:, None], self.criterion == "squared_error"
        g, h = np.split(sums, 2, axis=1) if squares else (sums, weights)
        between = (h * (ratio(g, h) - ratio(g.sum(axis=0), h.sum(axis=0))) ** 2).sum()
        if squares:
            noise = g.shape[1] * ratio(self.spread, self.scale)
        else:
            noise = 1 - ((self.sums / self.sums.sum()) ** 2).sum()
        noise *= (self.table[:, : g.shape[1]] ** 2).sum() / weights.sum()
        n_present = (weights > 10 * TIE * weights.sum()).sum()
        chance = min((n_present - 3) * noise, 0.99 * between)
        if chance <= 0:
            return self.table
        prior = weights.sum() / n_present * chance / (between - chance)
        share = prior / (weights + prior)
        centre = ratio((share * g).sum(axis=0), (share * h).sum(axis=0))
        means = ((1 - share) * ratio(g, h) + share * centre)[which]
        if squares:
            own = self.table[:, g.shape[1] :]
            return np.hstack([means * own, own])
        return means * self.weight(self.table)[:, None]

    def category_splits(self, column):
        """Order the categories by their mean of one output, which with one output is optimal
        (Breiman and others, 1984). With many, try the four whose means vary most."""
        codes, which = np.unique(self.X[self.rows, column], return_inverse=True)
        table = self.shrunk(column)
        sums = np.array([table[which == i].sum(axis=0) for i in range(len(codes))])
        weights, squares = self.weight(sums)[:, None], self.criterion == "squared_error"
        g, h = np.split(sums, 2, axis=1) if squares else (sums, weights)
        variation = (h * (ratio(g, h) - ratio(g.sum(axis=0), h.sum(axis=0))) ** 2).sum(axis=0)
        fifth = np.append(np.sort(variation)[::-1], [-np.inf] * 5)[4]
        for means in ratio(g, h).T[variation > fifth + CLOSE * weights.sum()]:
            # Means that differ only by rounding have no order.
            ranks = np.cumsum(np.diff(np.sort(means), prepend=0) > CLOSE)[means.argsort().argsort()]
            order, cuts, gains = self.cuts(ranks[which], table)
            if gains.max(initial=-np.inf) == -np.inf:
                continue
            best = self.first_best(gains)
            left = ranks <= ranks[which[order[cuts[best]]]]
            side = left[-1] if np.isnan(codes[-1]) else self.heavier_left(left[which])
            absent = np.setdiff1d(self.X[:, column], codes) if side else []
            yield gains[best], Split(column, None, side, (*codes[left], *absent))

    def best(self, columns):
        best_gain, best = -np.inf, None
        for column in columns:
            by_set = column in self.rules.categorical
            for gain, split in (self.category_splits if by_set else self.number_splits)(column):
                if gain > best_gain + TIE * self.scale:
                    best_gain, best = gain, split
        return best_gain, best

    def check(self, theirs, ours, our_gain):
        """Give their split's gain, if it is as good as ours."""
        gain = self.gain(theirs)
        where = f"in a node of {len(self.rows)} rows: {theirs} gains {gain}, {ours} {our_gain}"
        require(gain > -np.inf, f"A split is not allowed {where}")
        require(gain >= our_gain - CLOSE * self.scale, f"A split is not the best {where}")
        if theirs.categories is not None or ours is None or ours.categories is not None:
            return gain
        if self.rules.edges is not None:
            x = self.X[self.rows, theirs.column]
            bins = np.searchsorted(self.rules.edges[theirs.column], x)
            shared = np.intersect1d(bins[x <= theirs.threshold], bins[x > theirs.threshold])
            require(not len(shared), f"A split cuts through a bin {where}")
        tied = abs(gain - our_gain) <= SAME * self.scale and self.spread > 0.1 * self.scale
        same = (theirs.goes_left(self.X, self.rows) == ours.goes_left(self.X, self.rows)).all()
        same &= theirs.column == ours.column
        if self.rules.tie_rule and not self.has_light_rows and (tied or same):
            require(same, f"A tie went the wrong way {where}")
            require(theirs.missing_left == ours.missing_left, f"Missing values stray {where}")
            centred = self.rules.edges is not None or theirs.threshold == ours.threshold
            require(centred, f"A threshold is not halfway {where}")
        return gain


def ratio(top, bottom):
    return top / np.where(bottom > 0, bottom, np.inf)


def halfway(below, above):
    if np.isnan(above):
        return np.inf
    middle = 0.0 if np.isinf(below) and np.isinf(above) else below / 2 + above / 2
    return middle if middle < above else below


def grow(X, table, copies, rules, criterion, guide=None):
    """A tree on `copies` of each row. Its leaves have no values yet."""
    table = table * (copies > 0)[:, None]

    def open_leaf(node, guide, rows, depth):
        search = Search(X, table, copies, rows, rules, criterion)
        theirs, columns = guide and guide.split, range(X.shape[1])
        if rules.own_column_only and theirs:
            columns = [theirs.column]
        may_split = depth != rules.max_depth and copies[rows].sum() >= rules.min_samples_split
        may_split &= search.spread > SAME * search.scale
        gain, split = search.best(columns) if may_split else (-np.inf, None)
        if rules.l2 and gain <= TIE * search.scale:
            split = None
        if theirs:
            require(may_split or not rules.tie_rule, f"{theirs} splits what must be a leaf")
            gain, split = search.check(theirs, split, gain), theirs
        elif guide and split:
            doubtful = rules.l2 or search.has_light_rows or search.spread <= CLOSE * search.scale
            split = None if doubtful and gain <= 10 * CLOSE * search.scale else split
        turn = guide.turn if guide else -gain
        return [(turn, gain, split, search, node, guide, depth)] if split else []

    root, n_leaves = Node(), 1
    waiting = open_leaf(root, guide, np.flatnonzero(copies), 0)
    while waiting and n_leaves != rules.max_leaf_nodes:
        waiting.sort(key=lambda entry: entry[0])
        _, gain, split, search, node, guide, depth = waiting.pop(0)
        require(not guide or guide.split, f"A leaf of {len(search.rows)} rows could take {split}")
        if rules.max_leaf_nodes and not rules.own_column_only:
            for _, other_gain, _, other, *_ in waiting:
                margin = CLOSE * max(search.scale, other.scale)
                require(gain >= other_gain - margin, "A better leaf was passed over")
        node.split, node.children, n_leaves = split, (Node(), Node()), n_leaves + 1
        left, guides = split.goes_left(X, search.rows), guide.children if guide else (None, None)
        for child, its_guide, side in zip(node.children, guides, (left, ~left), strict=True):
            waiting += open_leaf(child, its_guide, search.rows[side], depth + 1)
    require(not any(entry[5] and entry[5].split for entry in waiting), "Too many leaves")
    return root


# Boosting


@dataclass
class Run:
    """Each round's tree, weight (the textbooks' alpha) and error."""

    X: np.ndarray
    rules: TreeRules
    learning_rate: float
    follow: list | None
    draws: list | None
    n_trusted: int  # so many of the trees to follow are taken unchecked
    trees: list = field(default_factory=list)
    weights: list = field(default_factory=list)
    errors: list = field(default_factory=list)
    start: object = 0.0  # the votes before the first round
    ends_if_perfect: bool = False  # a round with no error is then the last, and outvotes the rest

    def drawn(self):
        """For each row, 0 if this round's tree does not see it, or 1 / its chance to be seen."""
        return np.ones(len(self.X)) if self.draws is None else self.draws[len(self.trees)]

    def smoothing(self, default):
        return default if self.rules.l2_regularization is None else self.rules.l2_regularization

    def grow(self, table, copies, criterion, mean_weight=1.0):
        guide = self.follow[len(self.trees)] if len(self.trees) < len(self.follow or ()) else None
        if len(self.trees) < self.n_trusted:
            return guide
        rules = replace(self.rules, l2=self.smoothing(0.0) * mean_weight)
        return grow(self.X, table, copies, rules, criterion, guide)

    def votes(self, X):
        rounds = zip(self.weights, self.trees, strict=True)
        return self.start + sum(w * tree.predict(X) for w, tree in rounds)

    def median(self, X):
        predictions = np.column_stack([tree.predict(X) for tree in self.trees])
        order = predictions.argsort(axis=1)
        below = np.array(self.weights)[order].cumsum(axis=1)
        middle = (below >= below[:, -1:] / 2).argmax(axis=1)
        return np.take_along_axis(predictions, order, 1)[np.arange(len(X)), middle]


def samme(run, y, w):
    """Zhu, Zou, Rosset and Hastie (2009)."""
    n_classes, run.ends_if_perfect = y.max() + 1, True
    is_class = np.eye(n_classes)[y]
    while True:
        w, drawn = w / w.sum(), run.drawn()
        tree = run.grow(is_class * (w * drawn)[:, None], drawn > 0, run.rules.criterion, w.mean())
        wrong = np.empty(len(y), bool)
        for leaf, rows in tree.leaves(run.X):
            weights = w[rows] @ is_class[rows]
            label = np.flatnonzero(weights >= (1 - TIE) * weights.max())[0]
            leaf.value = 2.0 * label - 1 if n_classes == 2 else np.eye(n_classes)[label]
            wrong[rows] = y[rows] != label
        error = w[wrong].sum()
        if error >= 1 - 1 / n_classes - CHANCE:
            return
        floored = max(error, 1e-16)
        alpha = run.learning_rate * (np.log((1 - floored) / floored) + np.log(n_classes - 1)) / 2
        yield tree, alpha, error
        w = w * np.exp(2 * alpha * wrong)


def confidence(algorithm, positive, negative, smoothing):
    positive, negative = positive + smoothing, negative + smoothing
    if algorithm == "real":
        return np.log(positive / negative) / 2
    return (positive - negative) / (positive + negative)


def confidence_rated(run, y, w, algorithm):
    """Real and Gentle AdaBoost (Friedman, Hastie and Tibshirani, 2000), for two classes."""
    if y.max() != 1:
        yield from multi_label(run, y, w, algorithm)
        return
    is_class, sign = np.eye(2)[y], 2 * y - 1
    while True:
        w, drawn = w / w.sum(), run.drawn()
        tree = run.grow(is_class * (w * drawn)[:, None], drawn > 0, run.rules.criterion, w.mean())
        error = 0.0
        for leaf, rows in tree.leaves(run.X):
            negative, positive = w[rows] @ is_class[rows]
            leaf.value = confidence(algorithm, positive, negative, run.smoothing(1) / 2 * w.mean())
            error += min(negative, positive)
        if error >= 0.5 - CHANCE:
            return
        yield tree, run.learning_rate, error
        w = w * np.exp(-sign * run.learning_rate * tree.predict(run.X))


def multi_label(run, y, w, algorithm):
    """AdaBoost.MH (Schapire and Singer, 1999). A row's own class starts with half its weight."""
    n_classes = y.max() + 1
    sign = 2 * np.eye(n_classes)[y] - 1
    w = w[:, None] * np.where(sign > 0, 1, 1 / (n_classes - 1))
    w = w / w.mean()
    while True:
        drawn = run.drawn()
        seen = w * drawn[:, None]
        tree = run.grow(np.hstack([seen * sign, seen]), drawn > 0, "squared_error")
        error = 0.0
        for leaf, rows in tree.leaves(run.X):
            positive = (seen[rows] * (sign[rows] > 0)).sum(axis=0)
            negative = (seen[rows] * (sign[rows] < 0)).sum(axis=0)
            leaf.value = confidence(
                algorithm, positive, negative, run.smoothing(1) / 2 * seen.mean()
            )
            error += np.minimum(positive, negative).sum() / seen.sum()
        if error >= 0.5 - CHANCE:
            return
        yield tree, run.learning_rate, error
        w = w / seen.mean() * np.exp(-sign * run.learning_rate * tree.predict(run.X))


def logit(run, y, w):
    """LogitBoost (Friedman, Hastie and Tibshirani, 2000), with the response bounded by 4."""
    n_classes, w = y.max() + 1, w / w.mean()
    is_class = np.eye(n_classes)[y]
    priors = np.log(w @ is_class) - np.log(w @ is_class).mean()
    run.start, scores = priors[1] if n_classes == 2 else priors, np.tile(priors, (len(y), 1))
    outputs = slice(1 if n_classes == 2 else 0, None)
    while True:
        p, drawn = softmax(scores, axis=1), run.drawn()
        others = p @ (1 - np.eye(n_classes))  # 1 - p, with all its digits
        residuals = np.where(is_class, others, -p)[:, outputs]
        curvatures = np.maximum((p * others)[:, outputs], np.abs(residuals) / 4)
        g, h = residuals * (w * drawn)[:, None], curvatures * (w * drawn)[:, None]
        tree, edge = run.grow(np.hstack([g, h]), drawn > 0, "squared_error"), 0.0
        for leaf, rows in tree.leaves(run.X):
            steps = g[rows].sum(axis=0) / (h[rows].sum(axis=0) + run.smoothing(0.25))
            centred = (1 - 1 / n_classes) * (steps - steps.mean())
            leaf.value = steps[0] / 2 if n_classes == 2 else centred
            edge += np.abs(g[rows].sum(axis=0)).sum() / np.abs(g).sum()
        if edge <= CHANCE:
            return
        yield tree, run.learning_rate, (1 - edge) / 2
        step = run.learning_rate * tree.predict(run.X)
        scores += np.column_stack([-step, step]) if n_classes == 2 else step


def r2(run, y, w, loss, generator=None, share=1.0):
    """AdaBoost.R2 (Drucker, 1997). Given a generator, it resamples as scikit-learn does."""
    run.ends_if_perfect = True
    while True:
        w = w / w.sum()
        copies = run.drawn() > 0
        seen = w / w.mean() * copies
        if generator is not None:
            generator.randint(2**31 - 1)  # the tree's seed
            picks = generator.choice(len(y), max(1, round(share * len(y))), p=w)
            copies = seen = np.bincount(picks, minlength=len(y))
        centre = np.sort(y)[len(y) // 2]
        table = np.column_stack([seen * (y - centre), seen])
        tree = run.grow(table, copies, "squared_error")
        for leaf, rows in tree.leaves(run.X):
            leaf.value = centre + table[rows, 0].sum() / (seen[rows].sum() + run.smoothing(0.0))
        misses = np.abs(tree.predict(run.X) - y)
        losses = misses / misses.max() if misses.max() > 1e-13 * np.abs(y).max() else 0 * misses
        losses = {"linear": losses, "square": losses**2, "exponential": 1 - np.exp(-losses)}[loss]
        error = w @ losses
        if error >= 0.5 - CHANCE:
            return
        beta = max(error, 1e-16) / (1 - error)
        yield tree, run.learning_rate * np.log(1 / beta), error
        w = w * beta ** ((1 - losses) * run.learning_rate)


def weighted_quantile(values, w, level):
    """Halfway between the least and the greatest value that minimise the pinball loss."""
    values, w = values[w > 0], w[w > 0]
    order = np.argsort(values)
    shares = w[order].cumsum() / w.sum()
    return sum(values[order][np.argmax(shares > level + e)] for e in (-1e-10, 1e-10)) / 2


def additive(run, y, w, loss, quantile=0.5):
    """Friedman (2001): LS_Boost, LAD_TreeBoost at any quantile, and M_TreeBoost; and Poisson's."""
    w, l2 = w / w.mean(), run.smoothing(0.0)
    level, mean = quantile if loss == "quantile" else 0.5, np.average(y, weights=w)
    starts = {"least_squares": mean, "poisson": np.log(abs(mean))}
    run.start = starts.get(loss, weighted_quantile(y, w, level))
    scores = np.full(len(y), run.start)
    while True:
        copies = run.drawn() > 0
        seen, misses, curvatures = w * copies, y - scores, np.ones(len(y))
        pulls, is_miss = misses, np.abs(misses) > 1e-13 * np.ptp(y)
        if loss == "poisson":
            pulls, curvatures = (y - np.exp(scores)) / mean, np.exp(scores) / mean
        elif loss == "quantile":
            pulls = (level - (misses < 0)) * is_miss
        elif loss == "huber":
            reach = weighted_quantile(np.abs(misses), w * is_miss, 0.82)
            pulls = misses.clip(-reach, reach)
        g, h = seen * pulls, seen * curvatures
        tree, explained = run.grow(np.column_stack([g, h]), copies, "squared_error"), 0.0
        for leaf, rows in tree.leaves(run.X):
            leaf.value = g[rows].sum() / (h[rows].sum() + l2)
            explained += leaf.value * g[rows].sum()
            if loss == "poisson":
                leaf.value = np.log(1 + leaf.value) if leaf.value > 0 else leaf.value
            elif loss != "least_squares":
                step = weighted_quantile(misses[rows], seen[rows], level)
                if loss == "huber":
                    step += np.average((misses[rows] - step).clip(-reach, reach), 0, seen[rows])
                    step = np.sign(step) * min(
                        abs(step), reach * max(1, seen[rows].sum() / w.sum() / 0.01)
                    )
                leaf.value = step * seen[rows].sum() / (seen[rows].sum() + l2)
        yield tree, run.learning_rate, 1 - explained / (g * ratio(g, h)).sum()
        scores += run.learning_rate * tree.predict(run.X)


# For each name in the table of variants, a generator of (tree, weight, error), round by round.
VERSIONS = {
    "samme": samme,
    "real": partial(confidence_rated, algorithm="real"),
    "gentle": partial(confidence_rated, algorithm="gentle"),
    "logit": logit,
    **dict.fromkeys(["linear", "square", "exponential"], r2),
    **dict.fromkeys(["least_squares", "huber", "quantile", "poisson"], additive),
}


def boost(
    X,
    y,
    algorithm,
    n_rounds,
    rules,
    *,
    sample_weight=None,
    learning_rate=1.0,
    follow=None,
    draws=None,
    n_trusted=0,
    **options,
):
    """Classes are 0, 1, ... and weights are above 0. A first round with no edge is not kept."""
    run = Run(np.asarray(X, np.float64), rules, learning_rate, follow, draws, n_trusted)
    w = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, np.float64)
    for tree, weight, error in VERSIONS[options.get("loss", algorithm)](run, y, w, **options):
        perfect = error == 0 and run.ends_if_perfect
        run.weights.append(max(weight, 2 * sum(run.weights)) if perfect else weight)
        run.trees.append(tree)
        run.errors.append(error)
        if perfect or len(run.trees) == n_rounds:
            break
    return run
