"""What to compare or check if the visitor does not say: the same as the last time that it was done."""

from judgehouse.app.dashboard.conditions import JUDGED, benchmarks, judges
from judgehouse.app.dashboard.warehouse import CLIENT, Record, where
from judgehouse.flows.query.systems import opponents, systems
from judgehouse.flows.query.trend import asked_before

HAS_CRITERIA = "benchmark in (select benchmark from criteria)"
HAS_TWO_SYSTEMS = """benchmark in (
    select benchmark from items group by benchmark having count(distinct system) > 1 or bool_or(system_a != system_b)
    union select benchmark from comparisons
)"""


def last_asked(benchmark: str | None = None, is_check: bool | None = None) -> Record:
    """Return the names in the latest `compare` or `check`, if there was one. A check has no `other_system`."""
    for row in CLIENT.get().read(asked_before):
        if benchmark in (None, row["benchmark"]) and is_check in (None, not row["other_system"]):
            return row
    return {}


def leading(first: str | None, names: list[str]) -> list[str]:
    return sorted(names, key=lambda name: name != first)


def rivals(benchmark: str, system: str) -> list[str]:
    return CLIENT.get().read(opponents, benchmark, system)


def usual(preferred: str | None, is_check: bool) -> Record | None:
    """Return a benchmark, a judge, a system and, for a comparison, the system that it is `against`."""
    names = benchmarks(f"{JUDGED} and {HAS_CRITERIA if is_check else HAS_TWO_SYSTEMS}")
    for benchmark in leading(preferred, leading(last_asked(None, is_check).get("benchmark"), names)):
        last = last_asked(benchmark, is_check)
        scope = {"benchmark": benchmark, "judge": leading(last.get("judge"), judges(benchmark, JUDGED))[0]}
        for system in leading(last.get("system"), CLIENT.get().read(systems, benchmark)):
            if is_check:
                return scope | {"system": system}
            criteria = [row["criterion"] for row in where("criteria", order="position", benchmark=benchmark)]
            for against in leading(last.get("other_system"), rivals(benchmark, system)):
                criterion = next(iter(leading(last.get("criterion"), criteria)), None)
                return scope | {"system": system, "against": against, "criterion": criterion}
    return None
