from datetime import date

import pytest

from models.calendar import Calendar, Holiday


@pytest.mark.parametrize(
    ("day", "expected"),
    [
        (date(2025, 3, 5), "workday"),
        (date(2025, 3, 8), "weekend"),
        (date(2025, 10, 1), "holiday"),
        (date(2025, 10, 4), "holiday"),  # a Saturday inside the break
        (date(2025, 10, 11), "workday"),  # a Saturday worked to pay for it
    ],
)
def test_day_types_follow_the_decree(day, expected):
    assert Calendar().day_type(day) == expected


def test_operators_dates_override_the_countrys():
    calendar = Calendar("CN", extra_holidays=[date(2025, 3, 7)], extra_workdays=[date(2025, 3, 15)])
    assert calendar.holidays_between(date(2025, 3, 9), date(2025, 3, 9))[0].length == 3
    assert calendar.is_make_up_workday(date(2025, 3, 15))


def test_only_a_worked_weekend_day_is_a_make_up_workday():
    calendar = Calendar("CN")
    assert [day for day in range(1, 32) if calendar.is_make_up_workday(date(2025, 10, day))] == [11]


def test_first_country_is_home_and_takes_the_operators_dates():
    calendar = Calendar(["HK", "CN"], extra_holidays=[date(2025, 3, 5)])
    (mainland,) = calendar.abroad
    assert [each.day_type(date(2025, 12, 25)) for each in (calendar, mainland)] == ["holiday", "workday"]
    assert [each.day_type(date(2025, 3, 5)) for each in (calendar, mainland)] == ["holiday", "workday"]


def test_hong_kong_is_off_on_saturdays_and_at_easter():
    calendar = Calendar("HK")
    assert calendar.day_type(date(2025, 3, 8)) == "weekend"
    assert calendar.holidays_between(date(2025, 4, 18), date(2025, 4, 18))[0].length == 4


def test_holiday_comes_whole_and_keeps_its_name_from_year_to_year():
    calendar = Calendar("CN")
    (earlier,) = calendar.holidays_between(date(2024, 2, 12), date(2024, 2, 12))
    assert calendar.holidays_between(date(2025, 2, 1), date(2025, 3, 1)) == [
        Holiday(earlier.name, festival=date(2025, 1, 29), first=date(2025, 1, 28), last=date(2025, 2, 4))
    ]


def test_calendar_runs_out_where_make_up_workdays_are_not_yet_decreed():
    far = date(2060, 6, 1)
    assert not Calendar("CN").has_run_out(date(2025, 6, 1))
    assert Calendar("CN").has_run_out(far)
    assert Calendar(["HK", "CN"]).has_run_out(far)
    assert not Calendar("CN", extra_workdays=[date(2060, 10, 9)]).has_run_out(far)


def test_calendar_made_of_rules_lasts_as_long_as_the_rules():
    assert not Calendar("US").has_run_out(date(2060, 6, 1))
    assert Calendar("US").has_run_out(date(2200, 6, 1))


def test_calendar_needs_a_country():
    with pytest.raises(ValueError, match="at least one country"):
        Calendar([])
