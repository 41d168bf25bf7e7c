"""The public verdicts in one project, with prices."""

import shutil
from pathlib import Path

import judgehouse as jh
from judgehouse.flows.query.recommend_inputs import bills, load_trials
from judgehouse.flows.targets import published_targets
from judgehouse.heads.evidence import ExpertName
from judgehouse.heads.learned_juries import Study
from judgehouse.heads.recommend import JuryTrial
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.warehouse import open_warehouse
from tests import public_data


def priced_project(folder: Path) -> jh.Project:
    """It is built once, and kept in the folder."""
    if (folder / "store" / "warehouse.duckdb").exists():
        return jh.Project(folder)
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(Path(__file__).with_suffix(".toml"), folder / "judgehouse.toml")
    project = jh.Project(folder)
    for name in ("summeval", "xstest", "faithbench"):
        project.add(public_data.ROOT / name, benchmark=name)
        project.import_verdicts(public_data.ROOT / name / "judgments.jsonl.gz", benchmark=name)
    for name in ("nq301", "llmbar", "vicuna80", "judgebench"):
        project.import_verdicts(public_data.ROOT / name, benchmark=name)
    project.build()
    return project


def trials(project: jh.Project, benchmark: str) -> list[JuryTrial]:
    """One for each criterion, or just one. They have every label, and costs in dollars."""
    return [study.trial for study in studies(project, benchmark)[0]]


def studies(project: jh.Project, benchmark: str) -> tuple[list[Study], dict[ExpertName, float]]:
    """As `trials`, with each expert's cost."""
    with open_warehouse(own := ProjectDir(project.root)) as db:
        prices = bills(db, own.settings, benchmark)
        loaded = load_trials(db, benchmark, published_targets(db, benchmark), prices)
    return [data.study for data in loaded], {expert: bill.cost or 0.0 for expert, bill in prices.items()}
