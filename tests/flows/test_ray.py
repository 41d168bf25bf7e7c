"""A Ray cluster of two nodes on loopback, with a real small model."""

import os

import pytest

from judgehouse import Project, Reporter
from tests.projects import Workspace, pairs

# Ray reads these as it is imported. The second keeps it on loopback.
os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}

JUDGE = """
[judges.j]
model = "HuggingFaceTB/SmolLM2-135M-Instruct"
engine = "transformers"
engine_args = { dtype = "float32" }
protocols = ["direct"]
"""
SCORES = "select score from readings order by content_id, x_first"


def test_it_survives_the_loss_of_a_worker_and_matches_one_process(tmp_path, no_builds):
    from ray.cluster_utils import Cluster
    from ray.util import get_node_ip_address

    assert get_node_ip_address() == "127.0.0.1"
    alone, spread = (Workspace(tmp_path / name, JUDGE) for name in ("alone", "spread"))
    for workspace in (alone, spread):
        workspace("add", workspace.write("in.jsonl", pairs(16)), "--benchmark", "b")
    alone.run()

    node = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "object_store_memory": 100 << 20}
    cluster = Cluster(initialize_head=True, head_node_args=node | {"include_dashboard": False})
    try:
        doomed = [cluster.add_node(**node)]

        class Saboteur(Reporter):
            def step(self, name, work):
                done = work()
                if name.startswith("judge") and doomed:
                    cluster.remove_node(doomed.pop(), allow_graceful=False)
                return done

        spread.extend(f'ray = {{ workers = 2, address = "{cluster.address}" }}')
        Project(spread.root, Saboteur()).run()
    finally:
        cluster.shutdown()
    assert not doomed
    assert spread.raw("select call_id from calls order by all") == alone.raw("select call_id from calls order by all")
    assert [score for (score,) in spread.raw(SCORES)] == pytest.approx(
        [score for (score,) in alone.raw(SCORES)], abs=1e-3
    )
