"""Makes the library's reference page from its signatures and docstrings."""

import ast
import inspect
import re
import textwrap
from itertools import pairwise

import judgehouse
from judgehouse.flows.judge.run import RunResult
from judgehouse.flows.label.session import Card, LabellingSession
from judgehouse.flows.recommendation import Advice, Option, Recommendation
from judgehouse.ingest.store.database import Counts
from judgehouse.uses import arguments, deciding, labelling, on_files, reading

LEADING = ["Project", "Comparison", "Check", "Variants", "Themes", "Alignment", "Judge", "Score"]
RETURNED = [Recommendation, Advice, Option, LabellingSession, Card, RunResult, Counts]
"""Methods return these, which have no public name."""
FOR_PRINTING = {"page", "table", "slice_table", "worst_table", "worst_shown", "parts", "question", "previewed_by"}
FOR_PRINTING |= {
    "targets",
    "theme_table",
    "item_table",
    "gains",
    "earlier_lines",
    "shown_cases",
    "TABLE",
    "ID",
    "TIME",
    "SLICE_COLUMNS",
    "WORST_COLUMNS",
}


def page(made):
    names = [*LEADING, *(name for name in judgehouse.__all__ if name not in LEADING)]
    kinds = [getattr(judgehouse, name) for name in names]
    lines = ["# Library reference", "", f"{made} [Python and pytest](library.md) has examples. A keyword means what"]
    lines += ["the [flag](commands.md) of that name does, and the [glossary](glossary.md) defines the words.", ""]
    lines += ["`import judgehouse` gives " + _links(kinds) + ".", "Their methods also return " + _links(RETURNED) + "."]
    for kind in (*kinds, *RETURNED):
        lines += _section(kind)
    lines += ["", "## Types in the signatures", "", "| Name | Type | |", "|---|---|---|"]
    for module in (arguments, labelling, on_files, deciding, reading, inspect.getmodule(judgehouse.Judge)):
        for node, note in _documented(ast.parse(inspect.getsource(module))):
            if isinstance(node, ast.Assign) and re.fullmatch(r"[A-Z][a-z]\w*", name := node.targets[0].id):
                lines.append(_row(name, node.value, note))
    return "\n".join(lines) + "\n"


def _links(kinds):
    return ", ".join(f"[`{kind.__name__}`](#{kind.__name__.lower()})" for kind in kinds)


def _section(kind):
    members = {}
    for base in reversed(kind.__mro__):
        for node, note in _documented(_tree(base)) if base.__module__.startswith("judgehouse") else ():
            if isinstance(node, ast.AnnAssign | ast.FunctionDef | ast.AsyncFunctionDef):
                members[getattr(node, "name", None) or node.target.id] = node, note
    fields, methods = [], {}
    for name, (node, note) in members.items():
        is_made_by_users = name == "__init__" and kind is judgehouse.Project
        if (name.startswith("_") and not is_made_by_users) or name in FOR_PRINTING:
            continue
        if isinstance(node, ast.AnnAssign):
            fields.append(_row(name, node.annotation, note))
        elif any("property" in ast.unparse(decorator) for decorator in node.decorator_list):
            fields.append(_row(name, node.returns, note))
        elif note:
            methods[name] = _method(kind, node, note)
    lines = ["", f"## {kind.__name__}", *_paragraph(ast.get_docstring(_tree(kind)))]
    lines += ["", "| Field | Type | |", "|---|---|---|", *fields] if fields else []
    return lines + [line for name in sorted(methods) for line in methods[name]]


def _method(kind, node, note):
    given = re.sub(r"^(self|cls)(, )?", "", _code(node.args)).replace("=", " = ")
    if node.name == "__init__":
        return ["", "```", f"{kind.__name__}({given})", "```", *_paragraph(note)]
    is_on_class = any(ast.unparse(decorator) == "classmethod" for decorator in node.decorator_list)
    opening = "async " * isinstance(node, ast.AsyncFunctionDef) + f"{kind.__name__}." * is_on_class
    signature = f"{opening}{node.name}({given}) -> {_code(node.returns)}"
    # Lines break only before a parameter's name.
    joined = re.sub(r" (?!\w+:)|(?<!,) ", "\0", signature)
    wrapped = textwrap.fill(joined, 110, subsequent_indent="    ", break_long_words=False).replace("\0", " ")
    return ["", f"### {kind.__name__}.{node.name}", "", "```", wrapped, "```", *_paragraph(note)]


def _tree(kind):
    return ast.parse(inspect.getsource(kind)).body[0]


def _documented(tree):
    """Each statement with its docstring, which for a field is the string that follows it."""
    for node, after in pairwise([*tree.body, None]):
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            yield node, ast.get_docstring(node)
        else:
            yield node, after.value.value if isinstance(after, ast.Expr) else None


def _code(node):
    text = re.sub(r"\bRows\b", "DataFrame", ast.unparse(node)).replace("pd.", "")
    return re.sub(r"'([A-Z][\w |]*)'", r"\1", text)


def _row(name, annotation, note):
    kind = _code(annotation).replace("|", r"\|")
    return f"| `{name}` | `{kind}` | {' '.join((note or '').split())} |"


def _paragraph(text):
    return ["", text] if text else []
