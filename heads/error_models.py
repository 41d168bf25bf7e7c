"""What labels show of a judge's values on one criterion, and what a system's mean value then says of its true mean.

Values and labels run from 0 to 1. docs/gates.md gives the reason for each allowance.
"""

from dataclasses import dataclass, replace
from math import hypot, sqrt
from typing import Literal, NamedTuple

import numpy as np

from judgehouse.heads.evidence import Floats, Integers, Mask
from judgehouse.heads.statistics import Mean, mean_by_prompt, t_quantile
from judgehouse.heads.statistics.correction import FEWEST_PROMPTS, correct
from judgehouse.heads.statistics.reliability import Reliability

Adjustment = Literal["none", "errors", "labels", "checks"]

MARKS = np.linspace(0, 1, 21)

_NOTHING = 1e-9
_WIDER = 2
"""A system's labels may vary so many times as much as the labelled responses' do."""
_FINE_MARKS = np.linspace(0, 1, 2001)
_FEWEST_SYSTEMS = 3


class Estimate(NamedTuple):
    mean: float
    ci_low: float
    ci_high: float
    n: int
    """The responses that it rests on: those with a value, or those with a random label."""


@dataclass(frozen=True)
class Relation:
    """The mean value to expect of a system at each true mean. A `reach` is an interval's half-width.

    It is plain data, which a head carries through JSON.
    """

    prompts: int
    intercept: float
    """The mean value where the label is 0. For pass or fail, it is what failing responses are given."""
    slope: float
    slope_reach: float
    least_value: float
    most_value: float
    expected: list[list[float]]
    """For true means in even steps from 0 to 1: the least to expect and its reach down, the most and its reach up."""
    system_reach: float = 0.0
    """How far the judge misjudged whole systems among the labelled ones, beyond chance."""
    length_bias: float = 0.0
    """What a unit of log length adds to the value, at the same label."""
    length_reach: float = 0.0
    usual_length: list[float] | None = None
    """The labelled responses' log length where the label is 0 and where it is 1, and its spread about that."""
    calibration: tuple[float, ...] = (0.0, 1.0, 0.0, 0.0, 0.0, 0.0)
    """The label as a line in the value: its intercept and slope, and then their covariances."""
    of_grades: "Relation | None" = None
    """The same for the judge's own verdicts or grades, which rates count. A head from an earlier release has none."""
    labels: tuple[int, int] = (0, 0)
    """How many labels were 0, and how many 1."""
    of_ties_as_yes: "Relation | None" = None
    """As `of_grades`, with a verdict at the cut counted as Yes. A tie never passes, so lower is better needs this."""

    @property
    def is_fit(self) -> bool:
        return self.slope > self.slope_reach

    def mirrored(self) -> "Relation":
        """Return what `measure` would find if each value and label were 1 less itself."""
        intercept, slope, *covariances = self.calibration
        turn = np.array([[-1, -1], [0, 1]])
        variance = turn @ np.reshape(covariances, (2, 2)) @ turn.T
        usual = self.usual_length
        return replace(
            self,
            intercept=1 - self.intercept - self.slope,
            least_value=1 - self.most_value,
            most_value=1 - self.least_value,
            expected=[[1 - most, up, 1 - least, down] for least, down, most, up in reversed(self.expected)],
            length_bias=-self.length_bias,
            usual_length=usual and [usual[1], usual[0], usual[2]],
            calibration=(1 - intercept - slope, slope, *variance.ravel().tolist()),
            of_grades=self.of_grades and (self.of_ties_as_yes or self.of_grades).mirrored(),
            of_ties_as_yes=self.of_ties_as_yes and self.of_grades and self.of_grades.mirrored(),
            labels=(self.labels[1], self.labels[0]),
        )

    def band(self, mark: float) -> tuple[float, ...]:
        """Return the row of `expected` for this true mean."""
        return tuple(float(np.interp(mark, MARKS, column)) for column in np.transpose(self.expected))

    def label_at(self, value: float) -> tuple[float, float]:
        """Return the mean label of labelled responses with this value, and its reach."""
        at = np.array([1, value])
        variance = at @ np.reshape(self.calibration[2:], (2, 2)) @ at
        return float(at @ self.calibration[:2]), t_quantile(self.prompts) * float(np.sqrt(max(variance, 0)))

    def extra_length(self, lengths: Floats, mark: float | Floats) -> Floats:
        """Return by how much their mean log length exceeds that of labelled responses at this mark."""
        if self.usual_length is None:
            return np.zeros_like(mark)
        return np.asarray(np.log1p(lengths).mean() - np.interp(mark, [0, 1], self.usual_length[:2]))

    def with_failures(self, values: Floats, has_failed: Mask) -> Floats:
        """A failed call is truly worth 0, so it gets the value that this judge gives such responses."""
        return np.where(has_failed & ~np.isnan(values), np.clip(self.intercept, 0, 1), values)

    def true_mean(self, values: Floats, prompts: Integers, lengths: Floats | None = None) -> Estimate:
        """The interval holds the true means that could have given these values. None of them may be missing.

        Where labels and values disagree, either may be at fault. If it is the judge, its values understate how far a
        system is from the labelled mean; if it is the labels, they do not. The interval covers both. With `lengths`,
        its low end also allows for what the judge's liking for them could add.
        """
        mean, low, high = bounded_mean(values, prompts, self.least_value, self.most_value)
        least, down, most, up = (np.interp(_FINE_MARKS, MARKS, column) for column in np.transpose(self.expected))
        half_width = np.hypot(hypot(mean - low, self.system_reach), up)
        is_above = mean - half_width > most
        is_below = mean + np.hypot(hypot(high - mean, self.system_reach), down) < least
        plain, plain_half_width = self.label_at(mean)
        gain = self.calibration[1]
        plain_low, plain_high = (
            plain - hypot(gain * (mean - low), plain_half_width),
            plain + hypot(gain * (high - mean), plain_half_width),
        )
        if lengths is not None:
            extra = self.extra_length(lengths, _FINE_MARKS)
            is_above &= mean - np.hypot(half_width, extra * self.length_reach) > most + extra * self.length_bias
            plain_low -= gain * max(float(self.extra_length(lengths, plain)) * self.length_bias, 0)
        # Values beyond all that was labelled say no more than so many labels would, if all were at that end.
        most_sure = Mean(1.0, 0.0, len(set(prompts.tolist()))).share_interval[0]
        low = max(min(float(_FINE_MARKS[is_above].max(initial=0)), plain_low, most_sure), 0.0)
        high = min(max(float(_FINE_MARKS[is_below].min(initial=1)), plain_high, 1 - most_sure), 1.0)
        return Estimate(float(np.clip(self.corrected(mean), low, high)), low, high, len(values))

    def corrected(self, mean: float) -> float:
        """For a pass rate, this is (rate - false passes) / (true passes - false passes)."""
        return float(np.clip((mean - self.intercept) / self.slope, 0, 1))


