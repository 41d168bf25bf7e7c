import pytest

from tests import policy
from tests.fake_server import FakeServer
from tests.projects import judge


@pytest.fixture
def model():
    with FakeServer(policy.model) as server:
        yield server


@pytest.fixture
def with_rows(workspace, model):
    """Makes a project whose benchmark `b` has these rows, with nothing judged yet."""

    def make(rows, more="", criteria=policy.CRITERION):
        is_graded = "response" in rows[0] and "references" not in rows[0]
        workspace.configure(
            judge("j", model, ["direct", "rate", "grade_quick"], "price = { input = 100, output = 100 }"),
            f'[benchmarks.b]\nfiles = ["{workspace.write("rows.jsonl", rows)}"]\n{more}',
            f"[benchmarks.b.criteria]\n{criteria}" if is_graded else "",
        )
        return workspace

    return make
