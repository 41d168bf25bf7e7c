from contextlib import closing

from judgehouse.ingest.engines.base import Message, Model, Reply, Request
from judgehouse.ingest.project import ProjectDir
from judgehouse.ingest.store.call_cache import CallCache
from judgehouse.ingest.store.calls import Run, StoreLedger
from judgehouse.ingest.store.database import scalar
from judgehouse.ingest.store.writer import hold_store
from tests.calls import log_calls

MODEL, REQUEST = Model("m", "server"), Request((Message("user", ("?",)),))


def test_a_failure_that_may_be_billed_is_kept_once_and_hides_no_reply(tmp_path):
    project = ProjectDir.start(tmp_path)
    with hold_store(project.store, "run") as store, store.open() as db:
        log_calls(StoreLedger(db, Run("run", project.settings)), MODEL, [(REQUEST, Reply("A", "stop"))])
        with closing(CallCache(project, Run("score", project.settings))) as cache:
            log_calls(cache, MODEL, [(REQUEST, Reply("", "error", lost_prompt_tokens=lost)) for lost in (0, 5, 7)])
    for _ in range(2):
        with hold_store(project.store, "run") as store, store.open() as db:
            assert scalar(db, "select list(lost_prompt_tokens order by rowid) from calls") == [0, 5, 7]
            (reply,) = StoreLedger(db, Run("run", project.settings)).replies([REQUEST.call_id(MODEL)], ()).values()
            assert reply.text == "A"
