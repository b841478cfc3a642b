"""A model as one SELECT."""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import numpy as np

from stumpwise.array_types import Floats
from stumpwise.data.cells import Label
from stumpwise.data.column import Column
from stumpwise.data.derived.columns import Arithmetic, Lookup, Source
from stumpwise.data.spellings import plainest
from stumpwise.errors import InputError
from stumpwise.formats.answer_names import PREDICTION, apart_from, probability_name
from stumpwise.formats.source.dialects import DIALECTS, Dialect
from stumpwise.formats.source.outline import Outline, StepTable
from stumpwise.model.model import Model
from stumpwise.model.probabilities import LARGEST_LOG_ODDS, LEAST_LEAD

MOST_BRANCHES = 100_000  # past this, databases take minutes and gigabytes to plan a query
MOST_VALUES = 1600  # PostgreSQL's rows hold 1,664
_TERMS_IN_A_GROUP = 100  # each + is a level of the expression, and SQLite and DuckDB take 1,000
_BOOLEAN_SPELLINGS = {"false": ["False", "FALSE", "0"], "true": ["True", "TRUE", "1"]}


def to_sql(
    model: Model,
    table: str | Sequence[str],
    dialect: str = "sqlite",
    keep: str | Iterable[str] | None = None,
) -> str:
    if not isinstance(dialect, str) or dialect.lower() not in DIALECTS:
        raise InputError(f"The dialect must be sqlite, duckdb or postgresql; got {dialect!r}.")
    sql = DIALECTS[dialect.lower()]
    table = ".".join(map(sql.name, [table] if isinstance(table, str) else table or [""]))
    outline = Outline(model, "Exporting to SQL")
    if not model.output.adds_up:
        raise InputError(
            "The model takes a median of its trees, which is not written as SQL. Fit it with a "
            "loss whose trees add up, such as least_squares or huber, or export it to C or ONNX."
        )
    query = _Query(outline, sql)
    values = _answers(query, query.votes())
    stages = query.stages()

    answers = [sql.answer(values, position) for position in range(len(values))]
    if outline.labels:
        answers[0] = _case(answers[0], enumerate(_label(sql, each) for each in outline.labels))
    names = [PREDICTION, *map(probability_name, outline.labels)]
    if keep is None:
        selected = [sql.every_column(stages)]
    else:
        keep = [keep] if isinstance(keep, str) else list(keep)
        answers = [*(f"source.{sql.name(name)}" for name in keep), *answers]
        selected, names = [], [*apart_from(names, keep), *names]
    selected += [f"{value} AS {sql.name(name)}" for value, name in zip(answers, names, strict=True)]
    return "SELECT\n  " + ",\n  ".join(selected) + f"\nFROM {sql.joined(table, stages, values)}\n"


