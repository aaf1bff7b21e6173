"""All 506 ODs of a line can be found, opened and downloaded."""

from itertools import permutations
from urllib.parse import urlencode

import pandas as pd
import pytest
from playwright.sync_api import expect

from streams.web.spelling import AT_START, NO_MATCH, WHOLE, WITHIN, folded, match
from tests import oracle
from tests.feeds import as_records, query
from tests.servers import eventually, fetch
from tests.web.pages import download, english_on, figure, get_json

STATIONS = [
    *(
        f"{city}{side}"
        for city in ("北京", "天津", "济南", "徐州", "南京", "无锡", "苏州")
        for side in "东西南"
    ),
    "昆山南",
    "上海虹桥",
]
ODS = list(permutations(STATIONS, 2))


@pytest.mark.parametrize(
    ("typed", "name", "fit"),
    [
        ("hh", "后海", WHOLE),
        ("Hou hai", "后海", WHOLE),
        ("后h", "后海", WHOLE),
        ("shhq", "上海虹桥", WHOLE),
        ("sh", "上海虹桥", AT_START),
        ("hongq", "上海虹桥", WITHIN),
        ("cq", "重庆", WHOLE),
        ("luan", "六安", WHOLE),
        ("cgm", "车公庙", WHOLE),
        ("zocalo", "Zócalo", WHOLE),
        ("cross", "King's Cross", WITHIN),
        ("시청", "시청", WHOLE),
        ("hg", "后海", NO_MATCH),
        ("a" * 100, "啊" * 99, NO_MATCH),
    ],
)
def test_a_name_is_found_by_its_letters_its_pinyin_or_its_initials(typed, name, fit):
    assert match(folded(typed), name) == fit


def test_the_quietest_od_opens_with_its_own_share_of_bots_and_downloads_have_every_od(without_broker, page):
    rare, events = ODS[-1], []
    for n, (origin, destination) in enumerate(ODS):
        events += [
            query("08:00", f"u{n}.{k}", f"10.{n // 250}.{n % 250}.{k}", 1 + k % 3, origin, destination)
            for k in range(1 if (origin, destination) == rare else 3 + n % 4)
        ]
    events += [query(f"08:{s // 60:02}:{s % 60:02}", "", "10.9.9.9", 2, *rare) for s in range(900)]
    events += [query("08:40", f"late{n}", f"10.8.0.{n}", 1, *ODS[n]) for n in range(70)]
    queries = pd.DataFrame(events).sort_values("time", kind="stable", ignore_index=True)
    without_broker.produce(as_records(queries, len(queries)), without_broker.queries_topic)
    url = without_broker.start_worker().ready().url
    eventually(lambda: get_json(f"{url}/api/railway")["od_count"] == 506)
    queries = queries.assign(
        od=queries["origin"] + ">" + queries["destination"], bot=oracle.verdicts(queries)
    )
    true = queries.groupby("od")["bot"].agg(bot_clicks="sum", bot_share="mean")
    assert ">".join(rare) not in get_json(f"{url}/api/railway")["ods"] and true["bot_share"].max() > 0.9

    page.goto(f"{url}/railway")
    expect(page.locator("#heat")).to_contain_text("24 of 506 ODs")
    page.get_by_label("Find a station or OD").fill("shhq ksn")
    page.keyboard.press("Enter")
    expect(page.locator(".heat tr:has(td[aria-current]) th")).to_have_attribute("title", " → ".join(rare))
    expect(figure(page, "Bots' share of this OD")).to_have_text(f"{true['bot_share']['>'.join(rare)]:.0%}")

    bots, demand = download(page, "bots").set_index("od").sort_index(), download(page, "heat")
    pd.testing.assert_frame_equal(bots[true.columns], true, atol=0.001)
    assert len(demand) == 506 * 15
    assert demand.groupby("od")["bot_clicks"].sum().equals(true["bot_clicks"])
    seen = demand[demand["seen"] > 0].set_index(["od", "travel_date"])["seen"]
    assert seen.to_dict() == queries[~queries["bot"]].groupby(["od", "travel_date"]).size().to_dict()
    for od in true.index[::23]:
        assert get_json(f"{url}/api/search?{urlencode({'q': od})}")["ods"][0] == od
        assert get_json(f"{url}/api/railway?{urlencode({'od': od})}")["chosen"]["od"] == od

    assert fetch(f"{url}/api/railway?od=A%3EB")[0] == 404
    page.get_by_role("button", name="中文").click()
    expect(page.locator("#heat")).to_contain_text("共 506 个")
    assert english_on(page) == []
    page.goto(f"{url}/railway?od=甲>乙")
    expect(page.locator("#problem")).to_contain_text("30 分钟内加入")
    expect(page.locator("#alerts")).to_be_visible()
