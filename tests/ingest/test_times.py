"""Dates, as people write them."""

from datetime import datetime

import pytest

from judgehouse.ingest.errors import InputError
from judgehouse.ingest.times import Unreadable, moment_since, period_of, times_of

DAY, MOMENT = datetime(2026, 4, 3), datetime(2026, 4, 3, 14, 30)


def read(*texts, column="time"):
    return times_of([{column: text} for text in texts])


@pytest.mark.parametrize(
    "text",
    [
        "2026-04-03",
        "2026/04/03",
        "2026.4.3",
        "20260403",
        20260403,
        "03.04.2026",
        "3.4.26",
        "3 April 2026",
        " 3-Apr-26 ",
        "Apr 3, 2026",
        "Friday, April 3rd, 2026",
        "APRIL 3 2026",
        "2026年4月3日",
    ],
)
def test_a_day(text):
    assert read(text) == [DAY]


@pytest.mark.parametrize(
    "text",
    [
        "2026-04-03T14:30:00Z",
        "2026-04-03 16:30+02:00",
        "2026-04-03 14:30:00 UTC",
        "Apr 3, 2026, 2:30 PM",
        1775226600,
        1775226600000,
        "1775226600000000000",
        1775226600.0,
        "Fri, 03 Apr 2026 09:30:00 -0500",
        "03.04.2026 14:30",
        "03/Apr/2026:14:30:00 +0000",
        "Fri Apr 03 2026 16:30:00 GMT+0200 (Central European Summer Time)",
        "2026-04-03T14:30:00.000000000Z",
    ],
)
def test_a_moment(text):
    assert read(text) == [MOMENT]


@pytest.mark.parametrize(
    "text", ["April 2026", "14:30", "3 April", "2026-04-03 14:30 EST", "31/02/2026", "soon", 46115, "26-12-20"]
)
def test_what_is_no_whole_date_among_dates_is_named(text):
    assert isinstance(read("2026-04-01", text)[1], Unreadable)


def test_other_rows_settle_which_of_day_and_month_comes_first():
    assert read("03/04/2026", "13/04/2026")[0] == read("4/3/26", "4/13/26")[0] == DAY
    assert read("4/3/2026 2:30 PM", "4/13/2026 1:00 AM")[0] == MOMENT
    assert read("04-04-2026") == [datetime(2026, 4, 4)]
    for others in ((), ("04/04/2026", "2026-04-13", "13.04.2026"), ("13/04/2026", "04/13/2026")):
        assert "may be 3 April or 4 March" in read("03/04/2026", *others)[0].problem


def test_the_column_is_the_first_that_holds_dates():
    assert times_of([{"Time": "14:30", "Date": "2026-04-03"}, {"Date": "N/A"}, {}]) == [MOMENT, None, None]
    assert isinstance(times_of([{"timestamp": "2026-04-03 14:30 EST", "created_at": "2024-01-01"}])[0], Unreadable)
    assert read(0.8, 1200, "slow") == read("2026-04-03", "", None, column="birthday") == [None] * 3
    assert times_of([{"time_a": "2026-04-03", "time_b": "2026-04-03 14:30"}]) == [MOMENT]


def test_since_and_weeks():
    assert moment_since("36h", MOMENT) == datetime(2026, 4, 2, 2, 30)
    assert moment_since("2 Weeks", DAY) == moment_since("14d", DAY) == moment_since("2026-03-20", DAY)
    assert period_of(datetime(2026, 4, 5, 23), "week") == "2026-03-30"
    for text in ("7", "03/04/2026", "1m", ""):
        with pytest.raises(InputError, match="as in 24h"):
            moment_since(text, DAY)
