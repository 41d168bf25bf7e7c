"""Choosing a criterion, and writing values on it."""

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from judgehouse.app.dashboard.choices import choose
from judgehouse.app.dashboard.warehouse import Record, where
from judgehouse.flows.messages.direction import Wording, direction_notes, how_to_answer, label_words, wording


def choose_criterion(place: DeltaGenerator, benchmark: str, first: str | None = None) -> Record:
    """Return its row of `criteria`, and say under the select boxes what it asks."""
    found = {row["criterion"]: row for row in where("criteria", order="position", benchmark=benchmark)}
    criterion = found[choose(place, "Criterion", sorted(found, key=lambda name: name != first))]
    name, question, better = _asked(criterion)
    asked = f"{question} ({how_to_answer(name, question, scale_of(criterion), better)})"
    st.text(" ".join([asked, *notes_on(criterion)]))
    return criterion


def notes_on(criterion: Record) -> list[str]:
    """What a reader must know of its direction."""
    return direction_notes(*_asked(criterion))


def is_lower_better(criterion: Record) -> bool:
    return criterion.get("better") == "lower"


def words_of(criterion: Record) -> Wording:
    return wording(criterion.get("better"))


def _asked(criterion: Record) -> tuple[str, str, str | None]:
    return criterion["criterion"], criterion["question"], criterion.get("better")


def scale_of(criterion: Record) -> tuple[int, int] | None:
    return None if criterion["scale_low"] is None else (criterion["scale_low"], criterion["scale_high"])


def mean_name(criterion: Record) -> str:
    return "mean" if scale_of(criterion) else words_of(criterion).rate.lower().replace(" ", "_")


def named_mean(row: Record, criterion: Record) -> Record:
    """Rename a mean and its interval, so that a share is written in percent, and a grade is not."""
    name = mean_name(criterion)
    names = {"mean": name, "ci_low": f"{name}_low", "ci_high": f"{name}_high"}
    return {names.get(column, column): cell for column, cell in row.items()}


def label_in_words(label: float | None, criterion: Record) -> str | None:
    if label is None:
        return None
    yes, no = label_words(*_asked(criterion))
    return f"{round(label, 2):g}" if scale_of(criterion) else yes if label else no


def value_in_words(value: float | None, criterion: Record) -> str | None:
    if value is None:
        return None
    return f"{value:.2f}" if scale_of(criterion) else f"{value:.1%}"


def value_with_unit(value: float | None, criterion: Record) -> str:
    return f"{value_in_words(value, criterion)}" + ("" if scale_of(criterion) else f" {words_of(criterion).chance}")


def about(criterion: Record, sentence: str) -> str | None:
    """A finding or note on one criterion begins with its name. Return it without that, or None if it is another's."""
    name, _, rest = sentence.partition(": ")
    if name == criterion["criterion"]:
        return rest
    return None if where("criteria", benchmark=criterion["benchmark"], criterion=name) else sentence
