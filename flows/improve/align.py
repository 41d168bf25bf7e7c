"""`align`: drafts guidelines from the judge's mistakes, and tests by folds whether such drafts help."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import product

import numpy as np
from duckdb import DuckDBPyConnection

from judgehouse.flows.build.steps import refresh
from judgehouse.flows.decide.question import chosen_judge
from judgehouse.flows.improve.drafting import Brief, Labelled, Rules, Vetting, merged, written_rules
from judgehouse.flows.improve.guidelines_file import GuidelinesFile
from judgehouse.flows.improve.labels import development_labels
from judgehouse.flows.judge.backends import Backends
from judgehouse.flows.judge.calls import open_caller
from judgehouse.flows.judge.estimate import estimate_dialogues
from judgehouse.flows.judge.expert_set import ExpertSet, JudgedItem, evidence_of, usual_experts
from judgehouse.flows.judge.run import check_cap
from judgehouse.flows.judge.scheduler import run_workloads
from judgehouse.flows.judge.writer import Writer, chosen_writer, one_call, tie_calls, writing_session
from judgehouse.flows.load.named_files import read_benchmark_files
from judgehouse.flows.messages import alignment as words
from judgehouse.flows.messages.phrases import calls_made
from judgehouse.flows.messages.runs import cost_in_words
from judgehouse.flows.query.alignment import Alignment, last_alignments
from judgehouse.flows.query.targets import PublishedTarget
from judgehouse.flows.reporter import Reporter
from judgehouse.flows.session import Session, open_session
from judgehouse.flows.usage import CapReached
from judgehouse.heads.alignment import FEWEST_MISTAKES, FOLDS, SURE_BY, Paired, credit, is_wrong, paired_test
from judgehouse.heads.evidence import Pooling
from judgehouse.heads.learners import learner_for
from judgehouse.ingest.errors import InputError, JudgehouseError, one_of
from judgehouse.ingest.experts import expert_of
from judgehouse.ingest.ids import content_id, prompt_key
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.protocols import Dialogue
from judgehouse.ingest.protocols.writing import ASKED_RULES
from judgehouse.ingest.store.backlog import case_of
from judgehouse.ingest.store.benchmarks import benchmark_names
from judgehouse.ingest.store.database import now, scalar, select
from judgehouse.ingest.store.drafts import CrossFittedGuidelines, Draft, record_draft, stored_drafts
from judgehouse.ingest.store.warehouse import open_warehouse

GuidelinesFor = Callable[[str], str | None]
"""By an item's content."""
_Rows = tuple[dict[str, object], list[dict[str, object]]]
"""Of `drafts` and `draft_labels`."""


@dataclass(frozen=True)
class AlignOptions:
    benchmark: str | None = None
    judge: str | None = None
    writer: str | None = None
    criterion: str | None = None
    max_cost: float | None = None
    apply: bool = False


def align(project: ProjectDir, options: AlignOptions, reporter: Reporter) -> Alignment:
    with writing_session(project, "align", options.max_cost, reporter) as (session, backends):
        benchmark = _benchmark(session, options.benchmark)
        file = GuidelinesFile(project, benchmark)
        read_benchmark_files(project, session.store, sorted({benchmark} & project.settings.benchmarks.keys()), reporter)
        with session.store.open() as raw:
            judge = chosen_judge(raw, project.settings, benchmark, options.judge or "")
        writer = chosen_writer(project, judge, options.writer)
        session.run.conditions |= {(benchmark, judge), (benchmark, writer)}
        check_cap(project, options.max_cost, sorted({writer, *project.settings.members([judge])}), reporter)
        refresh(session)
        with session.store.open() as raw:
            with open_warehouse(project) as db:
                labels, drafted_for = development_labels(raw, db, benchmark, options.criterion, reporter)
            trial = _Trial(session, raw, backends, judge, writer, file, labels, drafted_for)
            if not (stored := trial.run_if_free()):
                reporter.say(cost_in_words(estimate_dialogues(raw, project, trial.dialogues(), "at most")))
            draft, rows = stored or trial.run()
        with session.store.transaction() as raw:
            record_draft(raw, draft, rows)
            (alignment,) = last_alignments(raw, project, benchmark)
        reporter.say(calls_made(session.tracker.calls))
        refresh(session)
        if not (options.apply and alignment.is_helpful):
            return alignment
        file.add(alignment.lines)
        if file.sharers:
            reporter.warn(f"{file.name} also guides {', '.join(file.sharers)}, where the new lines were not tested.")
        return replace(alignment, applied_in=file.name)


