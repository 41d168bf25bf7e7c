"""Files that each hold one system's responses, whatever their rows say of who wrote them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.readers import ReadOptions, read_items
from judgehouse.ingest.records import BadRow, Item, Label, Output, PassedOver


def read_systems(
    files: Mapping[str, str], reading: ReadOptions, root: Path
) -> Iterator[Item | Output | BadRow | PassedOver]:
    """`files` has each system's file. Two such files often number their rows alike, so an id gets the system's name."""
    for system, file in files.items():
        for record in read_items([file], replace(reading, system=system), root):
            if isinstance(record, Label) or (isinstance(record, Item) and record.kind.is_swappable):
                raise InputError(
                    f"{file} holds {'labels' if isinstance(record, Label) else record.kind}, and not one system's "
                    "responses, which need the columns prompt and response. `judgehouse add` takes such a file."
                )
            if isinstance(record, Output):
                yield replace(record, response=record.response._replace(system=system))
            elif isinstance(record, Item):
                responses = (record.responses[0]._replace(system=system),)
                yield replace(record, responses=responses, id=record.id and f"{system}/{record.id}")
            else:
                yield record
