"""The public verdicts in one project, with prices."""

import shutil
from pathlib import Path

import judgehouse as jh
from judgehouse.flows.query.recommend.prices import bills
from judgehouse.flows.query.recommend.trials import load_trial
from judgehouse.heads.recommending.trial import Trial
from judgehouse.ingest.project import Project
from judgehouse.ingest.store.warehouse import fetch, open_warehouse
from tests import public_data


def priced_project(folder: Path) -> jh.Project:
    """It is built once, and kept in the folder."""
    if (folder / "store" / "warehouse.duckdb").exists():
        return jh.Project(folder)
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(Path(__file__).with_suffix(".toml"), folder / "judgehouse.toml")
    project = jh.Project(folder)
    project.add(public_data.ROOT / "summeval", benchmark="summeval")
    project.import_verdicts(public_data.ROOT / "summeval" / "judgments.jsonl.gz", benchmark="summeval")
    for name in ("nq301", "llmbar", "vicuna80", "judgebench"):
        project.import_verdicts(public_data.ROOT / name, benchmark=name)
    project.build()
    return project


def trials(project: jh.Project, benchmark: str) -> list[Trial]:
    """One for each criterion, or just one. They have every label, and costs in dollars."""
    with open_warehouse(own := Project(project.root)) as db:
        criteria = fetch(db, "from criteria where benchmark = ? order by position", [benchmark]).records
        prices = bills(db, own.settings, benchmark)
        return [load_trial(db, benchmark, criterion, prices).trial for criterion in criteria or [None]]
