"""A key is hidden in every form in which a server may quote it."""

import json
import re
from urllib.parse import quote, quote_plus

import pytest
from yarl import URL

from judgehouse.ingest.engines.server.access import Credentials
from judgehouse.ingest.settings.models import ModelSettings


@pytest.mark.parametrize("key", ["PLANTQ333/ab=", "PLANTQUERY333+a/b==", "PLANT%3Dé a&b"])
def test_a_key_is_hidden_under_any_mix_of_escapes(key, monkeypatch):
    monkeypatch.setenv("K", key)
    access = Credentials(ModelSettings(model="m", urls=["http://127.0.0.1/v1"], query={"key": "${K}"}))
    forms = [
        key,
        URL("/").with_query(access.query).raw_query_string.removeprefix("key="),
        quote_plus(key),
        quote(quote(key)),
        re.sub("%..", lambda found: found[0].lower(), quote(key, safe="+")),
        "".join(f"%{byte:02X}" for byte in key.encode()),
        json.dumps(key)[1:-1].replace("/", "\\/").replace("=", "\\u003d"),
    ]
    assert {access.hide(f"No /v1?key={form}&x=1") for form in forms} == {"No /v1?key=[key]&x=1"}
