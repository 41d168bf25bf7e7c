"""The package as users install it, outside the checkout and beside folders that are named like ours."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from importlib.metadata import distributions
from pathlib import Path

import pytest
from packaging.specifiers import SpecifierSet

from tests.projects import Workspace, judge, pairs
from tests.reference import DOCS

pytestmark = pytest.mark.slow

CHECKOUT = Path(__file__).parents[1]
OUR_NAMES = ("app", "flows", "heads", "ingest")


def run(*command, **options):
    variables = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    done = subprocess.run(command, capture_output=True, text=True, env=variables, check=False, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


def install(source, environment, *more):
    """It borrows our dependencies, but not the checkout: a path that is added this way has its .pth files ignored."""
    run(sys.executable, "-m", "venv", "--without-pip", environment)
    (installed,) = environment.glob("lib/*/site-packages")
    (installed / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    flags = ("--no-deps", "--no-index", "--no-build-isolation", "--ignore-installed", "--no-compile")
    run(environment / "bin" / "python", "-m", "pip", "install", *flags, *more, source)
    return installed


def files(installed):
    ours = (installed / "judgehouse").rglob("*")
    return {f.relative_to(installed): f.read_bytes() for f in ours if f.is_file() and f.suffix != ".pyc"}


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    run(sys.executable, "-m", "build", "--wheel", "--sdist", "--no-isolation", "--outdir", folder, CHECKOUT)
    return folder, install(*folder.glob("*.whl"), folder / "wheel")


@pytest.fixture
def work(tmp_path):
    for name in OUR_NAMES:
        (tmp_path / "work" / name).mkdir(parents=True)
        (tmp_path / "work" / name / "__init__.py").write_text("raise SystemExit('the wrong package')")
    return tmp_path / "work"


def test_the_wheel_runs_the_recorded_demo_and_stays_unwritten(built, work):
    before = files(built[1])
    command = f"'{built[0]}/wheel/bin/judgehouse' demo --recorded 2>&1"
    said = run(command, shell=True, cwd=work)
    assert "On quiz, granite leads 4 judges" in said
    assert "benchmark helpdesk, criterion helpful, judge granite" in said
    assert "Warning" not in said
    assert files(built[1]) == before
    # With the sample's few labels, a freer head did far worse than the plain mean.
    query = "select accuracy from leaderboard where (method, split) = (?, 'all') order by benchmark, judge"
    baer, mean = (Workspace(work / "judgehouse-recorded").sql(query, method) for method in ("baer", "mean"))
    assert [ours >= plain for ours, plain in zip(baer, mean, strict=True)] == [True] * 8
    recorded = Workspace(work / "judgehouse-recorded")
    query = "select count(value), count(head_id) from rubric_predictions where method = 'baer'"
    assert recorded.sql(query) == [(36 * 2 * 4, 36 * 2 * 4)]


def test_an_sdist_and_a_git_url_install_the_same_files_as_the_wheel(built, tmp_path):
    shutil.copytree(
        CHECKOUT, clone := tmp_path / "clone", symlinks=True, ignore=shutil.ignore_patterns(".*", "__pycache__")
    )
    run(
        "git init -q && git add . && git -c user.name=t -c user.email=t@example.com commit -qm t", shell=True, cwd=clone
    )
    for name, source in {"sdist": next(built[0].glob("*.tar.gz")), "git": f"git+{clone.as_uri()}"}.items():
        assert files(install(source, tmp_path / name)) == files(built[1]), name


@pytest.fixture
def without_links(tmp_path):
    """A checkout as Git makes it with core.symlinks=false: each link is a file that names its target."""
    clone = tmp_path / "without_links"
    shutil.copytree(CHECKOUT, clone, symlinks=True, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    for link in [path for path in (clone / "judgehouse").iterdir() if path.is_symlink()]:
        target = link.readlink()
        link.unlink()
        link.write_text(str(target))
    return clone


def test_a_checkout_without_links_gives_the_same_wheel(built, without_links, tmp_path):
    assert files(install(without_links, tmp_path / "environment")) == files(built[1])


def test_a_checkout_without_links_installs_in_place(without_links, tmp_path):
    install(without_links, tmp_path / "environment", "--editable")
    script = "from judgehouse.flows.build import dbt; print(dbt.DBT_PROJECT)"
    said = run(tmp_path / "environment" / "bin" / "python", "-c", script, cwd=tmp_path)
    assert said == f"{without_links / 'dbt_project'}\n"


def test_the_wheel_is_only_for_pythons_on_which_dbt_runs(built):
    (ours,) = distributions(name="judgehouse", path=[str(built[1])])
    allowed = SpecifierSet(ours.metadata["Requires-Python"])
    assert [minor for minor in range(9, 17) if f"3.{minor}.1" in allowed] == [11, 12, 13]


def test_the_wheel_installs_one_package(built):
    assert [path.name for path in built[1].iterdir() if path.suffix not in (".pth", ".dist-info")] == ["judgehouse"]


def test_the_example_of_the_library(built, work, server):
    """The page's Python blocks run as one script. Its data and its judges are supplied here."""
    page, data = (DOCS / "library.md").read_text(), Workspace(work / "data")
    data.write("support.jsonl", pairs(60))
    goods = {"new": lambda n: "good " * (n % 4 > 0) + "x", "old": lambda n: "good " * (n % 4 == 0) + "y"}
    rows = [
        {"prompt": f"Q{n}", "system": s, "response": goods[s](n), "category": "c"} for s in goods for n in range(30)
    ]
    data.write("nightly.jsonl", rows)
    settings = (
        "".join(judge(name, server, ["direct"]) for name in "abc") + re.findall(r"```toml\n(.*?)```", page, re.S)[0]
    )
    start, *rest = re.findall(r"```python\n(.*?)```", page, re.S)
    configure = f"open('evals/judgehouse.toml', 'w').write({settings!r})"
    blocks = start, configure, *rest, "test_the_new_system_is_not_worse()"
    body = "".join(f"    {line}\n" for block in blocks for line in block.splitlines())
    (work / "example.py").write_text(f"import asyncio\nasync def main():\n{body}asyncio.run(main())")
    assert run(built[0] / "wheel" / "bin" / "python", "example.py", cwd=work).splitlines()[-1] == "a ok"
