"""The sample project. Its texts are our own, each written to be right or wrong, so its labels are true by
construction; the grades in `responses.jsonl` are model-labelled. Its three systems are styles of writing,
and no real models."""

import gzip
from pathlib import Path

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.settings import SETTINGS_FILE
from judgehouse.ingest.store.files import RAW, make_store

FOLDER = Path(__file__).parent
RECORDING = FOLDER / "recorded.duckdb.gz"
"""A raw store, as `recorded.toml` left it after a real run."""


def unpack(folder: Path, is_recorded: bool) -> None:
    """Make the project, or leave it as it is if an earlier demo made it."""
    settings = (FOLDER / ("recorded.toml" if is_recorded else "live.toml")).read_bytes()
    if (folder / SETTINGS_FILE).exists():
        if (folder / SETTINGS_FILE).read_bytes().splitlines()[:1] != settings.splitlines()[:1]:
            raise InputError(f"{folder} holds another project. Name a new folder for the demo.")
        return
    if folder.exists() and any(folder.iterdir()):
        raise InputError(f"{folder} is not empty. Name a new folder for the demo.")
    folder.mkdir(parents=True, exist_ok=True)
    make_store(folder / "store")
    for name in ("pairs.jsonl", "answers.jsonl", "responses.jsonl") if is_recorded else ("pairs.jsonl",):
        (folder / name).write_bytes((FOLDER / name).read_bytes())
    if is_recorded:
        (raw := folder / "store" / RAW).touch(0o600)
        raw.write_bytes(gzip.decompress(RECORDING.read_bytes()))
    (folder / SETTINGS_FILE).write_bytes(settings)
