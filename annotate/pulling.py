"""`pull`: reviews into the table. It only ever reads from the server."""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import pandas as pd

from annotate.deciding import outcomes
from annotate.deciding.consensus import Decision, Resolver, decide, read_vote
from annotate.deciding.decisions import apply_decisions, edits_into_held_out
from annotate.deciding.matching import cards_by_row, cards_by_text
from annotate.reading import (
    Fields,
    Options,
    Reviews,
    check_target,
    read_reviews,
    with_task,
)
from annotate.studio import foreign
from annotate.studio.cards import Card
from equipoise.console import grid, listing
from equipoise.dataset import open_table
from equipoise.errors import UserError
from equipoise.formats import check_table_output
from equipoise.table import Source, Table, aside_path, read_table
from equipoise.task import load_task

_PROBLEMS = {
    "unknown_labels": "Reviews not counted, as their label is outside the task",
    "malformed": "Tasks with a review that chose no label, or several",
    "deleted": "Rows whose task was deleted",
    "not_ours": "Tasks that `push` did not make",
    "unmatched": "Tasks whose sentence is not in this table",
    "held_out": "Dev or test rows that a model picked, left as they were",
    "not_edited": "Real rows that keep their text, as the edit repeats a dev or test row",
    "leaking": "Rows set aside to keep dev and test out of training",
    "seed_relabelled": "Rows to look at again, as a seed of theirs lost its label",
}
_COUNTS = ("accepted", "relabelled", "labelled", "edited", "rejected", "disputed", "pending")


class PullOptions(Options, Fields, total=False):
    """How to read the table, reach the server and read someone else's project."""


@dataclass(frozen=True)
class Pulled:
    """The reviewed table, how many rows met each fate, and what needs the user's attention."""

    rows: pd.DataFrame
    aside: pd.DataFrame
    counts: dict[str, int]
    problems: dict[str, list[str]]
    output: Path | None

    def summary(self) -> dict[str, Any]:
        """The counts, and the ids, task numbers or labels behind each problem."""
        sizes = {"rows": len(self.rows), "aside": len(self.aside), "output": self.output}
        return self.counts | sizes | {"problems": self.problems}

    def __str__(self) -> str:
        counts = [(name, f"{count:,}") for name, count in self.counts.items() if count]
        lines = [grid(["review", "rows"], counts)] if counts else []
        for name, items in self.problems.items():
            lines.append(f"{_PROBLEMS[name]} ({len(items):,}): {listing(dict.fromkeys(items), 5)}.")
        if self.counts["disputed"]:
            lines.append("For a ruling on the disputed rows: `annotate push --pick disputed`.")
        if self.output:
            aside = f", and {len(self.aside):,} to {aside_path(self.output)}"
            written = f"Wrote {len(self.rows):,} rows to {self.output}"
            lines.append(f"{written}{aside if len(self.aside) else ''}.")
        return "\n".join(lines)


def pull(
    table: Source | None = None,
    output: str | Path | None = None,
    *,
    project: str | None = None,
    export: str | Path | None = None,
    **options: Unpack[PullOptions],
) -> Pulled:
    """Apply the reviews in a project, or in an export of one, to the table that was pushed.

    The tasks of someone else's project are matched by their text; with no table, they make one.
    """
    check_target(project, export)
    if output is not None:
        check_table_output(output)
        if export is not None and Path(export).resolve() == Path(output).resolve():
            raise UserError(f"{output} holds the reviews, and would be lost. Give -o another name.")
    given = None if table is None else open_table(table, options)
    reviews = read_reviews(project, export, options)
    cards = reviews.cards
    ours = bool(reviews.roster) or any(card.row for card in cards)
    if ours and given is None:
        raise UserError("These reviews are of a table that `push` sent. Name that table too.")
    if not ours:
        if not cards:
            raise UserError(f"The project {project!r} has no tasks. Run `annotate push` first.")
        cards = foreign.with_text(cards, options.get("text_field"))

    resolve: Resolver
    if given is None:
        before, task = read_table(foreign.as_rows(cards)), options.get("task")
        resolve = load_task(task).resolve if task else str.strip
        matched = {row: [card] for row, card in zip(before.rows["id"], cards, strict=True)}
    else:
        dataset = with_task(given, options, reviews.labels)
        before, resolve = _split_so_far(dataset.table, given, cards), dataset.task.resolve
        known = pd.concat([before.rows, before.aside])
        matched = cards_by_row(cards, known) if ours else cards_by_text(cards, known)
        if cards and not matched:
            mend = "Name the table that was pushed" if ours else "Leave it out to make a new table"
            raise UserError(f"None of these tasks is a sentence of {before.name}. {mend}.")

    problems = _stray_reviews(cards, matched, resolve, ours)
    decisions, by_model = _decisions(before, reviews, matched, resolve, problems)
    problems["not_edited"] = edits_into_held_out(before.rows, decisions)
    decisions |= {row: decisions[row]._replace(correction="") for row in problems["not_edited"]}
    after = apply_decisions(before, decisions, by_model)
    problems |= _consequences(before, after)
    if output is not None:
        after.write(output)
    return Pulled(
        after.to_frame(),
        after.aside,
        _counts(after, decisions),
        {name: items for name, items in problems.items() if items},
        None if output is None else Path(output),
    )


