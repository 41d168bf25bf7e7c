"""The docs against the product. Their examples are run in tests/manual."""

import re

import pytest

from judgehouse.ingest.settings import models, schema
from tests.reference import DOCS, PAGES

BY_TASK = [
    "../README",
    "compare",
    "check",
    "improve",
    "rubrics",
    "tutorial",
    "choose-a-judge",
    "labelling",
    "nightly",
    "gates",
    "library",
]
BY_TASK += ["systems", "computed", "promptfoo", "other-judges", "align", "failures", "pay-less", "traffic"]
OUR_WORDS = ["benchmark", "condition", "development", "expert", "gate", "head", "jury", "panel", "protocol", "split"]


def without_blocks(page):
    return re.sub(r"(?s)```.*?```", "", page.read_text())


@pytest.mark.parametrize("name", PAGES)
def test_a_generated_page_has_not_drifted(name):
    assert (DOCS / name).read_text() == PAGES[name](), "run `make docs`"


def test_every_setting_is_documented():
    sections = [kind for kind in vars(schema).values() if isinstance(kind, type) and issubclass(kind, models.Section)]
    keys = {field.alias or name for kind in sections for name, field in kind.model_fields.items()}
    page = (DOCS / "settings.md").read_text()
    assert {key for key in keys if f"`{key}`" not in page and f"[{key}" not in page} == set()


def test_every_link_leads_somewhere():
    broken = []
    for page in (*DOCS.parent.glob("*.md"), *DOCS.glob("*.md")):
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", without_blocks(page)):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []


def anchors(page):
    """As GitHub makes them of the headings."""
    headings = re.findall(r"(?m)^#+ (.*)", without_blocks(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("name", BY_TASK)
def test_a_word_of_ours_is_linked_or_defined_where_a_page_first_uses_it(name):
    prose = re.sub(r"(?m)^#.*|`[^`]*`|(?<=\])\([^)]*\)", "", without_blocks(DOCS / f"{name}.md"))
    firsts = [re.search(rf"(?i)(\[[^\]]*|\*)?\b{word}s?\b", prose) for word in OUR_WORDS]
    assert [first[0] for first in firsts if first and not first[1]] == []
