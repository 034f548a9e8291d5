"""Filling in the report's templates. Everything that comes from the user is escaped."""

from collections.abc import Sequence
from pathlib import Path

import jinja2
import pandas as pd

from classify.comparison.analysis import Analysis, class_measure
from classify.comparison.arms import EXPERT, Arm
from classify.comparison.choices import VARIANTS
from classify.comparison.design import Design
from classify.comparison.verdicts import Verdict
from classify.report.atlas import draw_atlas
from classify.report.axes import Axis
from classify.report.closeups import Closeup
from classify.scores import percent
from equipoise.columns import COLUMNS
from equipoise.files import replacing
from equipoise.table import labelled
from equipoise.task import Task

_ENVIRONMENT = jinja2.Environment(
    loader=jinja2.PackageLoader("classify.report"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.filters |= {"percent": percent, "number": "{:,.0f}".format}
_ENVIRONMENT.globals |= {"Axis": Axis, "class_measure": class_measure, "VARIANTS": VARIANTS}


def write_comparison_report(
    path: str | Path, analysis: Analysis, design: Design, verdicts: Sequence[Verdict], *, name: str
) -> None:
    """Write the report of a comparison on the table called `name`."""
    _write(path, analysis, design.rows, name=name, design=design, verdicts=verdicts)


def write_model_report(
    path: str | Path,
    *,
    rows: pd.DataFrame,
    predictions: pd.DataFrame,
    task: Task,
    name: str,
    experts: pd.DataFrame | None = None,
) -> None:
    """Write the report of the one model called `name`.

    `rows` is the whole table. `predictions` holds the labelled rows to score, with `predicted` and
    the `p_` columns; `experts`, in the same order, the weight that each expert was given.
    """
    # Any other column is the user's, and one such as `expert_label` must not pass for an expert's.
    columns = [*COLUMNS, "predicted", *(f"p_{label}" for label in task.names)]
    frame = predictions[columns].reset_index(drop=True).assign(cv_fold="")
    if experts is not None:
        frame = frame.join(experts.reset_index(drop=True).add_prefix(EXPERT))
    analysis = Analysis([Arm(name, "real", [frame])], task)
    _write(path, analysis, rows, name=name, design=None, verdicts=[])


def _write(path: str | Path, analysis: Analysis, rows: pd.DataFrame, **values: object) -> None:
    task, usable = analysis.task, rows[labelled(rows)]
    counts = pd.crosstab(usable["label"], usable["origin"])
    counts = counts.reindex(index=task.names, columns=["real", "synthetic"], fill_value=0)
    page = _ENVIRONMENT.get_template("report.html").render(
        analysis=analysis,
        names={arm: analysis.name(arm) for arm in analysis.arms},
        counts=list(counts.sort_values("real", kind="stable").itertuples(name=None)),
        largest=int(counts.sum(axis="columns").max()),
        scored=analysis.rows["label"].value_counts().to_dict(),
        papers=len(set(analysis.rows["doc"]) - {""}),
        atlas=draw_atlas(rows),
        closeups={arm: Closeup.of(arm, analysis.scores[arm], task) for arm in analysis.arms},
        **values,
    )
    with replacing(path) as draft:
        draft.write_text(page, encoding="utf-8")
