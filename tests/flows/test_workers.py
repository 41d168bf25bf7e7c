"""The processes that we start say why they died, and hold nothing that would stop Windows."""

import os
import subprocess
import sys
from contextlib import closing
from types import SimpleNamespace
from unittest.mock import patch

import psutil
import pytest

from judgehouse.flows.build.dbt import Dbt
from judgehouse.flows.scheduling.server import _own_server
from judgehouse.ingest.errors import JudgehouseError


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """Have this code run in the place of a module, in the processes that the test starts."""

    def write(module, code):
        (tmp_path / "stand_in.py").write_text(code)
        (tmp_path / "sitecustomize.py").write_text(
            "import sys, importlib.util as util\n"
            "class Finder:\n"
            "    def find_spec(name, *_):\n"
            f"        if name == {module!r}:\n"
            f"            return util.spec_from_file_location(name, {str(tmp_path / 'stand_in.py')!r})\n"
            "sys.meta_path.insert(0, Finder)"
        )
        monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)

    return write


COMMANDS = "judgehouse.flows.build.dbt_commands"
DEATHS = {
    "on import": ("raise ImportError('a broken dependency')", "exit code 1.*ImportError: a broken dependency$"),
    "at work": ("def invoke(*_): raise MemoryError('no room')", "exit code 1.*MemoryError: no room$"),
    "killed": ("import os\ndef invoke(*_): os.kill(os.getpid(), 9)", "SIGKILL, perhaps for lack of memory"),
    "crashed": ("import os\ndef invoke(*_): os.abort()", "SIGABRT.*line 2 in invoke"),
}


@pytest.mark.parametrize("death", DEATHS)
def test_dbts_worker_shows_its_own_error(tmp_path, stand_in, death):
    code, said = DEATHS[death]
    stand_in(COMMANDS, code)
    (tmp_path / "dbt").mkdir()
    with closing(Dbt()) as dbt, pytest.raises(JudgehouseError, match=f"(?s)^dbt stopped.*{said}"):
        dbt.run(tmp_path / "dbt")


def test_prefects_server_shows_its_own_error(tmp_path, stand_in):
    stand_in("uvicorn", "raise ImportError('a broken dependency')")
    said = "(?s)did not start.*exit code 1.*ImportError: a broken dependency.*--no-prefect"
    project = SimpleNamespace(store=tmp_path / "store")
    with patch.dict(os.environ), _own_server(project, None) as wait, pytest.raises(JudgehouseError, match=said):
        wait()


def test_an_idle_worker_holds_nothing_of_the_store(tmp_path, stand_in):
    stand_in(COMMANDS, "import os\ndef invoke(*_): return [os.getcwd()]")
    (folder := tmp_path / "store" / "dbt").mkdir(parents=True)
    with closing(Dbt()) as dbt:
        assert dbt.run(folder) == [str(folder)]
        worker = psutil.Process(dbt.process.pid)
        held = [worker.cwd(), *(file.path for file in worker.open_files())]
    assert not [path for path in held if path.startswith(str(folder.parent))]


def test_a_worker_hears_its_parent_apart_from_the_standard_input_and_ends_with_it():
    script = """
import os, threading
from judgehouse.flows.workers import listen_to_parent
listen_to_parent(lambda line: print(line.strip(), os.path.samestat(os.fstat(0), os.stat(os.devnull)), flush=True))
threading.Event().wait()
"""
    assert subprocess.check_output([sys.executable, "-c", script], input="hello\n", text=True) == "hello True\n"
