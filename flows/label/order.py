"""What sheets and queues share: the random order of items, and that of each pair's sides."""

from collections.abc import Mapping
from typing import Any

from judgehouse.ingest.ids import content_id
from judgehouse.ingest.kinds import Kind

# A failed call needs no label, and nor does a response that has left its file.
OF_SYSTEMS = """
    benchmark = $benchmark and not has_failed and not is_old and (len($systems) = 0
        or list_has_all($systems, list_filter([name_a, name_b, system], lambda s: s is not null)))
"""

# One seeded order of all items, a prompt at a time. A sample is the start of it, labelled items included,
# so that labels chosen in other ways do not leave a hole in it. Systems' answers to a prompt are drawn together,
# as `compare` needs them all. The hashes say what the items were drawn from.
PLACES = f"""
    select item_id, pairing_hash, if(len($systems) = 0, benchmark_hash, null) as benchmark_hash,
        row_number() over (order by if(system is null, turn, 1), lot, turn) as place
    from (
        select *, row_number() over (partition by prompt_id order by md5($seed || item_id)) as turn,
            md5($seed || ':draw:' || prompt_id) as lot
        from items where {OF_SYSTEMS}
    )
"""


def is_turned(kind: Kind, item_id: str, *seeds: object) -> bool:
    """Whether to show an item's b as a. Against a baseline, the candidate would else always come first."""
    return kind.is_swappable and int(content_id("sides", item_id, seeds)[-1], 16) % 2 == 1


def blind(kind: Kind, item: Mapping[str, Any], turned: bool) -> dict[str, Any]:
    """Return the texts of a row of `items` and nothing else, with the sides swapped if it is turned."""
    sides = [(response, context) for response, (_, context) in kind.responses.items()]
    swaps = dict(zip(sum(sides, ()), sum(reversed(sides), ()), strict=True)) if turned else {}
    return {name: item[swaps.get(name) or name] for name in kind.texts}
