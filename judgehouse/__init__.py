"""A warehouse for LLM judgments: which judge to trust, what it costs, and why it ruled as it did.

project = judgehouse.Project("evals")
project.run()
project.leaderboard()
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

# In a checkout without symbolic links, the links to the other folders are plain files.
if Path(__file__).with_name("ingest").is_file():
    __path__.append(str(Path(__file__).parents[1]))

from judgehouse.flows.reporter import Reporter
from judgehouse.ingest.errors import EngineError, InputError, JudgehouseError, StoreBusyError
from judgehouse.project import Project

if TYPE_CHECKING:
    from judgehouse.flows.judge.scorer import Score
    from judgehouse.flows.query.alignment import Alignment
    from judgehouse.flows.query.results import Check, Comparison
    from judgehouse.flows.query.themes import Themes
    from judgehouse.flows.query.variants import Variants
    from judgehouse.heads.base import Head
    from judgehouse.heads.evidence import Evidence, ExpertName, Pooling
    from judgehouse.judge import Judge

__all__ = [
    "Alignment",
    "Check",
    "Comparison",
    "EngineError",
    "Evidence",
    "ExpertName",
    "Head",
    "InputError",
    "Judge",
    "JudgehouseError",
    "Pooling",
    "Project",
    "Reporter",
    "Score",
    "StoreBusyError",
    "Themes",
    "Variants",
]

_HOMES = {
    "Score": "judgehouse.flows.judge.scorer",
    "Judge": "judgehouse.judge",
    "Variants": "judgehouse.flows.query.variants",
    "Alignment": "judgehouse.flows.query.alignment",
    "Themes": "judgehouse.flows.query.themes",
}
_HOMES |= dict.fromkeys(("Check", "Comparison"), "judgehouse.flows.query.results")
_HOMES |= dict.fromkeys(("Evidence", "ExpertName", "Head", "Pooling"), "judgehouse.heads")


def __getattr__(name: str) -> Any:
    """These names bring in DuckDB, numpy or scikit-learn, so they are imported on first use."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
