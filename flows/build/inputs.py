"""Readies the raw store for a build, checks the names in the settings, and writes the settings where dbt reads them."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from datetime import UTC, date, datetime, time
from importlib.metadata import version
from itertools import groupby, pairwise
from pathlib import Path

from duckdb import DuckDBPyConnection

from judgehouse.flows.build.changes import Changes, find_changes
from judgehouse.flows.build.computing import compute_for_a_build
from judgehouse.flows.build.dbt import EVIDENCE_MACRO
from judgehouse.flows.session import Session
from judgehouse.ingest.errors import InputError, unknown
from judgehouse.ingest.kinds import KINDS
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.protocols.catalog import protocol_settings
from judgehouse.ingest.protocols.criteria import split_name
from judgehouse.ingest.protocols.scoring import SCORINGS
from judgehouse.ingest.settings.models import ModelSettings
from judgehouse.ingest.settings.prices import Price, Rates, list_price
from judgehouse.ingest.settings.schema import Settings
from judgehouse.ingest.store.benchmarks import check_criteria
from judgehouse.ingest.store.database import Row, append, keys, now, revise, scalar
from judgehouse.ingest.store.experts import current_experts
from judgehouse.ingest.store.readings import read_again
from judgehouse.ingest.store.retired import REPLACED
from judgehouse.ingest.store.upgrade.migrate import format_version
from judgehouse.ingest.store.warehouse import open_warehouse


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
    compute_for_a_build(session, raw)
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
        "fingerprint": changes.fingerprint,
    }
    judges = [{"judge": name, "model": judge.model, "family": judge.family} for name, judge in settings.judges.items()]
    members = [
        {"panel": name, "member": member, "protocol": protocol or None, "reads_text": panel.learns and not panel.ask}
        for name, panel in settings.panels.items()
        for member, protocol in panel.experts or [(member, "") for member in panel.members]
    ]
    vouched = [{"benchmark": name} for name, entry in settings.benchmarks.items() if entry.random_labels]
    criteria = [
        {"benchmark": benchmark, "criterion": name, "position": position, **criterion.model_dump()}
        | {"is_computed": criterion.is_computed}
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
    with keys(scratch, changes.published_items):
        scratch.execute("insert into settings.published_items from keys")
    return changes


def model_variables(changes: Changes) -> dict[str, bool]:
    """With them the models leave out what this build has no need of. Without them, they derive everything."""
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


_UNPRICED_DAYS = "select answered_at::date from calls where cost is null union select added_at::date from imports"
_ANY_LENGTH = 2**62


def price_rows(raw: DuckDBPyConnection, settings: Settings) -> list[Row]:
    """Return the rows of `settings.prices`: the user's own, and the list's of each day for calls that have no cost."""
    days = [day for (day,) in raw.execute(_UNPRICED_DAYS).fetchall()]
    rows = [{"judge": name, **row} for name, judge in settings.judges.items() for row in _price_spans(judge, days)]
    by_model = defaultdict[str | None, list[list[Row]]](list)
    judging = {judge.model for judge in settings.judges.values()}
    for entry in (*settings.judges.values(), *(s for s in settings.systems.values() if s.model not in judging)):
        by_model[entry.model].append(list(_price_spans(entry, days)))
    # Two prices for one model leave it open which a call was made at, so it keeps the cost that it has.
    agreed = {model: first for model, (first, *others) in by_model.items() if all(rest == first for rest in others)}
    return [*rows, *({"model": model, **row} for model, spans in agreed.items() for row in spans)]


def _price_spans(entry: ModelSettings, days: Sequence[date]) -> Iterator[Row]:
    start = (entry.price and entry.price.since) or date.min
    runs = groupby(sorted({*days, start}), key=lambda day: _price_on(entry, day))
    changes = [(datetime.combine(next(run), time.min), price) for price, run in runs]
    for (since, price), (until, _) in pairwise([*changes, (datetime.max, None)]):
        if price:
            span = {"from_time": since, "until_time": until, "is_own": price is entry.price}
            lengths = [-1, *sorted({tier.over for tier in price.tiers or ()}), _ANY_LENGTH]
            for over, up_to in pairwise(lengths):
                yield span | {"over_tokens": over, "up_to_tokens": up_to} | _rate_columns(price.for_prompt(up_to))


def _price_on(entry: ModelSettings, day: date) -> Price | None:
    if entry.price and day >= (entry.price.since or day):
        return entry.price
    if not (entry.habits.prices and entry.model):
        return None
    return list_price(entry.habits.prices, entry.model, datetime.combine(day, time(12), UTC))


def _rate_columns(rates: Rates) -> dict[str, float]:
    cache = {"cached_price": rates.cached, "cache_write_price": rates.written}
    return {"input_price": rates.input, "output_price": rates.output, **cache}


_PUBLISHED_PROTOCOLS = """
    select distinct conditions.judge, protocol from conditions
    join coverage on conditions.benchmark = coverage.benchmark and list_contains(members, coverage.judge)
    where conditions.benchmark in (from keys)
"""


def check_panel_protocols(scratch: DuckDBPyConnection, project: ProjectDir, kept: Collection[str]) -> None:
    """Find misspelt protocols in the panels' settings. Only a build can, as imported ones are declared nowhere.

    Call it before the fits, which would give a panel a head for its misspelt settings.
    """
    if not (panels := project.settings.panels):
        return
    stored = _stored_protocols(scratch, project, kept)
    declared = {*protocol_settings(project.settings), *(scoring.name for scoring in SCORINGS)}
    for name, panel in panels.items():
        known = {spelling for whole in stored[name] for spelling in (whole, split_name(whole)[0])}
        if known and panel.protocol and panel.protocol not in known:
            raise InputError(f"[panels.{name}]: {unknown('protocol', panel.protocol, known)}")
        for member, protocol in panel.experts:
            if protocol not in stored[member] and split_name(protocol)[0] not in declared:
                raise InputError(f"[panels.{name}]: {unknown(f'protocol of {member}', protocol, stored[member])}")


def _stored_protocols(
    scratch: DuckDBPyConnection, project: ProjectDir, kept: Collection[str]
) -> defaultdict[str, set[str]]:
    """By judge or panel, over all benchmarks: a protocol that one of them lacks is not misspelt."""
    rows, protocols = (
        scratch.execute("select distinct judge, protocol from int_conditions").fetchall(),
        defaultdict(set),
    )
    if kept:
        with open_warehouse(project) as warehouse, keys(warehouse, list(kept)):
            rows += warehouse.execute(_PUBLISHED_PROTOCOLS).fetchall()
    for judge, protocol in rows:
        protocols[judge].add(protocol)
    return protocols
