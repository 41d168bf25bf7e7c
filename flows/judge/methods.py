"""The methods that a judge can have once it has been run, so that a misspelt one costs no call."""

from judgehouse.flows.judge.run_plan import usual_protocols
from judgehouse.flows.targets import targets_of
from judgehouse.ingest.kinds import Kind
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.warehouse import fetch, open_warehouse

_PUBLISHED = """
    select distinct method from (from predictions union all by name from rubric_predictions)
    where benchmark = ? and judge = ?
"""
_HAS_LABELS = """
    select 1 from items where benchmark = $1 and label is not null
    union all select 1 from rubric_labels where benchmark = $1 limit 1
"""


def methods_to_come(project: ProjectDir, benchmark: str, judge: str, kind: Kind, has_labels: bool) -> set[str]:
    """`has_labels` is about the items that are yet to be added. With any labels, every head is taken to be fitted."""
    # It brings in scikit-learn, which the usual method need not wait for.
    from judgehouse.heads.learners import learner_for

    settings, methods = project.settings, {"baer", "mean", "vote"}
    if project.warehouse.exists():
        with open_warehouse(project) as db:
            methods |= {name for (name,) in fetch(db, _PUBLISHED, [benchmark, judge]).rows}
            has_labels = has_labels or bool(fetch(db, _HAS_LABELS, [benchmark]).rows)
    members = settings.members([judge]) & settings.judges.keys()
    protocols = {name for member in members for name in usual_protocols(project, member, kind, has_labels)}
    methods |= set() if judge in settings.panels else protocols
    may_have_heads = has_labels or bool(settings.benchmark(benchmark).heads)
    for target in targets_of(project, benchmark, kind):
        methods |= learner_for(target).method_names(target, protocols, may_have_heads, settings.heads)
    return methods | set(kind.baselines)
