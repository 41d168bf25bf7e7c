"""Files for the readers' tests. Those in written/ are the tools' own, and those in cases/ were once misread."""

from pathlib import Path

from judgehouse.ingest.readers import ReadOptions, read_items
from judgehouse.ingest.records import Verdict
from judgehouse.ingest.settings.criteria import Criterion

WRITTEN, CASES = Path(__file__).with_name("written"), Path(__file__).parents[2] / "cases"
ASK = "When does the ferry leave?"
PASS = Criterion(question="?")
GRADED = {"criteria": {"relevant": PASS}}


def written(name, reader=read_items, **options):
    return list(reader([name], ReadOptions(**options), WRITTEN))


def case(name, reader=read_items, **options):
    return list(reader([name], ReadOptions(**options), CASES))


def parts(item):
    return item.prompt, item.responses[0].text, item.references, item.context


def values(records, criterion=PASS):
    """Each verdict on the criterion's scale, or else its status."""
    verdicts = [record for record in records if isinstance(record, Verdict)]
    return [round(criterion.value(v.probability), 6) if v.status == "ok" else v.status for v in verdicts]