class _Query:
    """The stages from a row's cells to its votes."""

    def __init__(self, outline: Outline, sql: Dialect) -> None:
        self.outline, self.sql = outline, sql
        self._stages: dict[int, dict[str, str]] = defaultdict(dict)
        self._n_values = self._n_branches = 0
        self._check_names()
        self._features = {j: self._read(j) for j in outline.columns}
        first_free = len(self._stages)
        for feature, column in outline.derived.items():
            if isinstance(column, Lookup):
                self._features[feature] = self._looked_up(column, first_free)
            else:
                self._features[feature] = self._computed(column, first_free)

    def stages(self) -> list[dict[str, str]]:
        return [self._stages[number] for number in sorted(self._stages)]

    def define(self, role: str, expressions: Iterable[str]) -> list[str]:
        """A new stage. Gives the names of its values."""
        stage = len(self._stages)
        return [self._named(role, expression, stage) for expression in expressions]

    def votes(self) -> list[str]:
        outline = self.outline
        totals = [[self.sql.number(start)] for start in outline.intercept]
        for table in outline.tables:
            for terms, amounts in zip(totals, table.amounts.T, strict=True):
                terms.append(self._steps(table, amounts))
        for tree in outline.trees:
            for terms, amounts in zip(totals, outline.amounts(tree).T, strict=True):
                terms.append(self._tree(tree, amounts))
        return self.define("votes", map(_sum, totals))

    def _named(self, role: str, expression: str, stage: int) -> str:
        self._n_values += 1
        if self._n_values > MOST_VALUES:
            raise InputError(
                f"The model has too many columns or classes for SQL: a query holds {MOST_VALUES:,} "
                "values for a row. Fit it on fewer columns, or export it to C or ONNX."
            )
        name = f"stumpwise_{role}_{self._n_values}"
        self._stages[stage][name] = expression
        return name

    def _count(self, n_branches: int) -> None:
        self._n_branches += n_branches
        if self._n_branches > MOST_BRANCHES:
            raise InputError(
                f"The model is too large for SQL: it has over {MOST_BRANCHES:,} branches. Fit a "
                "smaller one (a scorecard, the quick effort, or fewer or shallower trees), or "
                "export it to C or ONNX."
            )

    def _check_names(self) -> None:
        seen: dict[bytes, str] = {}
        for name in (self.outline.schema.columns[j].name for j in self.outline.columns):
            self.sql.name(name)
            if (other := seen.setdefault(self.sql.identity(name), name)) != name:
                raise InputError(
                    f"This database cannot tell the columns {other!r} and {name!r} apart. "
                    "Rename one, and fit again."
                )

    def _read(self, position: int) -> str:
        """A number, a date's seconds or a category's code; NULL if missing or unseen."""
        column = self.outline.schema.columns[position]
        sql, cell = self.sql, f"source.{self.sql.name(column.name)}"
        if column.kind != "category":
            cell = sql.as_seconds(cell) if column.kind == "date" else sql.as_number(cell)
            for value in self.outline.schema.missing_values(position):
                cell = f"NULLIF({cell}, {sql.number(value)})"
            return self._named("cell", cell, 0)
        if column.holds_text or any(isinstance(label, bool) for label in column.codes):
            typed = self.outline.schema.from_file
            cell = sql.as_text(cell, trimmed=typed)
            codes = {sql.text(text): code for text, code in _spellings(column, typed).items()}
        else:
            cell = sql.as_number(cell)
            codes = {sql.number(float(label)): code for label, code in column.codes.items()}
        self._count(len(codes))
        label = self._named("cell", cell, 0)
        return self._named("code", _case(label, codes.items()) if codes else label + " + NULL", 1)

    def _looked_up(self, column: Lookup, stage: int) -> str:
        key = ""
        for source, size in zip(column.derivation.sources, column.n_codes, strict=True):
            code = f"COALESCE({self._features[source]}, {size})"
            key = f"CAST({key} AS BIGINT) * {size + 1} + {code}" if key else code
        self._count(len(column.keys))
        pairs = zip(column.keys.tolist(), map(self.sql.number, column.values), strict=True)
        found = _case(self._named("key", key, stage), pairs)
        return self._named("derived", f"COALESCE({found}, {self.sql.number(0)})", stage + 1)

    def _computed(self, column: Arithmetic, stage: int) -> str:
        start, steps = column.formula
        value = self._features[start.position]
        for operator, operand in steps:
            if isinstance(operand, Source):
                right = self._features[operand.position]
            else:
                right = self.sql.number(operand)
            if operator == "%":
                value, stage = self._named("step", value, stage), stage + 1
                value = f"({value} - floor({value} / {right}) * {right})"
            elif operator == "//":
                value = f"floor({value} / {right})"
            else:
                value = (
                    f"({value} {operator} {f'NULLIF({right}, 0)' if operator == '/' else right})"
                )
        value = self._named("step", value, stage)
        finite = f"CASE WHEN abs({value}) < {self.sql.number(np.inf)} THEN {value} END"
        return self._named("derived", finite, stage + 1)

    def _steps(self, table: StepTable, amounts: Floats) -> str:
        value, (*steps, last, missing) = self._features[table.feature], amounts.tolist()
        self._count(len(steps) + 1)
        tests = [f"{value} IS NULL", *(f"{value} <= {self.sql.number(e)}" for e in table.edges)]
        results = map(self.sql.number, [missing, *steps])
        branches = (f"WHEN {test} THEN {then}" for test, then in zip(tests, results, strict=True))
        return f"CASE {' '.join(branches)} ELSE {self.sql.number(last)} END"

    def _tree(self, tree: int, amounts: Floats) -> str:
        """The smaller child nests and the larger goes on in the same CASE, to nest shallowly."""
        forest = self.outline.forest
        root = forest.starts[tree]
        # For each node: its number of branches, and its CASE's branches and last result.
        cases: dict[int, tuple[int, str, str]] = {}

        def closed(size: int, branches: str, otherwise: str) -> str:
            return f"CASE {branches}ELSE {otherwise} END" if size else otherwise

        for node in reversed(range(len(amounts))):
            if not (child := int(forest.left[root + node])):
                cases[node] = (0, "", self.sql.number(amounts[node]))
                continue
            left, right = cases.pop(child), cases.pop(child + 1)
            if left == right:
                cases[node] = left
                continue
            nests_left = (left[0], forest.missing_left[root + node]) <= (right[0], False)
            nested, (size, branches, otherwise) = (left, right) if nests_left else (right, left)
            branch = f"WHEN {self._test(root + node, nests_left)} THEN {closed(*nested)} "
            cases[node] = (nested[0] + size + 1, branch + branches, otherwise)
        self._count(cases[0][0])
        return closed(*cases[0])

    def _test(self, node: int, left: bool) -> str:
        """Whether a row goes to that side."""
        forest = self.outline.forest
        feature = int(forest.feature[node])
        value = self._features[feature]
        if not self.outline.schema.categorical[feature]:
            test = f"{value} {'<=' if left else '>'} {self.sql.number(forest.threshold[node])}"
        else:
            codes = forest.categories_of(node).tolist() or [-1]
            self._count(len(codes) // 10)  # ten codes weigh about as much as a branch
            test = f"{value} {'IN' if left else 'NOT IN'} ({', '.join(map(str, codes))})"
        return f"{test} OR {value} IS NULL" if forest.missing_left[node] == left else test


def _answers(query: _Query, votes: list[str]) -> list[str]:
    """The prediction; or the chosen class's position, and each class's probability."""
    outline, sql, model = query.outline, query.sql, query.outline.model
    if not outline.labels:
        is_log = model.output.summed().link == "log"
        return query.define("prediction", [_exp(sql, votes[0])]) if is_log else votes
    winner, shares = (_two_classes if model.n_classes == 2 else _many_classes)(query, votes)
    if outline.least_probability is not None:
        reached = f"{shares[model.positive]} >= {sql.number(outline.least_probability)}"
        winner = f"CASE WHEN {reached} THEN {model.positive} ELSE {1 - model.positive} END"
    elif outline.costs is not None:
        gains = (
            _sum(
                [
                    f"{share} * {sql.number(-cost)}"
                    for share, cost in zip(shares, costs, strict=True)
                ]
            )
            for costs in outline.costs
        )
        winner = _first_greatest(query, query.define("gain", gains))[1]
    return [*query.define("class", [winner]), *shares]


def _two_classes(query: _Query, votes: list[str]) -> tuple[str, list[str]]:
    sql, offsets = query.sql, query.outline.offsets
    score = f"{votes[0]} * {sql.number(query.outline.model.scale())}"
    if offsets is not None:
        shifted, least = (
            f"{score} + {sql.number(offsets[0])}",
            f"{score} * {sql.number(LEAST_LEAD)}",
        )
        score = (
            f"CASE WHEN ({shifted} > {least}) = ({votes[0]} > 0) THEN {shifted} ELSE {least} END"
        )
    (odds,) = query.define("odds", [_exp(sql, *query.define("score", [score]))])
    shares = query.define("probability", [f"1 / ({odds} + 1)", f"{odds} / ({odds} + 1)"])
    return f"CASE WHEN {votes[0]} > 0 THEN 1 ELSE 0 END", shares


def _many_classes(query: _Query, votes: list[str]) -> tuple[str, list[str]]:
    sql, offsets = query.sql, query.outline.offsets
    most, winner = _first_greatest(query, votes)
    scores = [f"({each} - {most}) * {sql.number(query.outline.model.scale())}" for each in votes]
    if offsets is not None:
        pairs = list(zip(scores, map(sql.number, offsets), strict=True))
        to_beat = [f"{lag} * {sql.number(1 - LEAST_LEAD)} + {offset}" for lag, offset in pairs]
        winner, raised = query.define("winner", [winner, sql.greatest(to_beat)])
        scores = [
            f"CASE {winner} WHEN {k} THEN 0 ELSE {lag} + {offset} - {raised} END"
            for k, (lag, offset) in enumerate(pairs)
        ]
    odds = query.define("odds", [_exp(sql, score) for score in query.define("score", scores)])
    (total,) = query.define("total", [_sum(odds)])
    return winner, query.define("probability", [f"{each} / {total}" for each in odds])


def _first_greatest(query: _Query, values: list[str]) -> tuple[str, str]:
    """The greatest of the values, and its position."""
    (greatest,) = query.define("greatest", [query.sql.greatest(values)])
    return greatest, _case(greatest, ((value, k) for k, value in enumerate(values)))


def _exp(sql: Dialect, value: str) -> str:
    """PostgreSQL stops at an overflow or an underflow."""
    largest = sql.number(LARGEST_LOG_ODDS)
    return (
        f"exp(CASE WHEN abs({value}) < {largest} THEN {value} ELSE sign({value}) * {largest} END)"
    )


def _sum(terms: list[str]) -> str:
    if len(terms) <= _TERMS_IN_A_GROUP:
        return "\n    + ".join(terms)
    starts = range(0, len(terms), _TERMS_IN_A_GROUP)
    return _sum([f"({_sum(terms[at : at + _TERMS_IN_A_GROUP])})" for at in starts])


def _case(value: str, results: Iterable[tuple[object, object]]) -> str:
    return f"CASE {value} {' '.join(f'WHEN {key} THEN {then}' for key, then in results)} END"


def _label(sql: Dialect, label: Label) -> str:
    if isinstance(label, str):
        return sql.text(label)
    return sql.number(label) if isinstance(label, float) else str(label).upper()


def _spellings(column: Column, typed: bool) -> dict[str, int]:
    """The labels' codes by their text, also as a column of numbers or booleans would spell it."""
    codes = column.codes_by_text(typed)
    for text, code in list(codes.items()):
        plain = plainest(text)
        others = (
            [f"{plain}.0"] if plain.lstrip("-").isdigit() else _BOOLEAN_SPELLINGS.get(plain, [])
        )
        for spelling in (plain, *others):
            codes.setdefault(spelling, code)
    return codes
