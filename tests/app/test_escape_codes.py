"""A judged text cannot steer a terminal, in any format."""

import io
import json
import sys

import pytest

from judgehouse.app.cli.terminal import Format, show
from judgehouse.ingest.store.warehouse import Table
from judgehouse.uses.base import Log

STEERING = "\x1b\x07\x9b\x7f\u202e\x08"
TEXT = f"a{STEERING}[31m\rb"
TABLE = Table([TEXT, "list"], [(TEXT, [TEXT])])


class Screen(io.StringIO):
    def isatty(self):
        return True


def shown(monkeypatch, stream, format):
    monkeypatch.setattr(sys, "stdout", stream)
    show(TABLE, format)
    return stream.getvalue()


@pytest.mark.parametrize("format", Format)
def test_a_terminal_gets_escape_codes_as_text(monkeypatch, format):
    said = shown(monkeypatch, Screen(), format)
    assert ("[31m" in said, set(said.replace("\r\n", "")) & {*STEERING, "\r"}) == (True, set())


def test_json_and_a_pipe_keep_the_values(monkeypatch):
    assert json.loads(shown(monkeypatch, Screen(), Format.json)) == TABLE.records
    assert shown(monkeypatch, io.StringIO(), Format.csv).count(TEXT) == 2


def test_the_librarys_log_gets_them_as_text(caplog):
    Log().warn("a\x1b[31m")
    assert caplog.messages == ["a\\x1b[31m"]
