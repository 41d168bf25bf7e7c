"""Puts the five folders into the wheel's one package, whether or not the checkout has its symbolic links."""

from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface

FOLDERS = ("app", "dbt_project", "flows", "heads", "ingest")


class Folders(BuildHookInterface):
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        # An editable install reads them in place.
        if version != "editable":
            build_data["force_include"] |= {name: f"judgehouse/{name}" for name in FOLDERS}
