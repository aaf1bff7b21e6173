"""A line that can be worked by hand: A, B and C, two minutes apart, with 500 places every 5 minutes."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from streams.cli.main import app
from streams.core.errors import UserError
from tests.reports import texts_of, untranslated
from tests.small_network import LINKS, written

WEDNESDAY = "2025-03-12"


@pytest.fixture(autouse=True)
def line():
    written(
        links="from,to,line,seconds\nA,B,Red,120\nB,C,Red,120\n",
        lines="line,capacity\nRed,500\n",
        timetable="start,end,headway_s\n06:00,23:00,300\n",
    )
    write_od(*((WEDNESDAY, hour, "A", "C", 1200) for hour in (8, 9)))


def write_od(*rows):
    table = [(f"{day} {hour:02}:00", *rest) for day, hour, *rest in rows]
    pd.DataFrame(table, columns=["time", "origin", "destination", "trips"]).to_csv("od.csv", index=False)


def declare(name, start, end, day=WEDNESDAY, **fields):
    lines = [f"{key.rstrip('_')} = {json.dumps(value)}" for key, value in fields.items()]
    with Path("railpulse.toml").open("a") as file:
        print(
            f"[[{name}]]", f"start = {day}T{start}:00", f"end = {day}T{end}:00", *lines, sep="\n", file=file
        )


def whatif(*options, table="od.csv", day=WEDNESDAY):
    arguments = ["whatif", str(table), "--network", "network", "--date", day, "--out", "out", *options]
    done = CliRunner().invoke(app, arguments, catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return *results("out"), done.output


def results(folder):
    summary = json.loads(Path(folder, "summary.json").read_text())
    assert summary["trips"] == summary["carried"] + summary["no_path"] + summary["still_waiting"]
    sections, stations = (pd.read_csv(f"{folder}/{name}.csv") for name in ("sections", "stations"))
    assert stations["waiting"].max() == pytest.approx(summary["most_waiting"], abs=0.6)
    assert stations["no_path"].sum() == pytest.approx(summary["no_path"], rel=1e-3, abs=1)
    assert not (sections["carried"] > sections["capacity"]).any()
    return summary, sections, stations


def test_with_room_everyone_is_carried_after_half_a_headway():
    summary, sections, stations, _ = whatif()
    assert list(sections) == ["time", "line", "from", "to", "demand", "carried", "capacity"]
    assert list(stations) == ["time", "station", "left_behind", "waiting", "held_outside", "no_path"]
    hours = pytest.approx(2400 * 2.5 / 60, rel=0.05)
    wanted = {"trips": 2400, "carried": 2400, "no_path": 0, "still_waiting": 0}
    assert summary == wanted | {"waiting_hours": hours, "most_waiting": pytest.approx(100, rel=0.05)}
    assert sections.set_index(["time", "from", "to"]).loc[f"{WEDNESDAY} 08:30:00", "B", "C"].tolist() == [
        "Red",
        300,
        300,
        1500,
    ]


def test_a_crowd_queues_and_extra_trains_shorten_the_queue():
    declare("events", "08:00", "08:30", station="A", entries=5400)
    summary, sections, _, _ = whatif()
    # 200 come each minute and 100 leave, for half an hour. The queue swings by half a trainload.
    assert (summary["carried"], summary["most_waiting"]) == (7800, pytest.approx(3000 + 250, rel=0.05))
    at_worst = sections.set_index(["time", "from", "to"]).loc[f"{WEDNESDAY} 08:15:00", "A", "B"]
    assert at_worst.tolist() == ["Red", 3000, 1500, 1500]
    declare("loads.extra_trains", "08:00", "08:30", from_="A", to="C", trains=4)
    assert 1000 < whatif()[0]["most_waiting"] < 1100 + 500  # 167 now leave each minute


@pytest.mark.parametrize("spare_trains", [0, 2])
def test_advice_keeps_a_platform_within_capacity_and_gives_the_same_day_when_it_is_declared(spare_trains):
    Path("railpulse.toml").write_text(f"[loads]\nspare_trains = {spare_trains}\n")
    declare("events", "08:00", "08:30", station="A", entries=5400)
    plain, (advised, _, _) = whatif("--advise")[0], results("out/advised")
    assert (advised["carried"], advised["most_waiting"] <= 500 < plain["most_waiting"]) == (7800, True)
    advice = pd.read_csv("out/advice.csv").convert_dtypes()
    assert set(advice["kind"]) == ({"entry_limit", "extra_trains"} if spare_trains else {"entry_limit"})
    assert advice["start"].is_monotonic_increasing
    for row in advice.to_dict("records"):
        name, start, end = row.pop("kind").removesuffix("s"), row.pop("start")[11:16], row.pop("end")[11:16]
        declare(
            f"loads.{name}s", start, end, **{key: value for key, value in row.items() if value is not None}
        )
    assert whatif()[0] == advised
    assert not [*Path("out").glob("advi*.csv"), *Path("out").glob("advised/*")]


def test_an_ordinary_day_gets_no_advice():
    summary, _, _, said = whatif("--advise")
    assert (len(pd.read_csv("out/advice.csv")), results("out/advised")[0]) == (0, summary)
    assert "no advice" in said


def test_an_entry_limit_moves_the_queue_outside():
    declare("loads.entry_limits", "08:00", "09:00", station="A", people_per_5_minutes=50)
    summary, _, stations, _ = whatif()
    assert (summary["carried"], stations["held_outside"].max()) == (2400, 600)
    assert summary["waiting_hours"] == pytest.approx(300 + 100, rel=0.05)


def test_an_events_people_come_from_where_the_stations_usually_do_in_time_for_it():
    declare("events", "12:00", "12:30", station="C", exits=900)
    summary, sections, _, _ = whatif()
    coming = sections.query(f"`from` == 'A' and '{WEDNESDAY} 11:45' < time < '{WEDNESDAY} 12:30'")
    assert (summary["carried"], coming["carried"].sum()) == (3300, pytest.approx(900, abs=1))


@pytest.mark.parametrize(
    ("name", "fields", "no_path"),
    [
        ("closures", {"station": "A"}, 600),
        ("closures", {"station": "B"}, 0),
        ("closures", {"station": "C"}, 600),
        ("loads.closed", {"from_": "B", "to": "C"}, 600),
        ("loads.closed", {"from_": "C", "to": "B", "one_way": True}, 0),
    ],
)
def test_a_closure_leaves_its_people_without_a_path(name, fields, no_path):
    declare(name, "08:30", "09:00", **fields)
    declare(name, "08:40", "08:50", **fields)
    _, _, stations, _ = whatif()
    assert stations.groupby("station")["no_path"].sum().to_dict() == {
        "A": pytest.approx(no_path, rel=0.01),
        "B": 0,
        "C": 0,
    }


def test_people_after_the_last_train_still_wait_and_those_of_an_unknown_station_have_no_path():
    write_od(
        (WEDNESDAY, 23, "A", "C", 100),
        (WEDNESDAY, 8, "Z", "A", 7),
        (WEDNESDAY, 8, "A", "Z", 5),
        (WEDNESDAY, 9, "B", "B", 2),
    )
    summary, _, stations, said = whatif()
    assert (summary["carried"], summary["no_path"], summary["still_waiting"]) == (2, 12, 100)
    assert stations.query("station == 'Z'")["no_path"].sum() == pytest.approx(7, abs=0.3)
    assert "does not know Z" in said


def test_it_says_where_people_miss_the_last_train_and_that_the_advice_leaves_them_there():
    declare("events", "22:30", "23:00", station="A", entries=5000)
    summary, _, _, said = whatif("--advise")
    advised = results("out/advised")[0]["still_waiting"]
    assert summary["still_waiting"] > 2000
    for sentence in (
        f"after the last train: A ({summary['still_waiting']:,})",
        f"{advised:,} people still miss",
    ):
        assert sentence in said
        assert sentence in " ".join(texts_of("out/report.html"))
    declare("loads.extra_trains", "23:00", "23:30", from_="A", to="C", trains=6)
    summary, _, _, said = whatif()
    assert (summary["still_waiting"], "last train" in said) == (0, False)


@pytest.mark.parametrize("clocks", [["08:00"], ["07:30"], ["08:00", "17:00"], ["07:45", "17:30"]])
def test_a_table_of_peak_hours_alone_is_spread_over_an_hour_each(clocks):
    rows = "".join(f"{WEDNESDAY} {clock},A,C,1200\n" for clock in clocks)
    Path("od.csv").write_text(f"time,origin,destination,trips\n{rows}")
    summary, sections, _, said = whatif()
    assert (summary["carried"], sections["demand"].max()) == (1200 * len(clocks), 300)
    assert "taken to start an hour" in said


@pytest.mark.parametrize(("hour", "options"), [(3, []), (8, ["--od-time", "exit"])])
def test_a_whole_days_trips_are_not_taken_for_a_peak_hour_and_nor_is_one_hour_of_exits(hour, options):
    write_od((WEDNESDAY, hour, "A", "C", 1200))
    with pytest.raises(UserError, match="by the hour or finer"):
        whatif(*options)


def test_a_date_beyond_the_table_takes_the_usual_trips_of_its_day_type_with_a_new_station():
    days = {f"2025-03-{day:02}": 100 if day in (8, 9) else 200 + 2 * (day - 5) for day in (4, 5, 6, 8, 9)}
    rows = [(day, hour, "A", "B", trips) for day, trips in days.items() for hour in (8, 9)]
    write_od(*rows)
    assert (whatif(day="2025-04-16")[0]["trips"], whatif(day="2025-04-19")[0]["trips"]) == (400, 200)
    write_od(
        *rows,
        *(("2025-03-10", hour, *rest) for hour in (8, 9) for rest in (("A", "B", 200), ("C", "B", 500))),
    )
    assert (whatif(day="2025-04-16")[0]["trips"], whatif(day="2025-04-19")[0]["trips"]) == (1400, 700)


def test_without_a_timetable_trains_have_room_and_it_says_so():
    Path("network/timetable.csv").unlink()
    declare("events", "08:00", "08:30", station="A", entries=5400)
    declare("closures", "08:00", "08:30", "2025-03-13", station="A")
    summary, sections, stations, said = whatif()
    assert (summary["carried"], stations["left_behind"].sum(), sections["capacity"].count()) == (7800, 0, 0)
    assert "room for everyone" in said
    assert "other days: 1" in said


@pytest.mark.parametrize("seed", range(3))
def test_people_are_conserved_whatever_is_declared(seed):
    rng, names = np.random.default_rng(seed), list("ABCDEFZ")
    written(links=LINKS, lines="line,capacity\nRed,60\nBlue,90\n")
    write_od(
        *((WEDNESDAY, hour, a, b, rng.integers(99)) for hour in range(5, 24) for a in names for b in names)
    )

    def span():
        return [
            "{:02}:{:02}".format(*divmod(at, 60)) for at in np.sort(rng.choice(range(300, 1440), 2, False))
        ]

    for station in rng.choice(names[:-1], 3).tolist():
        declare("events", *span(), station=station, entries=300, exits=200)
        declare("closures", *span(), station=rng.choice(names[:-1]))
        declare("loads.entry_limits", *span(), station=station, people_per_5_minutes=seed * 9)
        declare("loads.closed", *span(), from_="B", to=rng.choice(list("ACEF")))
    assert whatif()[0]["trips"] == pd.read_csv("od.csv")["trips"].sum() + 1500


def test_a_day_on_which_the_clocks_change_keeps_its_people_and_their_times():
    Path("railpulse.toml").write_text(
        '[time]\nzone = "Europe/London"\ncountry = "GB-ENG"\nday_starts = "00:00"\n'
    )
    for day in ("2025-03-30", "2025-10-26"):
        write_od((day, 8, "A", "C", 1200), (day, 9, "A", "C", 1200))
        summary, sections, _, _ = whatif(day=day)
        assert (summary["carried"], sections["time"].min()) == (2400, f"{day} 08:00:00")


@pytest.mark.parametrize(
    ("declared", "day", "message"),
    [
        (("events", {"station": "Q"}), WEDNESDAY, "no station called Q"),
        (("loads.closed", {"from_": "A", "to": "Q"}), WEDNESDAY, "no station called Q"),
        (("closures", {"station": "A"}), "2025-03-15", "is a weekend, and the od table has none"),
    ],
)
def test_a_mistake_is_named(declared, day, message):
    declare(declared[0], "08:00", "09:00", **declared[1])
    with pytest.raises(UserError, match=message):
        whatif(day=day)


def test_the_report_draws_each_direction_and_can_be_in_chinese(browser, tmp_path):
    declare("events", "08:00", "08:30", station="A", entries=5400)
    declare("closures", "08:00", "08:30", station="B")
    declare("loads.closed", "09:30", "10:00", from_="B", to="C")
    declare("loads.extra_trains", "08:00", "08:30", from_="A", to="C", trains=1)
    declare("loads.entry_limits", "08:00", "08:15", station="A", people_per_5_minutes=900)
    whatif("--lang", "zh", "--advise")
    assert untranslated("out/report.html", "Red") == untranslated("out/advised/report.html", "Red") == []
    assert "7,800" in texts_of("out/report.html")
    page = browser.new_page()
    page.goto((tmp_path / "out/report.html").as_uri())
    assert (page.locator(".heatmaplayer image").count(), page.locator(".legend .traces").count()) == (4, 3)


@pytest.mark.parametrize(("start", "end"), [("03:00", "23:59"), ("08:00", "11:00"), ("17:30", "18:15")])
def test_on_bengalurus_trips_those_without_a_path_agree_with_a_plain_count(data, start, end):
    day, stops = "2025-08-12", pd.read_csv(data / "bengaluru/stops.csv")
    trips = pd.read_parquet(data / "bengaluru/od.parquet").query(
        f"'{day} 03:00' <= time < '2025-08-13 03:00'"
    )
    trips.to_parquet("od.parquet")
    Path("network/links.csv").unlink()
    written(
        stops=stops.to_csv(index=False),
        lines="line,capacity\nPurple,1626\nGreen,1626\nYellow,1626\n",
        timetable="start,end,headway_s\n03:00,27:00,180\n",
    )
    declare("loads.closed", start, end, day, from_="Halasuru", to="Trinity")
    summary = whatif(table="od.parquet", day=day)[0]

    # The network is a tree, so the closure parts the eastern end of the Purple line from the rest.
    stops["minute"] = ((40 + 60 * stops["km"]) / 60).fillna(0).groupby(stops["line"]).cumsum()
    purple, green, yellow = (
        stops[stops["line"] == name].set_index("station")["minute"] for name in stops["line"].unique()
    )
    east = purple.index[purple <= purple["Halasuru"]]
    # Minutes from the gates to the closure: a walk of 1, a wait of 1.5, the ride, and 3.5 for each change.
    away = 2.5 + np.minimum((purple - purple["Halasuru"]).abs(), (purple - purple["Trinity"]).abs())
    for line in (green, yellow):
        (junction,) = line.index.intersection(away.index)
        away = away.combine_first(away[junction] + 3.5 + (line - line[junction]).abs())
    parted = trips[trips["origin"].isin(east) != trips["destination"].isin(east)]
    first = parted["time"] + pd.to_timedelta(parted["origin"].astype(str).map(away), "min")
    before = [((pd.Timestamp(f"{day} {at}") - first) / pd.Timedelta("1h")).clip(0, 1) for at in (start, end)]
    assert summary["trips"] == trips["trips"].sum()
    assert summary["no_path"] == pytest.approx(parted["trips"] @ (before[1] - before[0]), rel=0.01)
