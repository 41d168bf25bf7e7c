"""Does what a page of the docs says, block by block, and holds each command to the output that the page shows."""

import doctest
import io
import re
import shlex
from contextlib import chdir, redirect_stdout

from tests.reference import DOCS

URL = "http://127.0.0.1:8000/v1"


def blocks(page, since="", until=None):
    text = (DOCS / page).read_text()
    text = text[text.index(since) : text.index(until) if until else None]
    return re.findall(r"```(\w+)\n(.*?)```", text, re.DOTALL)


def shows(shown, printed):
    """A line with only … on it stands for any lines."""
    pattern = r"(?:.*\n)*".join(re.escape(part) for part in re.split(r"(?m)^…\n", shown))
    return bool(re.fullmatch(pattern, re.sub(r"(?m) +$", "", printed)))


class Reader:
    def __init__(self, workspace, server):
        self.workspace, self.url = workspace, server.url

    def follow(self, page, since="", until=None):
        for language, block in blocks(page, since, until):
            text = block.replace(URL, self.url)
            if named := re.match(r"# (\S+\.py)\n", text):
                self.workspace.write(named[1], text)
            elif language == "markdown":
                self.workspace.write("guidelines.md", text)
            elif language == "toml":
                self.workspace.extend(text)
            elif language == "python":
                self._python(text)
            elif language == "pycon":
                self._doctest(text, page)
            elif language == "bash":
                for line in text.splitlines():
                    self.type(line)
            elif language == "console":
                self._console(text)

    def type(self, line, code=0):
        """Return the messages and then the results, which is the order in which the docs show them."""
        program, *arguments = shlex.split(line, comments=True)
        assert program == "judgehouse"
        is_with_prefect = arguments[0] == "run" and "--no-prefect" not in arguments
        result = self.workspace(*arguments, *["--no-prefect"] * is_with_prefect, code=code)
        return (result.err + result.out).replace(f"{self.workspace.root}/", "")

    def hold(self, line, shown, printed):
        assert shows(shown, printed), f"{line}\nprints:\n{printed}"

    def _console(self, block):
        """A command must exit 0, unless `echo $?` follows it and shows otherwise."""
        step = r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)(?:\$ echo \$\?\n(\d+)\n)?"
        for line, shown, code in re.findall(step, block.replace("\\\n", "")):
            self.hold(line, shown, self.type(line, int(code or 0)))

    def _python(self, block):
        """What it prints is in the comments that end its `print` lines."""
        with chdir(self.workspace.root), redirect_stdout(printed := io.StringIO()):
            exec(block, {})
        self.hold(block, "".join(re.findall(r"(?m)^print\(.*\)  # (.*\n)", block)), printed.getvalue())

    def _doctest(self, block, page):
        with chdir(self.workspace.root):
            example = doctest.DocTestParser().get_doctest(block, {}, page, None, 0)
            assert not doctest.DocTestRunner(verbose=False).run(example).failed
