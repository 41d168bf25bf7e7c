"""The one door: a method for each use. Each checks its arguments and calls a flow, which it imports only then."""

from judgehouse.uses.base import Rows
from judgehouse.uses.improving import Improving
from judgehouse.uses.labelling import Labelling
from judgehouse.uses.loading import Loading
from judgehouse.uses.on_files import OnFiles
from judgehouse.uses.running import Running


class Uses(Loading[Rows], OnFiles[Rows], Running[Rows], Labelling[Rows], Improving[Rows]):
    """A front end derives from this, and says in `_rows` how it wants its tables."""
