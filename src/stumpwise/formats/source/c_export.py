"""A model as one C99 file: constant tables, and the short functions of model.c.jinja."""

import math
import re
from collections.abc import Sequence
from importlib.resources import files
from typing import Any

import jinja2
import numpy as np

from stumpwise.data.column import Column
from stumpwise.data.derived.columns import Arithmetic, Lookup, Source
from stumpwise.formats.source.outline import Outline, check_writable
from stumpwise.model.model import Model
from stumpwise.model.probabilities import LARGEST_LOG_ODDS, LEAST_LEAD
from stumpwise.version import __version__

_INTEGER_TYPES = {"signed char": 2**7, "short": 2**15, "long": 2**31, "long long": 2**63}
_STEPS = {"//": "value = floor(value / {0});", "%": "value -= floor(value / {0}) * {0};"}


def to_c(model: Model) -> str:
    outline = Outline(model, "Exporting to C")
    schema, output = outline.schema, model.output
    places = {feature: place for place, feature in enumerate([*outline.columns, *outline.derived])}
    features = _CFeatures(outline, places)
    environment = jinja2.Environment(
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters.update(number=_number, commented=_commented, literal=_string)
    template = files(__package__).joinpath("model.c.jinja").read_text(encoding="utf-8")
    return environment.from_string(template).render(
        version=__version__,
        model=model,
        outline=outline,
        listed=schema.named or not schema.all_numbers,
        places=places,
        features=features,
        texts=_texts(outline),
        tables=_tables(outline, places),
        trees=_trees(outline, places),
        median=not output.adds_up,
        leaf_names_class=output.adds_up and output.summed().leaf_names_class,
        least_lead=LEAST_LEAD,
        largest_log_odds=LARGEST_LOG_ODDS,
        array=_array,
    )


class _CFeatures:
    """The statements that turn the copied cells `x` into features, and the tables they search."""

    def __init__(self, outline: Outline, places: dict[int, int]) -> None:
        self.statements: list[str] = []
        self.lookups: dict[str, Any] = {}
        self._places = places
        for position in outline.columns:
            if outline.schema.categorical[position]:
                self._encode(outline.schema.columns[position], places[position])
            for value in map(_number, outline.schema.missing_values(position)):
                cell = f"x[{places[position]}]"
                self.statements.append(f"if ({cell} == {value}) {cell} = NAN;")
        for feature, column in outline.derived.items():
            if isinstance(column, Lookup):
                self._look_up(column, places[feature])
            else:
                self._compute(column, places[feature])

    def _encode(self, column: Column, place: int) -> None:
        cell = f"x[{place}]"
        if column.holds_text or not column.codes:
            is_code = f"{cell} >= 0 && {cell} < {column.n_codes} && {cell} == floor({cell})"
            self.statements.append(f"if (!({is_code})) {cell} = NAN;")
        else:
            labels, codes = zip(*sorted(column.codes.items()), strict=True)
            self._search(place, cell, labels, codes, "NAN")

    def _look_up(self, column: Lookup, place: int) -> None:
        key = ""
        for source, size in zip(column.derivation.sources, column.n_codes, strict=True):
            code = f"fmin(x[{self._places[source]}], {size})"
            key = f"{key} * {size + 1} + {code}" if key else code
        self._search(place, key, column.keys, column.values, "0")

    def _search(self, place: int, key: str, keys: Any, values: Any, otherwise: str) -> None:
        self.lookups[f"keys_{place}"] = np.array(keys, np.float64)
        self.lookups[f"values_{place}"] = np.array(values, np.float64)
        self.statements.append(
            f"x[{place}] = look_up({key}, keys_{place}, values_{place}, {len(keys)}, {otherwise});"
        )

    def _compute(self, column: Arithmetic, place: int) -> None:
        def spelled(operand: float | Source) -> str:
            if isinstance(operand, Source):
                return f"x[{self._places[operand.position]}]"
            return _number(operand)

        start, steps = column.formula
        # Volatile, or a compiler may fuse two steps and round once.
        self.statements += [
            "{",
            f"    volatile double value = {spelled(start)};",
            *(
                "    " + _STEPS.get(operator, f"value {operator}= {{0}};").format(spelled(operand))
                for operator, operand in steps
            ),
            f"    x[{place}] = isfinite(value) ? value : NAN;",
            "}",
        ]


def _texts(outline: Outline) -> list[tuple[int, str, int]]:
    """Each text label's column, spelling and code, in the order in which C searches them."""
    columns = {j: outline.schema.columns[j] for j in outline.columns}
    return sorted(
        (position, text, code)
        for position, column in columns.items()
        if column.holds_text
        for text, code in column.codes_by_text(outline.schema.from_file).items()
    )


def _tables(outline: Outline, places: dict[int, int]) -> dict[str, Any]:
    if not (tables := outline.tables):
        return {}
    return {
        "table_feature": [places[table.feature] for table in tables],
        "table_size": [len(table.edges) for table in tables],
        "table_edges": np.concatenate([table.edges for table in tables]),
        "table_amounts": np.concatenate([table.amounts for table in tables]),
    }


def _trees(outline: Outline, places: dict[int, int]) -> dict[str, Any]:
    """Splits are numbered from 0 up, and leaves from -1 down."""
    if not outline.trees:
        return {}
    forest, model, tree_of_node = outline.forest, outline.model, outline.forest.tree_of_node
    kept = np.isin(tree_of_node, outline.trees)
    splits, leaves = np.flatnonzero(kept & ~forest.is_leaf), np.flatnonzero(kept & forest.is_leaf)
    number = np.zeros(len(kept), np.int64)
    number[splits], number[leaves] = np.arange(len(splits)), -1 - np.arange(len(leaves))
    lefts = forest.starts[tree_of_node[splits]] + forest.left[splits]
    features, thresholds = forest.feature[splits], forest.threshold[splits]
    has_set = outline.schema.categorical[features]

    set_starts: dict[bytes, int] = {}
    n_bytes = 0
    for split in np.flatnonzero(has_set):
        members = np.zeros(outline.schema.n_codes[features[split]], np.bool_)
        members[forest.categories_of(splits[split])] = True
        bits = np.packbits(members, bitorder="little").tobytes()
        if bits not in set_starts:
            set_starts[bits], n_bytes = n_bytes, n_bytes + len(bits)
        thresholds[split] = set_starts[bits]

    arrays = {
        "tree_root": number[forest.starts[outline.trees]],
        "split_feature": np.searchsorted(list(places), features),
        "split_flags": forest.missing_left[splits] + 2 * has_set,
        "split_threshold": thresholds,
        "split_children": np.column_stack([number[lefts], number[lefts + 1]]),
    }
    if set_starts:
        arrays["set_bits"] = np.frombuffer(b"".join(set_starts), np.uint8)
    values, weights = forest.value[leaves], model.history.weights
    if not model.output.adds_up:
        return arrays | {"tree_weight": weights, "leaf_value": values}
    if model.output.summed().leaf_names_class:
        return arrays | {"tree_weight": weights[outline.trees], "leaf_class": values.astype(int)}
    amounts = model.output.summed().dense_terms(values, weights[tree_of_node[leaves]])
    return arrays | {"leaf_amounts": amounts}


def _array(name: str, values: Sequence[Any]) -> str:
    """Flat, in the narrowest type. C has no empty array, so that one holds a 0."""
    flat = np.ravel(values)
    flat = flat if flat.size else np.zeros(1, flat.dtype)
    if flat.dtype.kind == "f":
        kind, words, in_a_line = "double", list(map(_number, flat.tolist())), 4
    else:
        fitting = (kind for kind, end in _INTEGER_TYPES.items() if np.abs(flat).max() < end)
        kind = "unsigned char" if flat.dtype == np.uint8 else next(fitting)
        words, in_a_line = list(map(str, flat.tolist())), 12
    lines = (", ".join(words[at : at + in_a_line]) for at in range(0, len(words), in_a_line))
    return f"static const {kind} {name}[] = {{\n    " + ",\n    ".join(lines) + "\n};"


def _number(value: float) -> str:
    return repr(float(value)) if math.isfinite(value) else "-" * (value < 0) + "INFINITY"


def _string(text: str) -> str:
    """In UTF-8. A question mark is escaped too, as two begin a trigraph."""
    check_writable([text], "C")
    escaped = re.sub(rb'[^ -~]|["\\?]', lambda found: b"\\%03o" % ord(found[0]), text.encode())
    return f'"{escaped.decode()}"'


def _commented(label: object) -> str:
    """Quoted, with nothing that opens or closes a comment, or begins a trigraph."""
    return re.sub(r"(?<=[*/?])(?=[*/?])", r"\\", repr(label))
