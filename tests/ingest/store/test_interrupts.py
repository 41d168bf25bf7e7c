"""Ctrl-C in the middle of the store's own work."""

import signal
import threading

import pytest

from judgehouse.ingest.engines import Message, Reply, Request, identify
from judgehouse.ingest.settings.models import ModelSettings
from judgehouse.ingest.settings.schema import Settings
from judgehouse.ingest.store import calls
from judgehouse.ingest.store.calls import Run
from judgehouse.ingest.store.database import append, scalar
from judgehouse.ingest.store.writer import Store
from tests.calls import log_calls


@pytest.fixture
def press():
    before = signal.signal(signal.SIGUSR1, signal.default_int_handler)
    yield lambda: signal.pthread_kill(threading.main_thread().ident, signal.SIGUSR1)
    signal.signal(signal.SIGUSR1, before)


def test_a_save_is_never_broken_off(tmp_path, monkeypatch, press):
    monkeypatch.setattr(calls, "SAVE_EVERY_SECONDS", 3600)
    monkeypatch.setattr(calls, "append", lambda *arguments: (press(), append(*arguments)))
    model = identify(ModelSettings(model="m", urls=["http://127.0.0.1:9/v1"]), tmp_path)
    answered = [(Request((Message("user", (str(number),)),)), Reply("A", "stop")) for number in range(50)]
    with Store(tmp_path).open() as db:
        with pytest.raises(KeyboardInterrupt):
            log_calls(calls.StoreLedger(db, Run("run", Settings())), model, answered)
        assert scalar(db, "select count(*) from calls") == 50


def test_an_interrupted_query_is_an_interrupt_and_no_crash(tmp_path, press):
    def query():
        with Store(tmp_path).open() as db:
            db.execute("set threads = 1")
            threading.Timer(0.2, press).start()
            db.execute("select sum(hash(n)) from range(10_000_000_000) as numbers(n)")

    with pytest.raises(KeyboardInterrupt):
        query()
