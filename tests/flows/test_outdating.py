"""An argument that shapes replies outdates judgments before any run. No other does, and nor does an upgrade."""

import gzip
import json
from contextlib import closing
from pathlib import Path

import pytest

import judgehouse as jh
from judgehouse.ingest.engines import Reply, identify, registry
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.call_cache import glance
from judgehouse.ingest.store.database import connect, select
from judgehouse.ingest.store.experts import current_experts
from judgehouse.ingest.store.journal import Journal
from tests.projects import Workspace, pairs
from tests.releases import vllm_calls
from tests.releases.test_releases import RELEASES, unpack

JUDGE = '[judges.j]\nmodel = "./model"\nprotocols = ["direct"]\nthinking = true\n'
WHERE = {
    "server": 'urls = ["http://127.0.0.1:9/v1"]',
    "transformers": 'engine = "transformers"',
    "vllm": 'engine = "vllm"',
}


class Scripted:
    batch_items, context = 8, None

    def answer(self, requests, allowance=None):
        for index, request in enumerate(requests):
            yield index, Reply("A", "stop", dict.fromkeys(request.labels, -1.0), prompt_tokens=1, completion_tokens=1)

    def close(self):
        pass


@pytest.fixture
def workspace(tmp_path, monkeypatch, no_builds):
    """Each engine names its models as ever, and none is loaded."""
    monkeypatch.setattr(registry.EngineType, "missing", [])
    for kind in registry.ENGINE_TYPES.values():
        monkeypatch.setattr(f"{kind.module}.open_engine", lambda *_: Scripted())
    workspace = Workspace(tmp_path / "project")
    workspace.write("model/config.json", '{"dtype": "bfloat16"}')
    workspace("add", workspace.write("in.jsonl", pairs(1)), "--benchmark", "b")
    return workspace


def configure(workspace, engine, arguments="", more=""):
    workspace.configure(JUDGE, WHERE[engine], f"engine_args = {{ {arguments} }}", more)


def is_outdated(workspace):
    project = ProjectDir.find(workspace.root)
    with connect(project.store / "raw.duckdb") as db:
        current, outdated = current_experts(db, project)
    assert bool(current) != bool(outdated)
    return bool(outdated)


def calls_made(workspace):
    before = len(workspace.raw("from calls"))
    workspace.run()
    return len(workspace.raw("from calls")) - before


@pytest.mark.parametrize(
    ("engine", "arguments", "harmless", "shaping"),
    [
        (
            "server",
            'omit = ["seed"]',
            ["timeout = 5", "attempts = 2"],
            ["extra_body = { top_k = 1 }", "thinking_tokens = 9"],
        ),
        ("transformers", 'dtype = "float32"', ["cache_gb = 1", 'device = "cpu"'], ["thinking_tokens = 9"]),
        (
            "vllm",
            'quantization = "fp8"',
            ["gpu_memory_utilization = 0.5", "tensor_parallel_size = 2", 'dtype = "bfloat16"'],
            ['dtype = "float16"', 'kv_cache_dtype = "fp8"', "disable_sliding_window = true"],
        ),
    ],
)
def test_only_what_shapes_replies_outdates(workspace, engine, arguments, harmless, shaping):
    configure(workspace, engine, arguments)
    made = calls_made(workspace)
    configure(workspace, engine, ", ".join([arguments, *harmless]))
    assert (is_outdated(workspace), calls_made(workspace)) == (False, 0)
    for changed in ("", *(f"{arguments}, {more}" for more in shaping)):
        configure(workspace, engine, changed)
        assert is_outdated(workspace), changed
    assert (calls_made(workspace), is_outdated(workspace)) == (made, False)


def test_so_do_the_effort_and_the_engine(workspace):
    configure(workspace, "server")
    workspace.run()
    configure(workspace, "server", more='reasoning_effort = "low"')
    assert is_outdated(workspace)
    configure(workspace, "transformers")
    workspace.run()
    configure(workspace, "vllm")
    assert is_outdated(workspace)


def test_every_argument_of_vllm_that_shapes_replies_is_in_the_id_from_the_first_call(workspace):
    configure(workspace, "vllm", 'logits_processors = ["own:Bias"]')
    made = calls_made(workspace)
    ((identity,),) = workspace.raw("select identity from models")
    assert json.loads(identity)["options"] == {"thinking_tokens": 2048, "logits_processors": ["own:Bias"]}
    configure(workspace, "vllm")
    assert (is_outdated(workspace), calls_made(workspace), is_outdated(workspace)) == (True, made, False)


def with_released_vllm_calls(commit, root, arguments):
    vllm_calls.set_up(workspace := Workspace(root), arguments)
    (root / "store").mkdir()
    packed = Path(vllm_calls.__file__).with_name(commit) / "vllm.duckdb.gz"
    (root / "store" / "raw.duckdb").write_bytes(gzip.decompress(packed.read_bytes()))
    return workspace


@pytest.mark.parametrize("commit", vllm_calls.CALLED_WITH)
def test_a_releases_calls_to_vllm_answer_the_arguments_that_made_them_and_no_others(workspace, tmp_path, commit):
    called_with = vllm_calls.CALLED_WITH[commit]
    workspace = with_released_vllm_calls(commit, tmp_path / "released", called_with[-1])
    experts = workspace.raw("from experts")
    workspace("benchmarks")
    assert not is_outdated(workspace)
    for arguments in called_with:
        vllm_calls.set_up(workspace, arguments)
        (workspace.root / "store" / "model_aliases.json").unlink()
        assert calls_made(workspace) == 0
    assert workspace.raw("from experts") == experts
    for arguments in ("", 'load_format = "pt"'):
        vllm_calls.set_up(workspace, arguments)
        assert (calls_made(workspace), calls_made(workspace)) == (4, 0)


def test_pick_upgrades_the_store_before_it_identifies_its_judge(workspace, tmp_path):
    workspace = with_released_vllm_calls("d24c213", tmp_path / "released", vllm_calls.FIRST)
    stored = set(workspace.raw("select model_id from calls"))
    candidates = workspace.write("candidates.jsonl", [{"prompt": "Which?", "response": text} for text in "xy"])
    jh.Project(workspace.root).pick(workspace.root / candidates, judge="tuned")
    with closing(Journal(workspace.root / "store")) as journal:
        assert {(call["model_id"],) for call in journal.after(0)[1]["calls"]} & stored


def test_so_do_those_in_its_journal_and_a_scorer_knows_them_before_any_command(workspace, tmp_path):
    workspace = with_released_vllm_calls("d24c213", tmp_path / "released", vllm_calls.FIRST)
    project = ProjectDir.find(workspace.root)
    with connect(project.store / "raw.duckdb") as db, closing(Journal(project.store)) as journal:
        tables = {name: select(db, f"from {name}") for name in ("runs", "models", "calls")}
        journal.write(tables)
        db.execute("delete from runs; delete from models; delete from calls")
    with glance(project):
        models = {identify(judge, project.root).model_id for judge in project.settings.judges.values()}
    assert models == {model["model_id"] for model in tables["models"]}


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_a_released_store_is_current_until_an_argument_changes(release, tmp_path):
    workspace = unpack(release, tmp_path / "project")
    workspace("benchmarks")
    assert not is_outdated(workspace)
    workspace.configure(
        workspace.read("judgehouse.toml").replace("urls =", 'engine_args = { omit = ["seed"] }\nurls =')
    )
    assert is_outdated(workspace)