def undo_alignment(project: ProjectDir, benchmark: str | None, reporter: Reporter) -> None:
    """Take out the lines of the latest draft that the guidelines still have any of."""
    with open_session(project, "align", reporter) as session:
        file = GuidelinesFile(project, benchmark := _benchmark(session, benchmark))
        with session.store.open() as raw:
            drafts = select(raw, "from drafts where benchmark = ? order by drafted_at desc", benchmark)
        for draft in drafts:
            added = [line for line in draft["lines"] if file.lines.count(line) > draft["earlier_lines"].count(line)]
            if added:
                file.remove(added)
                reporter.say(words.undone(file.name, len(added), len(draft["lines"])))
                return
    raise InputError(f"The guidelines of {benchmark} have no line as `align` drafted it, so there is nothing to undo.")


def _benchmark(session: Session, named: str | None) -> str:
    with session.store.open() as raw:
        return one_of("benchmark", named, {*benchmark_names(raw), *session.project.settings.benchmarks})


class _Trial:
    """Judges the labelled items as things are, drafts, and judges each fold under what was drafted without it."""

    def __init__(
        self,
        session: Session,
        raw: DuckDBPyConnection,
        backends: Backends,
        judge: str,
        writer: str,
        file: GuidelinesFile,
        labels: Mapping[PublishedTarget, list[Labelled]],
        drafted_for: Sequence[PublishedTarget],
    ) -> None:
        self._session, self._raw, self._judge, self._file = session, raw, judge, file
        self._labels, self._drafted_for = labels, drafted_for
        self._writer, self._all = Writer(session, raw, backends, writer), [e for own in labels.values() for e in own]
        self._items = {each.content_id: each.item for each in self._all}
        self._folds = {each.content_id: each.fold for each in self._all}
        project, first = session.project, next(iter(labels))
        self._benchmark, self._kind, self._drafts = first.benchmark, first.kind, stored_drafts(raw)
        self._guidelines = project.guidelines(self._benchmark)
        self._today = CrossFittedGuidelines(self._guidelines, self._drafts)
        usual = usual_experts(project, self._benchmark, judge, self._kind)
        if deaf := [name.judge for name in usual if project.form_of(name.judge) in ("reward", "entailment")]:
            raise InputError(f"{deaf[0]} is a classifier, and cannot follow guidelines. Name another with --judge.")
        self._experts = ExpertSet(project, self._benchmark, [name.judge for name in usual], self._guidelines, backends)
        for name in (name._replace(protocol=target.protocol(name.protocol)) for name in usual for target in labels):
            if protocol := project.protocols_of(self._benchmark, name.judge).get(name.protocol):
                expert = expert_of(name.protocol, protocol, backends[name.judge].model, self._guidelines)
                self._experts.experts[name] = expert

    def dialogues(self) -> list[tuple[str, list[Dialogue]]]:
        """Return the most that it will ask of each judge, with stand-ins for the drafts."""
        longer = self._file.as_judges_see(["- " + "word " * 30] * ASKED_RULES * len(self._drafted_for))
        cases = [
            case_of(item, text) for content, item in self._items.items() for text in (self._today(content), longer)
        ]
        work = [
            (name.judge, [dialogue for case in cases for dialogue in expert.dialogues(case)])
            for name, expert in self._experts.experts.items()
        ]
        for target in self._drafted_for:
            all_wrong = [replace(each, before=float(each.label < 0.5)) for each in self._labels[target]]
            request = Brief(all_wrong, self._guidelines).request()[0]
            work.append((self._writer.name, [one_call(replace(request, sample=n)) for n in range(1, FOLDS + 2)]))
        return work

    def run_if_free(self) -> _Rows | None:
        """Return None if that takes any new call."""
        self._session.tracker.max_calls = 0
        try:
            return self.run()
        except CapReached:
            return None
        finally:
            self._session.tracker.max_calls = None

    def run(self) -> _Rows:
        doubts = self._rule(self._today, "before")
        taught = [t for t in self._drafted_for if sum(each.is_wrong for each in self._labels[t]) >= FEWEST_MISTAKES]
        whole, *folds = self._draft(taught)
        draft = Draft(self._file.lines, whole.lines, [fold.lines for fold in folds], self._folds)
        if whole.lines:
            drafted = CrossFittedGuidelines(self._file.as_judges_see(whole.lines), [draft, *self._drafts])
            doubts = np.fmin(doubts, self._rule(drafted, "after"))
        else:
            self._all = [replace(each, after=each.before) for each in self._all]
        return self._rows(draft, whole, bool(taught), doubts)

    def _rule(self, guidelines: GuidelinesFor, when: str) -> np.ndarray:
        """Give each label its verdict `when`. Return how far the judge's value is from each."""
        session, experts = self._session, self._experts
        items = [
            JudgedItem(case_of(item, guidelines(content)), None, (), prompt_key(item["prompt_id"]))
            for content, item in self._items.items()
        ]
        with session.reporter.progress(f"{self._judge}, {when}", len(items) * len(experts.experts)) as advance:
            run_workloads(open_caller(session, self._raw), experts.workloads(items), advance)
        made = [judgment for item in items for views in item.judgments.values() for judgment in views]
        tie_calls(self._raw, [(call_id, judgment.content_id) for judgment in made for call_id in judgment.call_ids])
        if failure := session.tracker.failed_calls:
            raise JudgehouseError(failure)
        evidence = evidence_of(items, tuple(experts.experts), self._kind, Pooling(len(experts.backends) > 1))
        places, misses = {content: place for place, content in enumerate(self._items)}, []
        for target, labels in self._labels.items():
            predicted = learner_for(target).plain_mean(evidence, target)
            verdicts = predicted.probability if target.scale else predicted.decision
            for each in labels:
                place = places[each.content_id]
                setattr(each, when, float(verdicts[place]))
                misses.append(abs(predicted.probability[place] - each.label))
        return np.array(misses)

    def _draft(self, targets: Sequence[PublishedTarget]) -> list[Rules]:
        """Return a draft from all the labels, and then one for each fold from the labels outside it."""
        folds, briefs = [None, *range(FOLDS)], {}
        for fold, target in product(folds, targets):
            # Nor does the writer see earlier lines that rest on that fold.
            inside = next((content for content, own in self._folds.items() if own == fold), None)
            labels = [each for each in self._labels[target] if each.fold != fold]
            if any(each.is_wrong for each in labels):
                briefs[fold, target] = Brief(labels, self._today(inside) if inside else self._guidelines)
        written = dict(zip(briefs, written_rules(self._writer, list(briefs.values()), Vetting(self._all)), strict=True))
        return [
            merged({target: rules for (own, target), rules in written.items() if own == fold}, self._file.lines)
            for fold in folds
        ]

    def _rows(self, draft: Draft, whole: Rules, has_mistakes: bool, doubts: np.ndarray) -> _Rows:
        by_target = [_paired([each for each in self._all if each.target is target]) for target in self._labels]
        test, everything = paired_test(by_target), _paired(self._all)
        was_wrong, is_still = (is_wrong(everything.labels, verdicts) for verdicts in everything[1:3])
        is_scale = np.array([bool(each.target.scale) for each in self._all])
        is_disputed = was_wrong & is_still & (doubts >= np.where(is_scale, 0.5, SURE_BY))
        # Where no draft could be tested, a dispute is as likely to be the policy that the judge lacks.
        is_disputed &= bool(draft.lines) or not has_mistakes
        changes = np.select([was_wrong & ~is_still, is_still & ~was_wrong, is_disputed], words.CHANGES, "")
        rows = [
            {"item_id": each.item["item_id"], "content_id": each.content_id, "criterion": each.target.criterion}
            | {"fold": each.fold, "label": each.label, "change": str(change) or None}
            | {name: None if np.isnan(value) else value for name, value in values.items()}
            for each, change, doubt in zip(self._all, changes, doubts, strict=True)
            for values in [{"before": each.before, "after": each.after, "doubt": float(doubt)}]
        ]
        gains = [
            {
                "criterion": target.criterion,
                "measure": "closeness" if target.scale else "accuracy",
                "n": len(own.labels),
            }
            | {"before": credit(own.labels, own.before).mean(), "after": credit(own.labels, own.after).mean()}
            | (gain if draft.lines else gain._replace(ci_low=0, ci_high=0))._asdict()
            | {name: sum(r["criterion"] == target.criterion and r["change"] == name for r in rows) for name in _MOVES}
            for target, own, gain in zip(self._labels, by_target, test.gains, strict=True)
        ]
        names = {"benchmark": self._benchmark, "judge": self._judge, "writer": self._writer.name}
        draft_id = content_id("draft", names, draft)
        tries = 1 + scalar(self._raw, _TRIES, self._benchmark, draft_id, list(draft.earlier_lines))
        verdict = words.verdict(test, whole.fault, has_mistakes, self._judge)
        record = names | draft._asdict() | {"draft_id": draft_id, "gains": json.dumps(gains), "drafted_at": now()}
        details = words.details(bool(draft.lines), whole.dropped, tries, is_disputed.mean())
        return record | {"is_helpful": test.is_helpful, "verdict": verdict, "details": details}, rows


_MOVES = words.CHANGES[:2]
_TRIES = """
    select count(*) from drafts where benchmark = ? and draft_id != ? and earlier_lines = ?::varchar[] and lines != []
"""


def _paired(labels: Sequence[Labelled]) -> Paired:
    prompts = [prompt_key(each.item["question_id"] or each.item["prompt_id"]) for each in labels]
    given, before, after = np.array([(each.label, each.before, each.after) for each in labels]).T
    return Paired(given, before, after, np.array(prompts), labels[0].target.is_pairwise)
