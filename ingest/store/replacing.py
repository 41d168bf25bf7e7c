"""Finds a system's stored responses to the prompts that it has just answered anew."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from judgehouse.ingest.prompts import Asked, by_prompt


def replaced(old: Sequence[Asked], new: Sequence[Asked]) -> Iterator[tuple[list[int], list[int]]]:
    """Yield the places of each system's old and new rows on each prompt that has both.

    The two sets meet as two systems' rows would.
    """
    rows, by_system = [*old, *new], defaultdict(list)
    for place, row in enumerate(rows):
        by_system[row.system].append(place)
    for places in by_system.values():
        if places[0] < len(old) <= places[-1]:
            for own in by_prompt([rows[place]._replace(system=place < len(old)) for place in places]):
                olds = [places[at] for at in own if places[at] < len(old)]
                news = [places[at] - len(old) for at in own if places[at] >= len(old)]
                if olds and news:
                    yield olds, news
