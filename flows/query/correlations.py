"""Sets each judge's ranking of systems beside an outside one."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import asdict
from typing import Any

from judgehouse.heads.rankings import correlate
from judgehouse.ingest.errors import InputError
from judgehouse.ingest.readers import ReadOptions, read_ratings, sources_of

_KEY = ("benchmark", "criterion", "judge", "kind", "method", "adjustment")


def correlations(standings: Iterable[Mapping[str, Any]], data: Any, reading: ReadOptions) -> list[dict[str, Any]]:
    """`standings` are rows of `system_ranking`, whose ratings or else win rates count, or of `rubric_systems`."""
    outside = read_ratings(sources_of(data), reading)
    rankings: dict[tuple[tuple[str, str], ...], list[Mapping[str, Any]]] = defaultdict(list)
    for row in standings:
        rankings[tuple((name, row[name]) for name in _KEY if name in row)].append(row)
    ours = {row["system"] for rows in rankings.values() for row in rows}
    if len(ours & outside.keys()) < 3:
        raise InputError(
            f"--against must rate at least three of these systems, spelled alike: {', '.join(sorted(ours))}."
        )
    found = []
    for key, rows in rankings.items():
        is_rated = all(row.get("rating_group") == 1 for row in rows)
        measure = "mean" if "mean" in rows[0] else "rating" if is_rated else "win_rate"
        correlation = correlate({row["system"]: row[measure] for row in rows}, outside)
        found.append(dict(key) | asdict(correlation))
    return found
