"""What is stale: the store against the benchmarks' files, and the warehouse against the store and the settings.

To open the store would block its writer. So the writer keeps a summary of it in status.json, and readers take no lock.
"""

import glob
import json
from collections.abc import Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from judgehouse.ingest.errors import JudgehouseError
from judgehouse.ingest.ids import content_id
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.files import read_side_file, write_side_file
from judgehouse.ingest.store.journal import Journal

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

SUMMARY_FILE = "status.json"
WRITER_FILE = "writer.txt"


class Summary(NamedTuple):
    """The contents of status.json. A run's message or a file's name could be a text that is erased, and is left out."""

    is_unbuilt: bool = False
    listings: Sequence[tuple[str, list[str], str]] = ()
    """Each benchmark with `files`, those names, and their `listing_hash` from just before they were last read."""
    cut_short: Sequence[dict[str, Any]] = ()
    """The runs that failed or were interrupted since the last build began, in the columns of the published `runs`."""
    given_files: Sequence[str] = ()
    """The `path_id` of each file that a command has taken rows from."""
    settings_files: Sequence[tuple[str, str | None]] = ()
    """Those of the project, when the warehouse last agreed with them."""

    @classmethod
    def read(cls, store: Path) -> Self | None:
        """Return None if the file is missing or damaged."""
        return read_side_file(store / SUMMARY_FILE, cls._parse)

    @classmethod
    def _parse(cls, saved: Any) -> Self:
        listings = [(name, list(map(str, files)), listing) for name, files, listing in saved["listings"]]
        settings = [(str(name), digest) for name, digest in saved.get("settings_files", ())]
        cut_short = list(map(dict, saved["cut_short"]))
        return cls(saved["is_unbuilt"], listings, cut_short, list(saved["given_files"]), settings)

    def save(self, store: Path) -> None:
        if self != self.read(store):
            write_side_file(store / SUMMARY_FILE, self._asdict())


@dataclass(frozen=True)
class Status:
    """Each property looks at only the files that it needs."""

    project: ProjectDir
    summary: Summary
    is_damaged: bool

    @property
    def is_unbuilt(self) -> bool:
        """Whether the store has changed since the last build."""
        return self.summary.is_unbuilt

    @property
    def cut_short(self) -> Sequence[dict[str, Any]]:
        """The warehouse learns how these runs ended only at the next build."""
        return self.summary.cut_short

    @property
    def changed_files(self) -> list[str]:
        """The benchmarks whose files were written since a run read them."""
        listings = self.summary.listings
        return [name for name, files, listing in listings if listing_hash(self.project, files) != listing]

    @property
    def changed_settings(self) -> list[str]:
        """judgehouse.toml, the guidelines and the like, if they were edited since the last build."""
        return [name for name, digest in self.summary.settings_files if self.project.digest(name) != digest]

    @property
    def has_new_labels(self) -> bool:
        """Whether labels from the browser wait in the journal."""
        # A reader may have no right to write here, which SQLite needs.
        with suppress(JudgehouseError, OSError), closing(Journal(self.project.store)) as journal:
            return any(not vote["is_second_look"] for vote in journal.rows("votes"))
        return False

    @property
    def writer(self) -> str | None:
        """The command that holds the store, or that was killed while it did."""
        with suppress(FileNotFoundError):
            return (self.project.store / WRITER_FILE).read_text(encoding="utf-8")
        return None

    @property
    def warnings(self) -> list[str]:
        """A sentence for each way in which the published results are behind."""
        changes = [(f"store/{SUMMARY_FILE} is damaged", "run")] if self.is_damaged else []
        changes += [(f"{name} has changed since the last run", "run") for name in self.changed_settings[:1]]
        changes += [(f"The files of {name} were written after the last run", "run") for name in self.changed_files]
        if self.is_unbuilt:
            changes.append(("The store has changed since the last build", "run"))
        if self.has_new_labels:
            changes.append(("There are new labels from the browser", "build"))
        return [f"{what}, so these results may be out of date. Run `judgehouse {step}`." for what, step in changes]


def status(project: ProjectDir) -> Status:
    """Say what is stale. It takes no lock, opens no DuckDB file and parses no settings."""
    summary = Summary.read(project.store)
    return Status(project, summary or Summary(), summary is None and (project.store / SUMMARY_FILE).exists())


def published_revision(warehouse: "DuckDBPyConnection", benchmark: str) -> int | None:
    """Return the revision of a benchmark that the warehouse was built from."""
    return warehouse.execute("select revisions[?] from build", [benchmark]).fetchall()[0][0]


def listing_hash(project: ProjectDir, names: Sequence[str]) -> str:
    """Hash the paths, sizes and times of the files that these names cover."""
    matches = [str(Path(name).expanduser()) for name in names]
    matches += [match for name in matches for match in glob.glob(name, root_dir=project.root, recursive=True)]  # noqa: PTH207
    files = [file for path in map(project.root.joinpath, matches) for file in (path, *path.rglob("[!.~]*"))]
    stats = {file: file.stat() for file in files if file.is_file() and not file.is_relative_to(project.store)}
    root = str(project.root)
    listing = {str(file).removeprefix(root): [stat.st_size, stat.st_mtime_ns] for file, stat in stats.items()}
    return content_id("listing", json.dumps(listing, sort_keys=True))
