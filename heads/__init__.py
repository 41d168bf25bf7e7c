"""Everything fitted: methods, selection, stopping, statistics, rankings. Arrays in, arrays out.

A project's own head needs only `Evidence`, and may build on `Head`.
"""

from importlib import import_module
from typing import Any

from judgehouse.heads.evidence import Evidence, ExpertName, Pooling

__all__ = ["Evidence", "ExpertName", "Head", "Pooling"]


def __getattr__(name: str) -> Any:
    """`Head` brings in scikit-learn, which most commands need not wait for."""
    if name != "Head":
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return import_module("judgehouse.heads.base").Head
