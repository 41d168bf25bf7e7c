from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from judgehouse.flows.messages.standings import standing_in_words
from judgehouse.flows.messages.wrapping import INTERVAL, fit_prose, fit_table


@given(st.lists(st.text("ab 字\n", max_size=120), min_size=1, max_size=4), st.integers(0, 14))
def test_a_table_fits_and_loses_no_figure(texts, count):
    header = [*(f"text {n}" for n in range(len(texts))), *(f"some figure {n}" for n in range(count))]
    figures = [f"{100 + n}.5%" for n in range(count)]
    drawn = fit_table(header, [texts + figures], range(len(texts), len(header)), 80)
    assert max(map(cell_len, drawn.split("\n"))) <= 80
    assert all(drawn.count(figure) == 1 for figure in figures)
    assert drawn.count("字") >= "".join(texts).count("字")


def test_an_interval_stays_beside_its_figure_and_the_name_is_repeated():
    header, row = ["judge", "a", INTERVAL, "b", INTERVAL], ["j", "1.0", "0.5 to 1.5", "2.0", "1.5 to 2.5"]
    lines = [line.split() for line in fit_table(header, [row], range(1, 5), 33).splitlines()]
    assert [line for line in lines if "j" in line] == [
        ["j", "1.0", "0.5", "to", "1.5"],
        ["j", "2.0", "1.5", "to", "2.5"],
    ]


def test_prose_breaks_between_sentences_where_it_can():
    assert fit_prose("One two. Three four five.", 20, "! ", "  ") == "! One two.\n  Three four five."


def test_a_smaller_error_is_the_better():
    best = {"judge": "j", "n": 50, "rmse": 1.0, "rmse_low": 0.8, "rmse_high": 1.2}
    for error, words in (
        (1.3, "is significantly better"),
        (1.1, "is not significantly"),
        (0.7, "is not significantly"),
    ):
        assert words in standing_in_words("b", [best], {"method": "constant", "rmse": error}, "rmse")
