"""A project: a folder with judgehouse.toml, and all of its state in store/ beside that."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from judgehouse.ingest.errors import EngineError, InputError
from judgehouse.ingest.ids import file_digest
from judgehouse.ingest.markup import with_thoughts
from judgehouse.ingest.settings import SETTINGS_FILE
from judgehouse.ingest.store.files import RAW, make_store

if TYPE_CHECKING:
    from judgehouse.ingest.engines.base import Form
    from judgehouse.ingest.protocols import Protocol
    from judgehouse.ingest.protocols.scoring import Scoring
    from judgehouse.ingest.settings.criteria import Criterion
    from judgehouse.ingest.settings.schema import Settings

KEPT_FOLDER = ".judgehouse"
"""Where a command that is given only files and a model keeps its project."""


@dataclass(frozen=True)
class ProjectDir:
    """Reads its settings on first use: commands that only query the warehouse start without pydantic."""

    root: Path

    @classmethod
    def find(cls, folder: Path | None = None) -> Self:
        """Return the project in `folder`; else the nearest at or above the working directory, or one kept there."""
        for root in [folder] if folder else [Path.cwd(), *Path.cwd().parents, Path(KEPT_FOLDER)]:
            if (root / SETTINGS_FILE).is_file():
                return cls(root.resolve())
        place = f"in {folder}" if folder else "here or in any folder above"
        raise InputError(f"No {SETTINGS_FILE} {place}. Run `judgehouse init`, or pass --project DIR.")

    @classmethod
    def start(cls, folder: Path) -> Self:
        if (settings := folder / SETTINGS_FILE).exists():
            raise InputError(f"{settings} is there already, and was left as it is.")
        store = cls(folder).store
        if store.exists() and not (store / RAW).exists() and any(entry.name[0] != "." for entry in store.iterdir()):
            raise InputError(f"{store} has other files, and a project keeps its store there. Name another folder.")
        folder.mkdir(parents=True, exist_ok=True)
        make_store(store)
        settings.write_bytes((Path(__file__).parent / "settings" / "template.toml").read_bytes())
        return cls(folder.resolve())

    @property
    def store(self) -> Path:
        return self.root / "store"

    @property
    def warehouse(self) -> Path:
        return self.store / "warehouse.duckdb"

    @cached_property
    def settings(self) -> "Settings":
        from judgehouse.ingest.settings.loading import load_settings
        from judgehouse.ingest.store.namesakes import tell_apart

        settings = load_settings(self.root / SETTINGS_FILE)
        tell_apart(settings, self.root)
        return settings

    @cached_property
    def protocols(self) -> dict[str, "Protocol"]:
        """The built-in protocols and the project's own, by name."""
        from judgehouse.ingest.protocols import load_protocols

        return load_protocols(self.settings, self.root)

    def protocols_of(self, benchmark: str, judge: str) -> "Mapping[str, Protocol | Scoring]":
        """Return what a judge can be asked on a benchmark."""
        return self.protocols_for(self.form_of(judge), self.criteria(benchmark))

    def protocols_for(self, form: "Form", criteria: "Mapping[str, Criterion]") -> "Mapping[str, Protocol | Scoring]":
        """Return the protocols by the names that judgments have: with criteria, one for each."""
        from judgehouse.ingest.protocols.criteria import for_criteria
        from judgehouse.ingest.protocols.scoring import scoring_protocols

        if form != "chat":
            return scoring_protocols(form, criteria)
        return for_criteria(self.protocols, criteria) if criteria else self.protocols

    def form_of(self, judge: str) -> "Form":
        """A judge whose model cannot be found counts as a chat model. Whoever asks it says what is wrong."""
        from judgehouse.ingest.engines import form_of

        if judge not in self._forms:
            settings, self._forms[judge] = self.settings.judges.get(judge), "chat"
            with suppress(EngineError):
                self._forms[judge] = form_of(settings, self.root) if settings and settings.is_live else "chat"
        return self._forms[judge]

    def takes(self, judge: str, protocol: str) -> bool:
        """Whether a judge's `protocols` allow this one. They are about chat alone."""
        return self.settings.judges[judge].takes(protocol) or self.form_of(judge) != "chat"

    @cached_property
    def _forms(self) -> dict[str, "Form"]:
        return {}

    def criteria(self, benchmark: str) -> dict[str, "Criterion"]:
        """Return what a rubric benchmark asks of a response. One that borrows a head borrows these too.

        Its own take their place, unless they are all computed: then they join them.
        """
        from judgehouse.ingest.settings.loading import criteria_in_head

        entry = self.settings.benchmark(benchmark)
        lent = (
            criteria_in_head(self.root / name) if name.endswith(".json") else self.settings.benchmark(name).criteria
            for name in entry.heads
        )
        if not all(criterion.is_computed for criterion in entry.criteria.values()):
            return entry.criteria
        return next(filter(None, lent), {}) | entry.criteria

    def needs_a_judge(self, benchmark: str) -> bool:
        """False if it has criteria, and all are computed."""
        criteria = self.criteria(benchmark).values()
        return not (criteria and all(criterion.is_computed for criterion in criteria))

    def guidelines(self, benchmark: str) -> str | None:
        """Return what "better" means here. A benchmark that borrows a head borrows these too."""
        written = self._written_guidelines(benchmark)
        return with_thoughts(written) if self.settings.benchmark(benchmark).show_thoughts else written

    def _written_guidelines(self, benchmark: str) -> str | None:
        from judgehouse.ingest.settings.loading import read_head_file, read_text

        entry = self.settings.benchmark(benchmark)
        if entry.guidelines:
            return read_text(self.root / entry.guidelines, f"benchmarks.{benchmark}.guidelines").strip()
        for source in entry.heads:
            if source.endswith(".json"):
                return read_head_file(self.root / source).get("guidelines")
            if (lender := self.settings.benchmark(source)).guidelines or lender.show_thoughts:
                return self.guidelines(source)
        return None

    def terms(self, benchmark: str) -> list[object]:
        """Return all that the settings say of a benchmark, with what it borrows, as JSON values."""
        criteria = [(name, criterion.model_dump(mode="json")) for name, criterion in self.criteria(benchmark).items()]
        return [self.settings.benchmark(benchmark).model_dump(mode="json"), criteria, self.guidelines(benchmark)]

    @cached_property
    def settings_files(self) -> dict[str, str | None]:
        """judgehouse.toml and the files that it names, but for data, each with its `digest` as the command began."""
        settings = self.settings
        names = [SETTINGS_FILE, *(head.file for head in settings.heads.values())]
        names += [protocol.template for protocol in settings.protocols.values() if protocol.template]
        names += [name for entry in settings.benchmarks.values() for name in (entry.guidelines, *entry.heads) if name]
        criteria = (criterion for entry in settings.benchmarks.values() for criterion in entry.criteria.values())
        names += [schema for criterion in criteria if isinstance(schema := getattr(criterion, "valid_json", None), str)]
        names += [str(file.relative_to(self.root)) for file in (self.root / "models").rglob("*")]
        return {name: self.digest(name) for name in names}

    def digest(self, name: str) -> str | None:
        """Return None if there is no such file."""
        with suppress(OSError, ValueError):
            return file_digest(self.root / name)
        return None

    def check(self) -> None:
        """Raise InputError now for any fault in the settings, or in the texts that they name."""
        _ = self.protocols, self.settings_files
        for benchmark in self.settings.benchmarks:
            self.guidelines(benchmark)
            self.criteria(benchmark)
