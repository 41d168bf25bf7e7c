"""The files that the docs' examples read: a shop's support questions, with a bad, a vague and a good reply to each."""

import csv
import io
import random
from datetime import datetime, timedelta

TOPICS = {
    "returns": (
        "How do I return order {}?",
        "Returns are free for 30 days, with the label in the parcel.",
        ("We hope that you enjoy your order.", "You can send it back to us.", "Use the label in the parcel."),
    ),
    "delivery": (
        "When will order {} arrive?",
        "Orders arrive within three working days.",
        ("Our vans are all electric now.", "It should be with you soon.", "Within three working days."),
    ),
    "billing": (
        "Where is the invoice for order {}?",
        "Invoices are on the account page, under Orders.",
        ("We accept all the major cards.", "It is on our website.", "On your account page, under Orders."),
    ),
}
ENDINGS = ("", " Thanks!", " Kind regards.", " Thank you for asking.")


def quality(text):
    """What the scripted judge makes of a reply: -3, 0 or 3."""
    return sum(
        3 * (step - 1) * (reply in text) for *_, replies in TOPICS.values() for step, reply in enumerate(replies)
    )


FAULTS = {"something else": "off topic", "vague": "too vague", "rude": "rude tone"}
RUDE = " Stop asking."


def reason(text):
    """What the scripted judge finds wrong with a reply."""
    if RUDE in text:
        return "It is rude to the customer."
    return "It talks of something else." if quality(text) < 0 else "It is too vague to act on."


def outputs(count, weights, seed, first=1001):
    """One system's replies, which are bad, vague and good in the proportions of `weights`."""
    draw, rows = random.Random(seed), []
    for number in range(first, first + count):
        category = list(TOPICS)[number % len(TOPICS)]
        question, context, replies = TOPICS[category]
        response = draw.choices(replies, weights)[0] + draw.choice(ENDINGS)
        rows.append({"prompt": question.format(number), "context": context, "response": response, "category": category})
    return rows


def logs(days, first=datetime(2026, 3, 2)):
    """Some hundred replies a day, which are far worse on the last day but one."""
    return [
        row | {"time": f"{first + timedelta(days=day, minutes=number):%Y-%m-%d %H:%M}"}
        for day in range(days)
        for number, row in enumerate(
            outputs(150 + 10 * day, (4, 0, 6) if day == days - 2 else (1, 0, 12), day, 1000 * day)
        )
    ]


def label(a, b, draw):
    """The better of two replies, but one time in ten the other."""
    lead = (quality(a) - quality(b)) * (1 if draw.random() < 0.9 else -1)
    return "tie" if lead == 0 else "ab"[lead < 0]


def labelled_pairs(count):
    draw, sides = random.Random(0), [outputs(2 * count, (1, 1, 1), seed, first=5001) for seed in (1, 2)]
    unequal = [(a, b) for a, b in zip(*sides, strict=True) if quality(a["response"]) != quality(b["response"])]
    return [
        {"Question": a["prompt"], "Context": a["context"], "Response A": a["response"], "Response B": b["response"]}
        | {"Winner": label(a["response"], b["response"], draw).upper()}
        for a, b in unequal[:count]
    ]


def labelled_by_policy(count):
    """Any reply fails that is not good or that promises a refund. The first one's label is a slip."""
    draw, rows = random.Random(0), outputs(count, (1, 0, 4), 1)
    for number, row in enumerate(rows, 1):
        promises = draw.random() < 0.3
        is_fine = (quality(row["response"]) > 0 and not promises) != (number == 1)
        row["response"] += " We will refund you." * promises
        comment = "Only a person may promise money." * (promises and number < 10)
        row |= {"id": f"r{number}", "fine": "pass" if is_fine else "fail", "comment": comment}
    return rows


def as_csv(rows, columns=None):
    writer = csv.DictWriter(file := io.StringIO(), columns or list(rows[0]), extrasaction="ignore")
    writer.writeheader()
    writer.writerows(rows)
    return file.getvalue()
