"""The heads that a project defines in its own files. They are scored beside ours, and never chosen."""

import sys
from collections.abc import Callable, Collection, Iterator
from functools import partial
from importlib.util import module_from_spec, spec_from_file_location
from typing import Any

from judgehouse.flows.build.conditions import Condition
from judgehouse.flows.build.methods import Scored
from judgehouse.heads.custom import cross_fit
from judgehouse.heads.frozen import is_enough
from judgehouse.ingest.project import Project

_OUR_NAMES = {"baer", "baer_stopped", "with_routing", "without_inversion", "oracle", "vote", "mean", "best_protocol"}
_OUR_NAMES |= {"stack", "route", "reference", "pointwise", "claims", "orbit"}
"""This list must not grow. A project's head that has the name of a later method is published in that one's place."""


class OwnHeads:
    def __init__(self, project: Project) -> None:
        self.problems: list[str] = []
        self._makers: dict[str, Callable[[], Any]] = {}
        for name, entry in project.settings.heads.items():
            try:
                if name in _OUR_NAMES:
                    raise ValueError("a built-in method has this name")
                self._makers[name] = partial(_load_class(project, entry.file, entry.class_name), **entry.args)
            # It is the user's code, which may raise anything.
            except Exception as error:
                self.problems.append(f"[heads.{name}], {entry.file}: {type(error).__name__}: {error}.")

    @property
    def names(self) -> Collection[str]:
        return self._makers.keys()

    def methods(self, condition: Condition) -> Iterator[Scored]:
        evidence, trains = condition.evidence, condition.trains
        if not is_enough(evidence.take(trains), condition.labels[trains]):
            return
        for name, make in self._makers.items():
            try:
                if getattr(make(), "applies", lambda _: True)(evidence):
                    yield Scored("head", name, cross_fit(make, evidence, condition.labels, trains), evidence.experts)
            except Exception as error:
                where = f"[heads.{name}], for {condition.judge} on {condition.benchmark}"
                self.problems.append(f"{where}: {type(error).__name__}: {error}.")


def _load_class(project: Project, file: str, name: str) -> Any:
    spec = spec_from_file_location(f"judgehouse_head_{name}", project.root / file)
    if not spec or not spec.loader:
        raise ValueError("this is not a Python file")
    module = sys.modules[spec.name] = module_from_spec(spec)
    spec.loader.exec_module(module)
    return getattr(module, name)