def measure(
    values: Floats,
    labels: Floats,
    prompts: Integers,
    lengths: Floats | None = None,
    systems: Integers | None = None,
    grades: Floats | None = None,
) -> Relation | None:
    """The values must be out of sample. None means that the labels are too few, or all alike.

    Give each response's length in characters and its system, or a gate can allow for neither.
    """
    of_grades = None if grades is None else measure(grades, labels, prompts, lengths, systems)
    known = ~np.isnan(values + labels)
    values, labels, prompts = values[known], labels[known], prompts[known]
    count = len(set(prompts.tolist()))
    if count < FEWEST_PROMPTS or np.ptp(labels) == 0:
        return None
    band = (band_of_passes if np.isin(labels, (0, 1)).all() else band_of_scores)(values, labels, prompts)
    apart = 0.0 if systems is None else _system_reach(band, values, labels, systems[known])
    bias, half_width, usual = 0.0, 0.0, None
    if lengths is not None:
        logs = np.log1p(lengths[known])
        rise, start = np.polyfit(labels, logs, 1).tolist()
        extra = logs - start - rise * labels
        weights, variance = regress(np.column_stack([np.ones(len(labels)), labels, extra]), values, prompts)
        bias, half_width = float(weights[2]), t_quantile(count) * float(np.sqrt(variance[2, 2]))
        usual = [start, start + rise, float(extra.std())]
    span = float(values.min()), float(values.max())
    table = band.expected.round(6).tolist()
    calibration = tuple(np.append(*regress(np.vander(values, 2, increasing=True), labels, prompts)).tolist())
    ends = int((labels == 0).sum()), int((labels == 1).sum())
    return Relation(count, *band[:3], *span, table, apart, bias, half_width, usual, calibration, of_grades, ends)


class Band(NamedTuple):
    """The mean value to expect of a system at each true mean, with a 95% band about it."""

    intercept: float
    slope: float
    slope_reach: float
    expected: Floats
    """For each of `MARKS`: the least to expect and its reach down, the most and its reach up."""


