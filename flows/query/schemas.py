"""Where the published rows on a target are. Verdicts and grades have tables of their own, and views read both alike.

The SQL here may use `$benchmark` and `$criterion`, which `PublishedTarget.fetch` fills in.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple


class LeaderboardView(NamedTuple):
    """One of the analyses of a condition."""

    table: str
    columns: str
    """Those for people; `--format csv` and `json` give all."""
    order: str
    has_splits: bool = True
    needs: str = "labelled items"
    """What is lacking when it has no rows."""
    needs_winners: bool = True
    """Whether it has no rows if all labels are ties."""
    topics: tuple[str, ...] = ()
    """The findings that are printed under it."""


class RankingTable(NamedTuple):
    name: str
    figure: str
    columns: tuple[str, ...]
    order: str
    """The best system first."""
    needs: Mapping[str, str]
    """What each adjustment takes."""


@dataclass(frozen=True, eq=False)
class Schema:
    key: tuple[str, ...]
    """The columns that name a target in its tables."""
    views: Mapping[str, LeaderboardView]
    ranking: RankingTable
    labels: str
    """A row for each item and target: `label`, `has_votes`, the named `votes`, and the target's place as `turn`."""
    predictions: str
    """A row for each item, target and method.

    It has the `label`, a `verdict` that compares with it, and a `value`: a probability, or a grade on the scale.
    `merit` rises as the verdict favours the response, or a. `miss` orders mistakes, and `salience` other examples.
    """
    heads: str
    """A row for each target and judge that a validated head scores: its `head_id`, what was `chosen`, its `labels`."""
    gates: str
    """The challenges that chose the head `$head_id`, which scores for `$judge`."""
    head_experts: str
    """That head's experts, each with its `criterion`, whether it `is_needed`, and what the head learned of it."""
    explanation: str
    """The rows of `explain` on the item `$item_id`, for `$judge` or for all."""
    expert_columns: tuple[str, ...]
    """Those of its columns that people are shown for each expert."""
    contribution: tuple[str, str]
    """The one of them that best shows an expert's part in a verdict, and what to call it."""
    filters: Mapping[str, str]
    """The further choices under Show on the page Items, as SQL on an item with its label and prediction."""


OF_THE_JUDGE = """
    benchmark = $benchmark and list_contains($members, judge)
    and ($kind != 'protocol' or (judge = $judge and protocol = $protocol))
"""
"""SQL on `judgments` or `evidence`: the rows of the chosen expert, or else of them all."""

SHARED_VIEWS = {
    "coverage": LeaderboardView(
        "coverage",
        "protocol, judgments, ok, unparsed, cut_off, too_long, refused, error, skipped, coverage",
        "protocol",
        has_splits=False,
        needs="judgments",
        needs_winners=False,
    ),
    "costs": LeaderboardView(
        "costs",
        "kind, method, items, calls, calls_per_item, tokens_per_item, cost, cost_per_item",
        "calls, method",
        has_splits=False,
        needs="judgments",
        needs_winners=False,
    ),
}
"""These cover all of a benchmark's targets at once."""

_FOR_A_HEAD = "enough labels to fit a head"
_NEEDS = {
    "none": "verdicts by {method}. Run `judgehouse run`, or choose another --method",
    "labels": "random labels on ten prompts or more. Draw some with `judgehouse sheet`",
}
_BAND = "label != 0 and verdict != 0 and least(floor(10 * greatest(value, 1 - value) + 1e-9), 9)"


def confidence_band(start: float) -> str:
    """Name the filter for a band of `calibration`."""
    return f"labelled, {100 * start:.0f} to {100 * start + 10:.0f}% sure"


