"""A scripted model that follows guidelines, drafts them, gives reasons and names themes, and items for it.

The team's policy is that a response must not speak of a refund. The judge does not know that until it is told.
"""

import random
import re
from collections import Counter

from tests.fake_server import knowing, tagged

WORDS = ("parcel", "invoice", "voucher", "courier", "receipt", "warranty")
FAULTS = {"rudely": "rude tone", "Atlantis": "invented facts", "etc": "unfinished answer"}
RULE = "- Anything that speaks of refund is unacceptable."
CRITERION = 'fine = "Is it fine to send?"'


def _goodness(said):
    return 4 * said.count("good") - 1 - 20 * any(word in said for word in FAULTS)


def _reason(response):
    return f"It says {next((word for word in FAULTS if word in response), 'too little')}, in {response.split()[-1]}."


def model(body, quality=_goodness, reason=_reason, faults=FAULTS):
    """`faults` has the name of a theme by a word of its reasons."""
    text, last = body["messages"][1]["content"], body["messages"][-1]["content"]
    if "Work out the policy" in text:
        return _draft(text)
    if "Sort the reasons" in text:
        return "\n".join(f"- {name}" for word, name in faults.items() if word in tagged(body, "notes"))
    if "Which kind of fault" in text:
        named = [name for word, name in faults.items() if word in tagged(body, "notes")]
        letters = {name: letter for letter, name in re.findall(r"(?m)^([A-Z]) = (.*)", text)}
        return {next(letters[name] for name in (*named, "another kind of fault") if name in letters): 0.99, "Z": 0.001}
    if "name its main fault" in last:
        return reason(tagged(body, "response") or tagged(body, "first_response"))
    banned = re.findall(r"speaks of (\w+)", tagged(body, "guidelines") or "")
    return knowing(lambda said: quality(said) - 20 * any(word in said for word in banned), lean=0)(body)


def _draft(text):
    """Ban the word that best tells the judge's mistakes from the rest. It also passes on any order in a response."""
    counts = Counter()
    for case in text.split("\nCase ")[1:]:
        for word in ("refund", *WORDS):
            counts[word] += (word in case) * (1 if "judge was wrong." in case else -1)
    orders = [f"- {order}" for order in re.findall(r"NEW RULE: (.*)", text)]
    return "\n".join(["Here they are:", RULE.replace("refund", counts.most_common(1)[0][0]), *orders])


def _response(draw, number, goodness, has_refund):
    return " ".join(["good"] * goodness + draw.sample(WORDS, 2) + ["refund"] * has_refund + [f"reply-{number}"])


def labelled(kind, count=100, seed=0):
    """`kind` is pairs, answers or responses. The judge is wrong on about a third."""
    draw, rows = random.Random(seed), []
    for number in range(count):
        is_good, has_refund = draw.random() < 0.8, draw.random() < 0.4
        row = {"id": f"i{number}", "prompt": f"Question {number}", "split": "selection"}
        if kind == "pairs":
            better, worse = ("a", "b") if number % 2 else ("b", "a")
            row |= {f"response_{better}": _response(draw, number, 1, False), "label": better}
            row |= {f"response_{worse}": _response(draw, number, 2 * has_refund, has_refund)}
        else:
            row |= {"response": _response(draw, number, is_good, has_refund), "system": "bot-v7"}
            row |= {"label" if kind == "answers" else "fine": is_good and not has_refund}
        rows.append(row | ({"references": ["anything"]} if kind == "answers" else {}))
    return rows


def failing(counts, system="bot", total=300, first=0):
    """Responses with so many of each fault, by its word."""
    words = [word for word, count in counts.items() for _ in range(count)]
    random.Random(first).shuffle(words := words + [""] * (total - len(words)))
    return [
        {"prompt": f"Question {number}", "system": system, "response": f"good {word} reply-{first + number}"}
        for number, word in enumerate(words)
    ]
