"""Readies the raw store for a build, and writes what the settings say where dbt can read it."""

from collections import defaultdict
from importlib.metadata import version
from pathlib import Path

from duckdb import DuckDBPyConnection

from judgehouse.flows.build.changes import Changes, find_changes, published_item_hashes
from judgehouse.flows.build.dbt import EVIDENCE_MACRO
from judgehouse.flows.build.freshness import fingerprint
from judgehouse.flows.build.prices import price_rows
from judgehouse.flows.session import Session
from judgehouse.ingest.errors import InputError, unknown
from judgehouse.ingest.kinds import KINDS
from judgehouse.ingest.settings.schema import Settings
from judgehouse.ingest.store.benchmarks import check_criteria
from judgehouse.ingest.store.database import append, keys, now, revise, scalar
from judgehouse.ingest.store.experts import current_experts
from judgehouse.ingest.store.migrate import format_version
from judgehouse.ingest.store.readings import read_again
from judgehouse.ingest.store.retired import REPLACED


def check_judge_names(raw: DuckDBPyConnection, settings: Settings) -> None:
    """Imported judges need no entry in the settings, so only the store can tell an unknown name."""
    if not settings.panels and not any(entry.judges for entry in settings.benchmarks.values()):
        return
    imported = set(scalar(raw, "select list(distinct judge) from imports where retired_at is null") or [])
    known = imported | settings.judges.keys()
    for name, panel in settings.panels.items():
        if name in imported:
            raise InputError(f"[panels.{name}]: an imported judge has this name. Rename the panel.")
        if strangers := set(panel.members) - known:
            raise InputError(f"[panels.{name}]: {unknown('judge', min(strangers), known)}")
    for name, benchmark in settings.benchmarks.items():
        if strangers := set(benchmark.judges or []) - known - settings.panels.keys():
            raise InputError(f"[benchmarks.{name}]: {unknown('judge', min(strangers), [*known, *settings.panels])}")


def write_inputs(session: Session, raw: DuckDBPyConnection, scratch: DuckDBPyConnection) -> Changes:
    settings = session.project.settings
    read_again(raw)
    revise(raw, "splits", [], [settings.splits.model_dump()])
    experts, outdated = current_experts(raw, session.project)
    for benchmark, judge in sorted({(row["benchmark"], row["judge"]) for row in outdated}):
        session.reporter.warn(
            f"{judge} on {benchmark}: a model, its arguments, a prompt or the guidelines changed, so some judgments "
            "no longer count. `judgehouse run` makes them anew."
        )
    _warn_of_kin(session)
    changes = find_changes(raw, session.project, experts)
    for benchmark in changes.changed:
        check_criteria(raw, session.project, benchmark, changes.kinds.get(benchmark))

    for script in (Path(__file__).with_name("scratch.sql"), EVIDENCE_MACRO):
        scratch.execute(script.read_text(encoding="utf-8"))
    build = {
        "run_id": session.run.run_id,
        "built_at": now(),
        "version": version("judgehouse"),
        "store_format": format_version(raw),
        "fingerprint": fingerprint(raw, session.project),
    }
    judges = [{"judge": name, "model": judge.model, "family": judge.family} for name, judge in settings.judges.items()]
    members = [
        {"panel": name, "member": member, "protocol": protocol or None}
        for name, panel in settings.panels.items()
        for member, protocol in panel.experts or [(member, "") for member in panel.members]
    ]
    vouched = [{"benchmark": name} for name, entry in settings.benchmarks.items() if entry.random_labels]
    criteria = [
        {"benchmark": benchmark, "criterion": name, "position": position, **criterion.model_dump()}
        | ({"scale_low": criterion.low, "scale_high": criterion.high} if criterion.scale else {})
        for benchmark in changes.inputs
        for position, (name, criterion) in enumerate(session.project.criteria(benchmark).items(), 1)
    ]
    append(scratch, "settings.build", [build])
    append(scratch, "settings.criteria", criteria)
    append(scratch, "settings.current_experts", [row for row in experts if row["benchmark"] not in changes.kept])
    append(scratch, "settings.judges", judges)
    append(scratch, "settings.prices", price_rows(raw, settings))
    append(scratch, "settings.kinds", [{"kind": n, "is_swappable": kind.is_swappable} for n, kind in KINDS.items()])
    append(scratch, "settings.panel_members", members)
    append(scratch, "settings.systems", [{"system": n, "family": s.family} for n, s in settings.systems.items()])
    append(scratch, "settings.random_labels", vouched)
    append(scratch, "settings.changed_benchmarks", [{"benchmark": name} for name in changes.changed])
    append(scratch, "settings.changed_runs", [{"run_id": run} for run in changes.runs])
    append(scratch, "settings.published_heads", [{"head_id": head} for head in changes.published_heads])
    replaced = raw.sql(f"select row from ({REPLACED})").to_arrow_table()
    scratch.from_arrow(replaced).insert_into("settings.replaced_items")
    with keys(scratch, published_item_hashes(session.project, changes)):
        scratch.execute("insert into settings.published_items from keys")
    return changes


def dbt_variables(changes: Changes) -> dict[str, bool]:
    """With them the models leave out what this build has no need of. Without them, dbt derives everything."""
    derived = {changes.kinds.get(benchmark) for benchmark in changes.changed}
    return {"is_partial": changes.is_partial} | {f"has_{kind}": kind in derived for kind in KINDS}


def _warn_of_kin(session: Session) -> None:
    settings = session.project.settings
    for name, panel in settings.panels.items():
        families = defaultdict(list)
        for member in sorted(set(panel.members) & settings.judges.keys()):
            families[settings.judges[member].family].append(member)
        for family, members in families.items():
            if family and len(members) > 1:
                session.reporter.warn(
                    f"Panel {name}: {' and '.join(members)} are of one family, {family}, and may share their errors."
                )