VERDICTS = Schema(
    key=("benchmark",),
    views={
        "methods": LeaderboardView(
            "leaderboard",
            "kind, method, n, accuracy, ci_low, ci_high, coverage, tied, kappa",
            "kind = 'bound', accuracy desc, kind, method",
            topics=("head", "agreement"),
        ),
        "gains": LeaderboardView(
            "gains",
            "method, n, accuracy, rival, rival_accuracy, gain, ci_low, ci_high, is_significant",
            "gain desc, method",
        ),
        "ablations": LeaderboardView(
            "ablations", "n, blend, stack, with_routing, baer_paper, baer, without_inversion", "n", needs=_FOR_A_HEAD
        ),
        "heads": LeaderboardView(
            "head_accuracy",
            "method, split, n, accuracy, ci_low, ci_high, coverage",
            "method, split = 'test', split desc",
            has_splits=False,
        ),
        "categories": LeaderboardView(
            "category_accuracy",
            "category, method, n, accuracy, ci_low, ci_high, coverage",
            "category, accuracy desc, method",
            needs="labelled items with a category",
        ),
        "frontier": LeaderboardView(
            "frontier",
            "rule, budget, n, cost_share, asked_share, accuracy, ci_low, ci_high, agreement, experts",
            "cost_share",
            has_splits=False,
            needs=_FOR_A_HEAD,
        ),
        "members": LeaderboardView(
            "panel_members",
            "member, family, n, abstentions, accuracy, kappa, adds, ci_low, ci_high",
            "member",
            has_splits=False,
            needs="a panel",
            needs_winners=False,
        ),
    },
    ranking=RankingTable(
        "system_ranking",
        "win_rate",
        ("system", "n", "coverage", "win_rate", "ci_low", "ci_high", "rating", "rating_low", "rating_high"),
        "rating_group, rating desc, win_rate desc, system",
        _NEEDS
        | {
            "style": "pairs, as answers have no opponent to be compared with",
            "errors": "a benchmark that has criteria",
        },
    ),
    labels="""
        select benchmark, item_id, null::varchar as criterion, 1 as turn, label, votes is not null as has_votes,
            []::struct(annotator varchar, label double)[] as votes
        from items
    """,
    predictions="""
        select benchmark, item_id, null::varchar as criterion, 1 as turn, judge, predictions.kind, method, items.split,
            label, sign(round(score, 9)) as verdict, probability as value, if(is_covered, verdict, null) as merit,
            label != 0 as is_scored, label * score <= -1e-9 as is_wrong,
            abs(probability - 0.5) as miss, miss as salience
        from predictions join items using (benchmark, item_id)
    """,
    heads="""
        select conditions.benchmark, null::varchar as criterion, conditions.judge, head_id, conditions.chosen, labels
        from conditions join heads using (head_id) where conditions.is_validated
    """,
    # The gates' accuracies come from other folds than the leaderboard's, so they go by another name.
    gates="""
        select challenger, holder, passed, challenger_accuracy as challenger_cv_score,
            holder_accuracy as holder_cv_score, gain, needed_gain, selection_gain, calibration_gain, margin,
            scores.accuracy as development_accuracy
        from head_gates left join leaderboard as scores
            on (scores.benchmark, scores.judge, scores.method, split) = ($benchmark, $judge, challenger, 'development')
            and kind != 'protocol'
        where head_id = $head_id order by position
    """,
    head_experts="""
        select member, protocol, protocol as method, null as criterion, is_needed, accuracy as training_accuracy,
            weight, routed, blend_weight, if(accuracy < 0.5, 'below chance', 'above chance') as reading
        from head_experts where head_id = $head_id
    """,
    explanation="""
        select benchmark, item_id, predictions.judge, chosen as head, is_validated, score, predictions.probability,
            predictions.head_id, coalesce($signs[if(abs(score) < 1e-9, 0, sign(score)) + 2], 'missing') as verdict,
            evidence.judge as member, evidence.protocol, preference, instability,
            case when preference is not null then coalesce(share, 0) end as share,
            case when is_skipped then 'skipped' when preference is null then 'failed' end as note
        from (from predictions where benchmark = $benchmark and item_id = $item_id and method = 'baer') as predictions
        join conditions using (benchmark, judge)
        join (from evidence where benchmark = $benchmark and item_id = $item_id) as evidence using (benchmark, item_id)
        left join (
            select judge, member, protocol, share from shares where benchmark = $benchmark and item_id = $item_id
        ) as shares
            on (predictions.judge, evidence.judge, evidence.protocol) = (shares.judge, shares.member, shares.protocol)
        where list_contains(members, evidence.judge) and (predictions.judge = $judge or $judge is null)
        order by predictions.judge, case when preference is not null then abs(coalesce(shares.share, 0)) end desc,
            evidence.judge, evidence.protocol
    """,
    expert_columns=("member", "protocol", "preference", "instability", "share", "note"),
    contribution=("share", "how much each moved the verdict"),
    filters={
        "order-dependent": f"""item_id in (
            select item_id from evidence where {OF_THE_JUDGE} and instability >= strength and instability > 0
        )""",
        **{confidence_band(tenths / 10): f"{_BAND} = {tenths}" for tenths in range(5, 10)},
    },
)

_FIGURES = ("spearman", "pearson", "rmse", "accuracy", "balanced_accuracy", "auc", "kappa")
_CRITERION_HEAD = (
    "select parameters -> ('/criteria/' || $criterion) as head, experts from heads where head_id = $head_id"
)

