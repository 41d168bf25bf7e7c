"""The one door: a method for each use. Each checks its arguments and calls a flow, which it imports only then."""

from judgehouse.uses.base import Rows
from judgehouse.uses.labelling import Labelling
from judgehouse.uses.loading import Loading
from judgehouse.uses.on_files import OnFiles
from judgehouse.uses.picking import Picking
from judgehouse.uses.recommending import Recommending
from judgehouse.uses.running import Running
from judgehouse.uses.upkeep import Upkeep


class Uses(
    Loading[Rows],
    OnFiles[Rows],
    Running[Rows],
    Recommending[Rows],
    Picking[Rows],
    Upkeep[Rows],
    Labelling[Rows],
):
    """A front end derives from this, and says in `_rows` how it wants its tables."""
