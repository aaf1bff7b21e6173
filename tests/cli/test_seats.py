from functools import reduce
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

from streams.cli.main import app
from streams.core.errors import UserError
from tests.reports import texts_of, untranslated

TRAINS = """train,station,order,km,seats
G1,C,3,300,
G1,A,1,0,100
G1,B,2,100,
G2,C,1,300,50
G2,A,2,0,50
"""
HEAD = "origin,destination,travel_date,"
DEMAND = f"""{HEAD}passengers
A,B,2027-02-05,80
A,C,2027-02-05,60
B,C,2027-02-05,10
C,A,2027-02-05,20
C,X,2027-02-05,7
A,C,2027-02-06,30
"""
SOLD = "travel_date,train,origin,destination,seats\n"
HOT = f"{HEAD}seen,usual,p10,p50,p90\nA,C,2027-02-05,300,400,450,500,560\n"


def seats(demand=DEMAND, trains=TRAINS, *options, **files):
    for name, text in {"trains": trains, **files}.items():
        Path(f"{name}.csv").write_text(text)
        options += (f"--{name}", f"{name}.csv")
    Path("demand.csv").write_text(demand)
    return (
        CliRunner()
        .invoke(app, ["seats", "demand.csv", "--out", "out", *options], catch_exceptions=False)
        .stdout
    )


def rows(name):
    return Path(f"out/{name}.csv").read_text("utf-8-sig").splitlines()


def test_a_plan_has_its_seats_loads_unserved_demand_and_extra_train():
    said = seats()
    assert "No train calls at X" in said and "Without a seat: 40\nWithout a direct train: 7\n" in said
    assert rows("allocation") == [
        "travel_date,train,origin,destination,seats",
        "2027-02-05,G1,A,B,40",
        "2027-02-05,G1,A,C,60",
        "2027-02-05,G1,B,C,10",
        "2027-02-05,G2,C,A,20",
        "2027-02-06,G1,A,C,30",
    ]
    assert rows("sections")[:4] == [
        "travel_date,train,from,to,km,seats,allocated,passengers,load_factor",
        "2027-02-05,G1,A,B,100,100,100,100,1",
        "2027-02-05,G1,B,C,200,100,70,70,0.7",
        "2027-02-05,G2,C,A,300,50,20,20,0.4",
    ]
    assert rows("unserved")[1:] == [
        "2027-02-05,A,B,80,40,40,4000,no_seat",
        "2027-02-05,C,X,7,0,7,,no_direct_train",
    ]
    assert rows("extra_trains")[1:] == ["2027-02-05,G1,A,B,40,4000,0.4,A → B"]
    assert "39,000" in texts_of("out/report.html")


def test_a_date_with_no_demand_or_no_train_for_it_gets_an_empty_plan():
    seats(f"{HEAD}passengers\nA,B,2027-02-05,0\nX,Y,2027-02-06,0\n")
    assert [len(rows(name)) for name in ("allocation", "sections", "unserved", "extra_trains")] == [
        1,
        7,
        1,
        1,
    ]


def test_sold_seats_stay_with_their_ods_even_those_that_the_demand_lacks():
    seats(sold=f"{SOLD}2027-02-05,G1,A,B,70\n2027-02-06,G1,B,C,90\n")
    found = pd.read_csv("out/allocation.csv").query("train == 'G1'")
    assert found[["origin", "destination", "seats"]].to_numpy().tolist() == [
        *(["A", "B", 70], ["A", "C", 30], ["B", "C", 10]),
        *(["A", "C", 10], ["B", "C", 90]),
    ]


def test_clicks_become_passengers_at_the_rate_of_the_sales():
    past = "".join(f"A,C,2027-01-{day},100,40,400\n" for day in range(10, 30))
    assert "estimated from clicks" in seats(HOT, sales=f"{HEAD}seats,sales,clicks\n{past}")
    assert pd.read_csv("out/sections.csv")["passengers"][0] == pytest.approx(50, rel=0.05)


def test_passengers_that_hot_has_worked_out_need_no_sales():
    head, row = HOT.splitlines()
    assert "estimated from clicks" in seats(
        f"{head},passengers_p10,passengers_p50,passengers_p90\n{row},9,9,9"
    )
    assert rows("allocation")[1:] == ["2027-02-05,G1,A,C,9"]


