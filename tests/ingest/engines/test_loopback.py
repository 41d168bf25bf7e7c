import runpy

import pytest

from judgehouse.ingest.engines import vllm


@pytest.mark.parametrize(("platform", "interface"), [("linux", "lo"), ("darwin", "lo0")])
def test_vllm_is_given_the_systems_own_name_for_loopback(monkeypatch, platform, interface):
    monkeypatch.setattr("sys.platform", platform)
    assert runpy.run_path(vllm.__file__)["_ENVIRONMENT"]["GLOO_SOCKET_IFNAME"] == interface