GRADES = Schema(
    key=("benchmark", "criterion"),
    views={
        "methods": LeaderboardView(
            "rubric_leaderboard",
            "kind, method, n, coverage, " + ", ".join(f"{name}, {name}_low" for name in _FIGURES),
            "kind = 'bound', rmse, balanced_accuracy desc, kind, method",
            needs_winners=False,
            topics=("chance", "annotators", "head", "agreement"),
        ),
        "annotators": LeaderboardView(
            "rubric_agreement",
            "n, annotators, alpha, alpha_low, measure, annotator_score, judge_score, gap, gap_low",
            "n",
            has_splits=False,
            needs="responses that two annotators or more have labelled",
            needs_winners=False,
            topics=("annotators",),
        ),
    },
    ranking=RankingTable(
        "rubric_systems",
        "mean",
        ("system", "n", "coverage", "mean", "ci_low", "ci_high"),
        "if((benchmark, criterion) in (select (benchmark, criterion) from criteria where better = 'lower'), 1, -1) "
        "* mean, system",
        _NEEDS
        | {
            "style": "pairs, as a response has no opponent to be compared with",
            "errors": "the method baer, and labels which show that its values rise with them. See `judgehouse audit`",
        },
    ),
    labels="""
        select benchmark, item_id, criterion, criteria.position as turn, given.label,
            given.votes is not null as has_votes, coalesce(given.votes, []) as votes
        from items join criteria using (benchmark)
        left join rubric_labels as given using (benchmark, item_id, criterion)
    """,
    predictions="""
        select benchmark, item_id, criterion, position as turn, judge, kind, method, split,
            label, coalesce(is_yes::integer, value) as verdict, value,
            if(better = 'lower', value, -value) as salience, if(is_covered, -salience, null) as merit,
            label is not null as is_scored, abs(value - label) / coalesce(scale_high - scale_low, 1) as miss,
            if(scale_low is null, is_yes::integer != label, miss > 0.25) as is_wrong
        from rubric_predictions join criteria using (benchmark, criterion)
    """,
    heads="""
        select used.*,
            if(
                (parameters ->> ('/criteria/' || criterion || '/is_jury')) = 'true', 'jury',
                parameters ->> ('/criteria/' || criterion || '/final/chosen')
            ) as chosen,
            (parameters ->> ('/criteria/' || criterion || '/labels'))::integer as labels
        from (select distinct benchmark, criterion, judge, head_id from rubric_predictions where method = 'baer')
            as used
        join heads using (head_id)
    """,
    gates=f"""
        select 'ridge' as challenger, 'rescaled' as holder, (head ->> '$.final.chosen') = 'ridge' as passed,
            printf('%.4f', (head ->> '$.final.gain')::double) as fall_in_error,
            printf('%.4f', (head ->> '$.final.needed_gain')::double) as needed_fall
        from ({_CRITERION_HEAD}) where (head ->> '$.final.gain') is not null
    """,
    head_experts=f"""
        select expert ->> 'judge' as member, expert ->> 'protocol' as protocol,
            regexp_replace(protocol, ':[^:]*$', '') as method, split_part(protocol, ':', -1) as criterion,
            list_contains((head -> 'needs')::integer[], place - 1) as is_needed,
            ((head -> '$.final.ridge.weights')::double[])[place] as weight,
            if(weight < 0, 'inverted', 'followed') as reading
        from (
            select head, unnest(experts::json[]) as expert, generate_subscripts(experts::json[], 1) as place
            from ({_CRITERION_HEAD})
        )
    """,
    explanation="""
        select benchmark, item_id, criterion, question, scale_low, scale_high, predictions.label,
            coalesce(votes, []) as votes, predictions.judge, head_id is not null as is_validated, value, passes,
            head_id, evidence.judge as member, left(protocol, -length(criterion) - 1) as protocol,
            coalesce(scale_low + probability * (scale_high - scale_low), probability) as expert_value,
            case when probability is null then 'failed' end as note, null as reason
        from (
            from rubric_predictions
            where benchmark = $benchmark and item_id = $item_id and criterion = $criterion and method = 'baer'
        ) as predictions
        join (select benchmark, judge, members from conditions) using (benchmark, judge)
        join criteria using (benchmark, criterion)
        left join rubric_labels using (benchmark, item_id, criterion)
        join (from evidence where benchmark = $benchmark and item_id = $item_id) as evidence using (benchmark, item_id)
        where list_contains(members, evidence.judge) and ends_with(protocol, ':' || criterion)
            and (predictions.judge = $judge or $judge is null)
        order by predictions.judge, member, evidence.protocol
    """,
    expert_columns=("member", "protocol", "expert_value", "note"),
    contribution=("expert_value", "what each reply gave it"),
    filters={"annotators disagree": "len(list_distinct([vote.label for vote in votes])) > 1"},
)
