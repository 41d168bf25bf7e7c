"""Everything fitted: learners, cross-fitting, stopping, statistics, gates, rankings. Arrays in, arrays out.

A project's own head needs only `Evidence`, and may build on `Head`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from judgehouse.heads.base import Head
    from judgehouse.heads.evidence import Evidence, ExpertName, Pooling

__all__ = ["Evidence", "ExpertName", "Head", "Pooling"]


def __getattr__(name: str) -> Any:
    """These bring in numpy and scikit-learn, which a command that only needs `targets` should not wait for."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("judgehouse.heads.base" if name == "Head" else "judgehouse.heads.evidence"), name)
