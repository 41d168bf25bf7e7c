"""The one door: a method for each use. Each checks its arguments and calls a flow, which it imports only then."""

from judgehouse.uses.base import Rows
from judgehouse.uses.deciding import Deciding
from judgehouse.uses.loading import Loading
from judgehouse.uses.reading import Reading
from judgehouse.uses.running import Running


class Uses(Loading[Rows], Running[Rows], Reading[Rows], Deciding[Rows]):
    """A front end derives from this, and says in `_rows` how it wants its tables."""