def test_sales_given_again_do_not_change_the_passengers_that_hot_gave():
    head, row = HOT.splitlines()
    hot = f"{head},passengers_p10,passengers_p50,passengers_p90\n{row},9,9,9"
    assert "--sales is not used" in seats(hot, sales=f"{HEAD}seats,sales\nA,C,2027-01-22,100,40\n")
    assert rows("allocation")[1:] == ["2027-02-05,G1,A,C,9"]


def test_passengers_that_rest_on_usual_clicks_for_past_dates_are_marked_as_rough():
    assert "rougher" in seats(HOT.replace("-02-", "-03-"), sales=f"{HEAD}sales\nA,C,2027-01-22,40\n")


def test_a_plan_is_read_back_as_sold_whatever_its_names_begin_with():
    names = {"G1": "=G1", "A,": "-A,", "B,": "'s-B,"}
    demand, trains = (
        reduce(lambda text, name: text.replace(name, names[name]), names, one) for one in (DEMAND, TRAINS)
    )
    seats(demand, trains)
    planned = rows("allocation")
    assert planned[1] == "2027-02-05,'=G1,'-A,'s-B,40"
    seats(demand, trains, sold="\n".join(planned))
    assert rows("allocation") == planned


def test_the_chinese_report_has_no_english_and_the_tables_keep_their_names():
    seats(DEMAND, TRAINS, "--lang", "zh")
    assert untranslated("out/report.html") == []
    assert rows("unserved")[0] == "travel_date,origin,destination,demand,seats,unserved,unserved_km,reason"


def test_names_stay_text_in_the_page_and_the_tables(browser):
    seats(DEMAND, TRAINS.replace("G1", "=<b>G1</b>"))
    page = browser.new_page()
    page.goto(Path("out/report.html").absolute().as_uri())
    assert "=<b>G1</b>" in page.locator(".ytick").all_text_contents()
    assert page.locator("b").count() == 0
    assert rows("allocation")[1] == "2027-02-05,'=<b>G1</b>,A,B,40"


@pytest.mark.parametrize(
    ("files", "problem"),
    [
        ({"demand": HOT}, "clicks, not passengers. Give --sales"),
        ({"sales": f"{HEAD}sales\nA,C,2027-01-05,3\n"}, "Leave out --sales"),
        ({"demand": f"{HEAD}p50\nA,C,2027-02-05,3\n"}, "A to C on 2027-02-05 has neither passengers nor"),
        ({"demand": f"{HEAD}p10,p50,p90\nA,C,2027-02-05,5,3,9\n"}, "p10 <= p50 <= p90"),
        ({"demand": f"{HEAD}passengers\nB,A,2027-02-05,3\n"}, "No train in trains.csv serves an OD"),
        ({"demand": f"{HEAD}passengers\nA,C,05/02/2027,3\n"}, "Write them as 2027-01-31.$"),
        ({"trains": "train,station,order,km\nG1,A,1,0\n"}, "no column called seats. Check the spelling"),
        ({"trains": TRAINS + "G3,A,1,0,50\n"}, "row 7, is the only stop of train G3"),
        ({"trains": TRAINS + "G1,D,3,400,50\n"}, "row 7, repeats an order of train G1"),
        ({"trains": TRAINS + "G1,A,4,400,50\n"}, "row 7, repeats a station of train G1"),
        ({"trains": TRAINS + "G1,D,4,250,50\n"}, "row 7, has a km that does not keep rising"),
        ({"trains": TRAINS + "G1,D,4,,50\n"}, "row 7, has no km"),
        ({"trains": TRAINS.replace("0,100", "0,")}, "row 3, has no seats for train G1"),
        ({"trains": TRAINS + "".join(f"G3,S{n},{n},{n},9\n" for n in range(800))}, "Plan each line"),
        ({"sold": f"{SOLD}2027-02-05,G2,A,C,1\n"}, "is not a trip that train G2 makes"),
        ({"sold": f"{SOLD}2027-02-05,G1,A,C,101\n"}, "than the 100 seats of train G1 from A to B"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(files, problem):
    with pytest.raises(UserError, match=problem):
        seats(**files)