def _split_so_far(table: Table, given: Table, cards: Iterable[Card]) -> Table:
    """Reading completes the split. That is undone where it would settle it too soon or unfairly.

    While all labels come from reviews, rows with no split wait for theirs. And a missing dev is not
    cut from train if it would take a model's picks.
    """
    real = given.rows[given.rows["origin"] == "real"]
    first_labels = map(outcomes.former_label, real["review"].tolist(), real["label"].tolist())
    if (real["split"] == "").any() and not any(first_labels):
        return table.replace(rows=table.rows.assign(split=given.rows["split"]))
    cut = (given.rows["split"] == "train") & (table.rows["split"] == "dev")
    picked = [card.row for card in cards if card.data.get("scope") == "model"]
    if not table.rows["id"][cut].isin(picked).any():
        return table
    return table.replace(rows=table.rows.assign(split=table.rows["split"].replace("dev", "train")))


def _stray_reviews(
    cards: Iterable[Card], matched: Mapping[str, list[Card]], resolve: Resolver, ours: bool
) -> dict[str, list[str]]:
    """The cards that belong to no row, and the reviews that cannot be counted."""
    used = {id(card) for own in matched.values() for card in own}
    problems: dict[str, list[str]] = {name: [] for name in _PROBLEMS}
    for card in cards:
        if id(card) not in used:
            problems["not_ours" if ours and not card.row else "unmatched"].append(card.number)
            continue
        for opinion in card.opinions:
            if len(opinion.choices) != 1:
                problems["malformed"].append(card.number)
            elif read_vote(opinion, card.text, resolve) is None:
                problems["unknown_labels"].append(opinion.choices[0])
    return problems


def _decisions(
    table: Table,
    reviews: Reviews,
    matched: Mapping[str, list[Card]],
    resolve: Resolver,
    problems: dict[str, list[str]],
) -> tuple[dict[str, Decision], set[str]]:
    """The decision on each row that was pushed, and the ids of those that only a model picked."""
    rows = table.rows
    synthetic = set(rows["id"][rows["origin"] == "synthetic"]) | set(table.aside["id"])
    scopes = {row: {card.data.get("scope") for card in own} for row, own in matched.items()}
    if reviews.roster is not None:
        present = {card.row for card in reviews.cards}
        problems["deleted"] = [row for row in reviews.roster if row not in present]
        pushed = set(reviews.roster) & (synthetic | set(rows["id"]))
    else:
        # An export leaves out the tasks that nobody has touched.
        whole = any("all" in scopes[row] for row in synthetic & scopes.keys())
        pushed = set(rows["id"][rows["origin"] == "synthetic"]) if whole else set()
    decisions = dict.fromkeys(pushed, Decision("pending"))
    decisions |= {row: decide(own, resolve) for row, own in matched.items()}
    by_model = {row for row, found in scopes.items() if "model" in found and "all" not in found}
    held = rows[rows["split"].isin(["dev", "test"]) & rows["id"].isin(list(by_model))]
    for row, review in zip(held["id"], held["review"], strict=True):
        if decisions.pop(row).state != "pending" and not review:
            problems["held_out"].append(row)
    return decisions, by_model


def _consequences(before: Table, after: Table) -> dict[str, list[str]]:
    aside = after.aside[after.aside["reason"].str.contains("dev or test")]
    earlier = before.aside["id"][before.aside["reason"].str.contains("dev or test")]
    flagged = after.rows["review"].str.endswith(outcomes.SEED_FLAG)
    return {
        "leaking": aside["id"][~aside["id"].isin(earlier)].tolist(),
        "seed_relabelled": after.rows["id"][flagged].tolist(),
    }


def _counts(table: Table, decisions: Mapping[str, Decision]) -> dict[str, int]:
    counts: Counter[str] = Counter()
    for rows in (table.rows, table.aside):
        for row, review in zip(rows["id"].tolist(), rows["review"].tolist(), strict=True):
            if decision := decisions.get(row):
                kept = decision.state == "kept"
                counts[review.replace(";", " ").partition(" ")[0] if kept else decision.state] += 1
                counts["edited"] += bool(decision.correction)
    return {name: counts[name] for name in _COUNTS}