def bounded_mean(values: Floats, prompts: Integers, least: float, most: float) -> tuple[float, float, float]:
    """Return the mean and its score interval, for a judge whose values keep within these bounds."""
    least, most = min(least, float(values.min())), max(most, float(values.max()))
    span = max(most - least, _NOTHING)
    mean = mean_by_prompt((values - least) / span, prompts)
    low, high = mean.share_interval
    return least + span * mean.value, least + span * low, least + span * high


def band_of_passes(values: Floats, labels: Floats, prompts: Integers) -> Band:
    """A system is a mix of failing and passing responses. Each kind has its own score interval, as fails may be few.

    The two are joined as in Zou and Donner, Statistics in Medicine 27 (2008).
    """
    kinds, index = [labels == 0, labels == 1], np.unique(prompts, return_inverse=True)[1]
    means, lows, highs = np.transpose([bounded_mean(values[k], prompts[k], values.min(), values.max()) for k in kinds])
    fails, passes = (np.bincount(index, kind * (values - mean)) for kind, mean in zip(kinds, means, strict=True))
    alike = max(float(fails @ passes), 0) / max(float(np.linalg.norm(fails) * np.linalg.norm(passes)), _NOTHING)

    def half_width(own: Floats) -> Floats:
        of_fails, of_passes = (1 - MARKS) * own[0], MARKS * own[1]
        return np.asarray(np.sqrt(of_fails**2 + of_passes**2 + 2 * alike * of_fails * of_passes))

    line = np.interp(MARKS, [0, 1], means)
    slope_reach = max(hypot(highs[0] - means[0], means[1] - lows[1]), _NOTHING)
    expected = np.column_stack([line, half_width(means - lows), line, half_width(highs - means)])
    return Band(float(means[0]), float(means[1] - means[0]), slope_reach, expected)


def band_of_scores(values: Floats, labels: Floats, prompts: Integers) -> Band:
    """Where the value bends with the label, a system's mean value depends on how its labels spread, which is not known.

    So the band covers a line, and a parabola both for labels that are all alike and for ones that vary widely.
    """
    quantile, powers = t_quantile(len(set(prompts.tolist()))), np.vander(labels, 3, increasing=True)
    at_marks = np.vander(MARKS, 3, increasing=True)
    line, line_variance = regress(powers[:, :2], values, prompts)
    fits = [(at_marks[:, :2], line, line_variance)]
    if len(set(labels.tolist())) > 2:
        curve = regress(powers, values, prompts)
        widest = np.minimum(MARKS * (1 - MARKS), _WIDER * labels.var())
        fits += [(at_marks, *curve), (at_marks + np.outer(widest, [0, 0, 1]), *curve)]
    means = np.array([at @ weights for at, weights, _ in fits])
    half_widths = quantile * np.sqrt([((at @ variance) * at).sum(axis=1) for at, _, variance in fits])
    least, most = means.min(axis=0), means.max(axis=0)
    expected = [least, least - (means - half_widths).min(axis=0), most, (means + half_widths).max(axis=0) - most]
    slope_reach = max(quantile * float(np.sqrt(line_variance[1, 1])), _NOTHING)
    return Band(float(line[0]), float(line[1]), slope_reach, np.column_stack(expected))


def regress(design: Floats, values: Floats, prompts: Integers) -> tuple[Floats, Floats]:
    """Return the least-squares weights, and their covariance when prompts are resampled.

    A row that alone decides a weight has no residual, so each is taken as if its row had been left out of the fit.
    """
    index = np.unique(prompts, return_inverse=True)[1]
    inverse = np.linalg.inv(design.T @ design + 1e-6 * np.eye(design.shape[1]))
    weights, leverage = inverse @ design.T @ values, ((design @ inverse) * design).sum(axis=1)
    residuals = (values - design @ weights) / np.maximum(1 - leverage, 0.05)
    pulls = np.column_stack([np.bincount(index, column * residuals) for column in design.T])
    # A judge that has not erred yet may do so, as if one more response had gone wrong by half its range.
    return weights, inverse @ pulls.T @ pulls @ inverse + np.ptp(values) ** 2 / 4 / (index.max() + 1) * inverse


def _system_reach(band: Band, values: Floats, labels: Floats, systems: Integers) -> float:
    """The spread of the systems' mean residuals, less what chance gives: a one-way analysis of variance."""
    index = np.unique(systems, return_inverse=True)[1]
    sizes, residuals = np.bincount(index), values - band.intercept - band.slope * labels
    if not _FEWEST_SYSTEMS <= len(sizes) < len(values):
        return 0.0
    means = np.bincount(index, residuals) / sizes
    within = ((residuals - means[index]) ** 2).sum() / (len(values) - len(sizes))
    between = sizes @ means**2 / (len(sizes) - 1)
    usual_size = (len(values) - sizes @ sizes / len(values)) / (len(sizes) - 1)
    return t_quantile(len(sizes)) * float(np.sqrt(max(between - within, 0) / usual_size))


