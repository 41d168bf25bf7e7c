"""The macro that `exact_match` and `contains` compare by, in plain DuckDB."""

from pathlib import Path

import duckdb
import pytest
from jinja2 import Template

MACROS = Template((Path(__file__).parents[2] / "dbt_project" / "macros" / "text.sql").read_text("utf-8")).module

EQUAL = [
    ("2", "2.0", "+2", "02", "Two.", "$2$", "\\boxed{2}"),
    ("12,000,000", "12000000", "1.2e7", "12,000,000.00"),
    ("3/4", "\u00be", "0.75", ".750", "\\frac{3}{4}"),
    ("-8", "\u22128", "\u20138", "(-8.0)"),
    ("20%", "20 %", "20 percent", "20.0%"),
    ("\u20ac6", "6 \u20ac", "\u20ac 6.00"),
    ("The U.S.", "us"),
    ("1914-18", "1914\u201318"),
    *((text,) for text in ("8", "20", "200", "6", "$6", "-$6", "34", "2.71", "271", "C", "C++", "C#", "2:30", "230")),
    *((text,) for text in ("1.2.0", "1.2", "12345678901234567890", "12345678901234567891", "0", "100", "1")),
]


def normalised(texts):
    query = f"select text, {MACROS.normalised('text')} from (select unnest(?) as text)"
    return dict(duckdb.execute(query, [texts]).fetchall())


def test_spellings_of_one_thing_are_equal_and_all_else_differs():
    found = normalised([text for group in EQUAL for text in group])
    assert [group for group in EQUAL if len({found[text] for text in group}) > 1] == []
    assert len(set(found.values())) == len(EQUAL)


def test_a_number_is_one_word():
    words = {
        "It is -4.": "it is -4",
        "x=-4": "x = -4",
        "About 2.71, or 5/8.": "about 2.71 or 0.625",
        "In 1914[2], a 5-year plan": "in 1914 2 5 year plan",
        "Learn C#, then C++.": "learn c# then c++",
    }
    assert normalised(list(words)) == words


# The response, the reference, and whether it is equal to it, contains it, or neither. Model-labelled.
MATCHES = {
    "equal": [
        *(("A", "A"), ("A.", "A"), ("(A)", "A"), ("(B)", "B"), ("a", "A"), ("vitamin a", "Vitamin A")),
        *(("A dog", "the dog"), ("Once Upon A Time", "Once upon a time"), ('"A Day"', "day"), ("a major", "A major")),
        *(("\u1109\u1161\u1100\u116a", "사과"), ("cafe\u0301", "café"), ("か\u3099", "が"), ("мои\u0306", "МОЙ")),
        *(("\uff14\uff12", "42"), ("\uff21\uff22", "ab"), ("\uff15\uff10\uff05", "50%"), ("ΟΔΌΣ", "οδός")),
        *(
            ("Röntgen", "Rontgen"),
            ("São Paulo", "Sao Paulo"),
            ("Nguyễn", "Nguyen"),
            ("Thomas à Becket", "Thomas a Becket"),
        ),
    ],
    "contains": [
        *(("The answer is A", "A"), ("The answer is B", "B"), ("A is right", "A"), ("I pick A since it fits", "A")),
        *(("Vitamin A Deficiency", "vitamin a"), ("It is in A major.", "A major"), ("He was a poet.", "A poet")),
        *(("यह दिल है", "दिल"), ("กินข้าวแล้ว", "ข้าว"), ("これはかぎです", "かぎ"), ("Röntgen и мой", "rontgen")),
    ],
    "neither": [
        *(("B", "A"), ("It is a tricky one, but C.", "A"), ("A tricky one, but C.", "A"), ("C", "A, C")),
        *(("Vitamin C", "Vitamin A"), ("Hepatitis B", "Hepatitis A"), ("plan b", "plan a"), ("C minor", "A minor")),
        *(("B and C", "A and C"), ("type b blood", "type a blood"), ("B C", "A B C")),
        *(("दल", "दिल"), ("काम", "कम"), ("ข้าว", "ขาว"), ("ไม้", "ไม"), ("かぎ", "かき"), ("パン", "ハン"), ("ｶﾞ", "ｶ")),
        *(("мой", "мои"), ("má", "ma"), ("πότε", "ποτέ"), ("كَتَبَ", "كُتُب"), ("سأل", "سال"), ("שָׂם", "שָׁם"), ("கல்", "கால்")),
    ],
}


@pytest.mark.parametrize("expected", MATCHES)
def test_marks_and_letters_that_change_a_word_are_kept(expected):
    found = normalised([text for pair in MATCHES[expected] for text in pair])

    def match(response, reference):
        return "equal" if response == reference else "contains" if f" {reference} " in f" {response} " else "neither"

    assert [pair for pair in MATCHES[expected] if match(*map(found.get, pair)) != expected] == []
