"""A response whose call failed gets no verdict and no label, and still counts as the worst outcome."""

from math import ceil

import numpy as np

from judgehouse.heads.evidence import Floats, Integers, Mask


def counted_failures(is_known: Mask, has_failed: Mask, prompts: Integers) -> Mask:
    """Return the failures that join a sample of the other rows, so that they are the same share of it as of all.

    Those on the sample's own prompts come first.
    """
    if has_failed.all() or not has_failed.any():
        return has_failed
    rows, is_sampled = np.flatnonzero(has_failed), is_known & ~has_failed
    count = ceil(len(rows) * is_sampled.sum() / (~has_failed).sum())
    counted = np.zeros_like(has_failed)
    counted[rows[np.argsort(~np.isin(prompts[rows], prompts[is_sampled]), kind="stable")[:count]]] = True
    return counted


def with_failures(shares: Floats, has_failed: Mask, prompts: Integers) -> Floats:
    """`shares` is NaN outside a sample. The failures that join it get 0, and the others NaN. Alone they make none."""
    counted = counted_failures(~np.isnan(shares), has_failed, prompts) & (not has_failed.all())
    return np.where(counted, 0, np.where(has_failed, np.nan, shares))


def as_usual(values: Floats, has_failed: Mask) -> Floats:
    """Give failures the others' mean length or style, as an error message says nothing of a system's."""
    if has_failed.all() or not has_failed.any():
        return values
    values = values.astype(float)
    values[has_failed] = np.nanmean(values[~has_failed], axis=0)
    return values
