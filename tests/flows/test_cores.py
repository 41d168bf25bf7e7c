import os

import pytest

from judgehouse.flows.build import cores
from judgehouse.ingest.errors import JudgehouseError
from tests.heads.simulation import document_of, varied


def process(_):
    return os.getpid()


def test_a_build_with_few_fits_starts_no_process():
    assert cores.Cores()(process, [1, 2]) == [os.getpid()] * 2


def test_a_large_head_goes_to_other_processes_at_once(monkeypatch):
    monkeypatch.setattr(cores, "cpu_count", lambda: 2)
    (each := cores.Cores()).expect(200)
    assert os.getpid() not in each(process, [1, 2])


def test_other_processes_fit_the_same_head(monkeypatch):
    monkeypatch.setattr(cores, "SECONDS_ALONE", 0)
    monkeypatch.setattr(cores, "cpu_count", lambda: 2)
    evidence, labels = varied()
    here, there = (document_of(evidence, labels, each) for each in (map, cores.Cores()))
    assert here.to_json() == there.to_json()
    assert os.getpid() not in cores.Cores()(process, [1, 2])


def test_a_process_that_dies_is_reported_with_its_exit_code(monkeypatch):
    monkeypatch.setattr(cores, "SECONDS_ALONE", 0)
    monkeypatch.setattr(cores, "cpu_count", lambda: 2)
    with pytest.raises(JudgehouseError, match=r"(?s)A process that fits heads stopped.*EXIT\(7\)"):
        cores.Cores()(os._exit, [7, 7])