def by_labels(values: Floats, random_labels: Floats, prompts: Integers) -> Estimate | None:
    """Correct the mean as a win rate is, but with a score bound: by Student's t, 41 passes would clear 95%."""
    if not (found := correct(values, random_labels, prompts)):
        return None
    known = ~np.isnan(random_labels)
    alone = mean_by_prompt(random_labels[known], prompts[known])
    half_width = max(found.win_rate - found.ci_low, found.ci_high - found.win_rate)
    error = half_width / t_quantile(found.labelled)
    # The judge's values make the labels count for more, as far as they shrink the error.
    gain = (alone.error**2 + 1 / found.labelled**2) / error**2 if found.reliance else 1.0
    mean = found.win_rate if found.reliance else alone.value
    low, high = Mean(mean, error, found.labelled, (alone.trials or found.labelled) * gain).share_interval
    return Estimate(mean, low, high, int(known.sum()))


class Said(NamedTuple):
    """A row for each of one system's responses, from 0 to 1. NaN where the judge gave nothing."""

    grade: Floats
    """The judge's own verdict or grade, which a rate counts."""
    value: Floats
    """Its probability, or a head's fitted value, which only narrows an interval."""
    prompt: Integers
    has_failed: Mask

    def take(self, rows: Mask | Integers) -> "Said":
        return Said(self.grade[rows], self.value[rows], self.prompt[rows], self.has_failed[rows])


def with_errors(said: Said, relation: Relation, lengths: Floats | None = None) -> Estimate:
    """Correct the judge's own rate by its measured errors. No response may lack a verdict."""
    found = relation.true_mean(relation.with_failures(said.value, said.has_failed), said.prompt, lengths)
    if not (own := relation.of_grades) or not own.is_fit:
        return found
    mean = own.corrected(float(own.with_failures(said.grade, said.has_failed).mean()))
    return Estimate(mean, min(found.ci_low, mean), max(found.ci_high, mean), found.n)


def system_means(
    said: Said, relation: Relation | None = None, random_labels: Floats | None = None
) -> dict[Adjustment, Estimate]:
    """Return one system's mean under each adjustment that can be made.

    `random_labels` is NaN wherever the response is not in a random sample. 'errors' needs a fit relation, and
    'labels' labels on 10 prompts.
    """
    found, known = dict[Adjustment, Estimate](), said.take(~np.isnan(said.grade))
    if len(known.grade):
        mean = mean_by_prompt(known.grade, known.prompt)
        found["none"] = Estimate(mean.value, *mean.share_interval, len(known.grade))
        if relation and relation.is_fit:
            found["errors"] = with_errors(known, relation)
    if random_labels is not None and (corrected := by_labels(said.value, random_labels, said.prompt)):
        found["labels"] = corrected
    return found


@dataclass(frozen=True)
class _OfValues(Reliability):
    """Each response is graded alone, so `curve` is a line: what the label and the log length ratio add to a share."""

    unit: float | None = None
    """What a lead of 1 in value comes to in grades."""

    def in_verdicts(self, probability: Floats) -> Floats | None:
        return None if self.unit is None else np.where(probability == 0, 0, 0.5 + self.unit * (probability - 0.5))

    def expected(self, win_rate: float, length_leads: Floats) -> tuple[float, float]:
        lead, extra = win_rate - 0.5, float(2 * np.arctanh(np.clip(length_leads, -0.999, 0.999)).mean())
        share = 0.5 + self.curve[0] * lead + self.curve[1] * extra
        return share, hypot(self.slope_reach * lead, self.length_reach * extra / 4)


def as_reliability(relation: Relation) -> Reliability:
    """Let `compare` read a criterion: a prompt's share of the win is a half, plus half of the difference in grade.

    It is in the units of the judge's own grades, and as sure as its values allow. A length lead is about half of the
    difference in log length.
    """
    own = relation.of_grades
    unit = own.slope / relation.slope if own and own.is_fit and relation.is_fit else None
    spread = float(np.tanh(relation.usual_length[2] / sqrt(2))) if relation.usual_length else None
    measured = relation.slope, relation.slope_reach, 2 * relation.length_bias, 2 * relation.length_reach
    slope, slope_reach, bias, bias_reach = ((unit or 1) * figure for figure in measured)
    return _OfValues(relation.prompts, slope, slope_reach, bias, bias_reach, spread, (slope, bias / 4), unit)
