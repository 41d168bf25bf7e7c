"""Hugging Face data sets, named as `hf:owner/name`, `hf:owner/name:config` or either with `@split`."""

import os
from collections.abc import Iterator

from judgehouse.ingest.errors import InputError, unknown
from judgehouse.ingest.readers.options import ReadOptions
from judgehouse.ingest.readers.rows import Row, Source
from judgehouse.ingest.records import Origin

PREFIX = "hf:"


def read(source: Source, options: ReadOptions) -> Iterator[Row]:
    os.environ |= {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_UPDATE_DOWNLOAD_COUNTS": "0"}
    try:
        import datasets
    except ImportError:
        raise InputError(f'{source.name} needs the datasets package. Run `pip install ".[hf]"` in a clone.') from None
    address, _, split = source.name.removeprefix(PREFIX).partition("@")
    name, _, config = address.partition(":")
    try:
        splits = datasets.load_dataset(name, config or None)
    # The hub, the network and each kind of file raise errors of their own.
    except Exception as error:
        raise InputError(f"{source.name} cannot be loaded: {str(error).strip().splitlines()[0]}") from None
    split = options.split or split or (next(iter(splits)) if len(splits) == 1 else "")
    if not split:
        raise InputError(f"{source.name} has the splits {', '.join(splits)}. Choose one with --split NAME.")
    if split not in splits:
        raise InputError(f"{source.name}: {unknown('split', split, splits)}")
    classes = {n: f.names for n, f in splits[split].features.items() if isinstance(f, datasets.ClassLabel)}
    for number, row in enumerate(splits[split], start=1):
        named = {n: names[row[n]] if row[n] is not None and row[n] >= 0 else None for n, names in classes.items()}
        yield Row(Origin(source.name, number), row | named)
