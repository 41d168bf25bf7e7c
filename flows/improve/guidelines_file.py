"""Adds a draft's lines to a benchmark's guidelines, and takes them out again. What the user wrote stays."""

from collections.abc import Sequence
from pathlib import Path

import tomlkit

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.markup import with_thoughts
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.settings.editing import edited_settings
from judgehouse.ingest.settings.loading import read_text
from judgehouse.ingest.writing import replacing


class GuidelinesFile:
    """It need not exist yet. Raises InputError if the benchmark borrows its guidelines."""

    def __init__(self, project: ProjectDir, benchmark: str) -> None:
        self._project, self._benchmark, self._entry = project, benchmark, project.settings.benchmark(benchmark)
        if self._entry.heads:
            raise InputError(
                f"{benchmark} borrows its head from {self._entry.heads[0]}, and must keep the guidelines that the head "
                "was fitted under. Align the benchmark that has the labels."
            )
        self._usual_name = f"{benchmark}.guidelines.md"
        self.name = self._entry.guidelines or self._usual_name
        self.text = read_text(self._path, f"benchmarks.{benchmark}.guidelines") if self._entry.guidelines else ""
        if not self._entry.guidelines and self._path.exists():
            raise InputError(
                f'{self.name} exists, but {benchmark} does not use it. Set guidelines = "{self.name}" under '
                f"[benchmarks.{benchmark}], or rename the file."
            )

    @property
    def lines(self) -> list[str]:
        return [line.strip() for line in self.text.splitlines()]

    @property
    def sharers(self) -> list[str]:
        """The other benchmarks that use this file."""
        root, benchmarks = self._project.root, self._project.settings.benchmarks
        files = {name: (root / entry.guidelines).resolve() for name, entry in benchmarks.items() if entry.guidelines}
        return [name for name, file in files.items() if file == self._path and name != self._benchmark]

    def as_judges_see(self, added: Sequence[str]) -> str:
        text = joined(self.text, added).strip()
        return with_thoughts(text) if self._entry.show_thoughts else text

    def add(self, lines: Sequence[str]) -> None:
        self._write(joined(self.text, lines))
        if not self._entry.guidelines:
            with edited_settings(self._project.root) as settings:
                benchmarks = settings.setdefault("benchmarks", tomlkit.table(is_super_table=True))
                benchmarks.setdefault(self._benchmark, tomlkit.table())["guidelines"] = self.name

    def remove(self, lines: Sequence[str]) -> None:
        """An empty file would not bring back the judgments that were made with none, so it leaves the settings."""
        kept = self.text.splitlines()
        for line in lines:
            if places := [at for at, own in enumerate(kept) if own.strip() == line]:
                del kept[places[-1]]
        text = "\n".join(kept).rstrip()
        if text or self.name != self._usual_name or self.sharers:
            self._write(f"{text}\n" if text else "")
            return
        with edited_settings(self._project.root) as settings:
            del settings["benchmarks"][self._benchmark]["guidelines"]
        self._path.unlink()

    @property
    def _path(self) -> Path:
        return (self._project.root / self.name).resolve()

    def _write(self, text: str) -> None:
        newline = "\r\n" if self._path.exists() and b"\r\n" in self._path.read_bytes() else "\n"
        with replacing(self._path) as partial:
            partial.write_text(text, encoding="utf-8", newline=newline)


def joined(text: str, lines: Sequence[str]) -> str:
    return "\n\n".join(filter(None, (text.rstrip(), "\n".join(lines)))) + "\n"
