"""Other tools' rows, told in our fields, so that the plain layouts read them. A new tool is an entry in `table`."""

from judgehouse.ingest.readers.tools.table import BATCH_OUTPUT, BATCH_REQUESTS
from judgehouse.ingest.readers.tools.telling import batch_requests, told_rows
from judgehouse.ingest.readers.tools.tool import Requests

__all__ = ["BATCH_OUTPUT", "BATCH_REQUESTS", "Requests", "batch_requests", "told_rows"]
