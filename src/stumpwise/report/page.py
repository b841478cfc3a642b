"""The report's parts, put into its template."""

import datetime
import os
import re
from typing import Any

import jinja2
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from markupsafe import Markup

from stumpwise import __version__
from stumpwise.analysis import remarks
from stumpwise.analysis.labelled_rows import LabelledRows
from stumpwise.estimators.parameters import variant_of
from stumpwise.estimators.tuned.scorecards import card_settings
from stumpwise.formats.atomic import atomic_write
from stumpwise.plot.style import figures, percent
from stumpwise.report import sections
from stumpwise.report.card import shown_card
from stumpwise.report.evidence import Evidence
from stumpwise.report.suspect_rows import suspect_rows
from stumpwise.wording import counted, visible

_COLUMNS_BESIDE_SUSPECTS = 4
_MOST_COLUMNS_LISTED = 100
_NOT_SETTINGS = ("n_jobs", "verbose", "random_state", "warm_start")
# A file's folder, and advice such as "; --task overrides this", are for whoever ran the command.
_NOT_FOR_READERS = re.compile(r"""(?<= from ['"]).*[/\\](?=[^/\\]*['"]: )|; --[\w -]+(?=\)?\.$)""")


def write_report(evidence: Evidence, path: str | os.PathLike[str]) -> None:
    page = render(evidence).encode(errors="xmlcharrefreplace")
    with atomic_write(path) as file:
        file.write(page)


def render(evidence: Evidence) -> str:
    model, scored = evidence.model, evidence.scored_rows
    verdict, fit_pictures = sections.fit_verdict(evidence)
    drivers, suspects = sections.drivers(evidence), suspect_rows(evidence)
    shown = drivers.ranking[:_COLUMNS_BESIDE_SUSPECTS].tolist()
    notes = [*evidence.rows.notes, *(scored.notes if evidence.scored_on == "test" else ())]
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("stumpwise.report", ""),
        autoescape=True,
        finalize=_shown,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(counted=counted, figures=figures, cell=_cell, percent=percent)
    return templates.get_template("page.html").render(
        evidence=evidence,
        model=model,
        version=__version__,
        algorithm=variant_of(model).title,
        n_members=model.history.n_members,
        settings=remarks.settings_remark(_settings(evidence)),
        scores={score.key: score for score in evidence.scores.scores},
        quality_pictures=sections.quality_pictures(evidence),
        interval=remarks.interval_remark(evidence.scores),
        standing=remarks.standing_remark(evidence.scores),
        cautions=[_NOT_FOR_READERS.sub("", caution) for caution in _cautions(evidence)],
        confusions=sections.commonest_confusions(evidence),
        most_rows_drawn=sections.most_rows_drawn(model),
        verdict=verdict,
        fit_pictures=fit_pictures,
        drivers=drivers,
        card=shown_card(evidence),
        suspects=suspects,
        suspect_cells={model.schema.columns[j].name: _cells(suspects.rows, j) for j in shown},
        notes=[_NOT_FOR_READERS.sub("", note) for note in notes],
        columns=_described_columns(evidence, drivers),
    )


def _shown(value: Any) -> Any:
    """What the template is about to escape and write."""
    return visible(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _cautions(evidence: Evidence) -> list[str]:
    unseen = [remarks.unseen_remark(*each) for each in evidence.unseen.items()]
    classes = [] if evidence.scored_on == "training" else remarks.class_remarks(evidence.scores)
    return [*remarks.leak_remarks(evidence.leaks), *unseen, *classes]


def _settings(evidence: Evidence) -> dict[str, Any]:
    """The main ones, and any others that differ from their defaults."""
    if (card := card_settings(evidence.model)) is not None:
        return {name: value for name, value in card.items() if name not in _NOT_SETTINGS}
    estimator = evidence.estimator(evidence.model)
    defaults, main = type(estimator)().get_params(), ("n_estimators", "max_depth", "learning_rate")
    return {
        name: value
        for name, value in estimator.get_params().items()
        if name in main or (name not in _NOT_SETTINGS and repr(value) != repr(defaults[name]))
    }


def _cells(rows: LabelledRows, column: int) -> list[Any]:
    if isinstance(rows.X, pa.Table):
        return rows.X[column].to_pylist()
    return rows.X[:, [column]].toarray()[:, 0].tolist()


def _described_columns(evidence: Evidence, drivers: sections.Drivers) -> list[dict[str, Any]]:
    """The most influential first. A sparse matrix's columns are all alike, so it has none."""
    table, described = evidence.rows.X, []
    if not isinstance(table, pa.Table):
        return []
    for j in np.argsort(-drivers.shares, kind="stable")[:_MOST_COLUMNS_LISTED].tolist():
        column = evidence.model.schema.columns[j]
        missing = pc.mean(table[j].is_null(nan_is_null=True)).as_py()
        n_labels = len(column.categories) + len(column.pooled)
        kind = f"{n_labels:,} categories" if n_labels > 1 else column.kind
        described.append(
            {"name": column.name, "kind": kind, "missing": missing, "share": drivers.shares[j]}
        )
    return described


def _cell(value: Any) -> str:
    """A value from the user's table, as they would write it."""
    if value is None or value != value:
        return "\N{EN DASH}"
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    return f"{value:.15g}" if isinstance(value, float) else str(value)
