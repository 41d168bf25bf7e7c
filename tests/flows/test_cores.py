import os

import numpy as np
import pytest

from judgehouse.flows.build import cores
from judgehouse.heads.frozen import freeze
from judgehouse.ingest.errors import JudgehouseError
from tests.heads.simulation import document_of, selection_split, varied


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
    given = evidence, labels, selection_split(len(labels)), np.ones(len(evidence.experts))
    here, there = (document_of(freeze(*given, each), evidence, labels) for each in (map, cores.Cores()))
    assert here.to_json() == there.to_json()
    assert os.getpid() not in cores.Cores()(process, [1, 2])


def test_a_process_that_dies_is_reported_with_its_exit_code(monkeypatch):
    monkeypatch.setattr(cores, "SECONDS_ALONE", 0)
    monkeypatch.setattr(cores, "cpu_count", lambda: 2)
    with pytest.raises(JudgehouseError, match=r"(?s)A process that fits heads stopped.*EXIT\(7\)"):
        cores.Cores()(os._exit, [7, 7])
