"""Installed as the top-level package `heads`, from which the first release imported these names."""

from pkgutil import extend_path

from judgehouse import Evidence, ExpertName, Head, Pooling

__all__ = ["Evidence", "ExpertName", "Head", "Pooling"]

# It must not hide a user's own folder of this name.
__path__: list[str] = extend_path(globals().get("__path__", []), __name__)
