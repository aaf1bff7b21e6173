"""Every `railpulse` command in the docs is parsed by the real command line, and those that can be are run."""

import re
import shlex
import shutil
import tomllib
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

from infra.local_kafka import free_port
from infra.reference_docs import commands
from streams.cli.main import app
from streams.core.config import Settings
from tests import oracle
from tests.docs.pages import PAGES, ROOT, blocks, name_of
from tests.servers import eventually, fetch

# They run until stopped, need a worker, a trained model or a mistake, train at length, or make millions of events.
ONLY_PARSED = re.compile(
    r"railpulse (demo|run|send|tail|modes|models (refit|rollback)|rejects retry|backtest (flow|od|daily))\b"
    r"|history delete|railpulse simulate(?!.*--trips)|--broker|--target|--test-alert"
)
FILE_NAME = re.compile(r"[^-].*\.(csv|xlsx?|log|parquet|jsonl|js|gz|toml|html)|logs")
WRITTEN_TO = ("--out", "--report", "--holiday-totals")
LAST_DAY = "2025-03-12"


def lines_of(page):
    text = "\n".join(blocks(page, "sh", "console")).replace("\\\n", "")
    found = re.findall(r"^(?:\$ |docker compose exec \S+ )?(railpulse .*)", text, re.MULTILINE)
    return [shlex.split(line, comments=True) for line in found]


def matching(pattern):
    return sorted(map(str, Path().glob(pattern)))


def run(*words):
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    assert result.exit_code == 0, result.output


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    """Small, simulated, and under the names that the docs use."""
    folder = tmp_path_factory.mktemp("files")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        city = "simulate --stations 10 --trips 2000 --date 2025-03-10 --days 3"
        run(*f"{city} --out days.csv --network network".split())
        run(
            *[
                "simulate",
                "--queries",
                "1000",
                "--date",
                "2025-03-10",
                "--days",
                "3",
                "--out",
                "queries.jsonl",
            ]
        )
        taps = pd.read_csv("days.csv", dtype=str, keep_default_na=False)
        Path("export").mkdir()
        for number, (_, day) in enumerate(taps.groupby(taps["time"].str[:10]), 1):
            day.to_csv(f"export/day-{number}.csv", index=False)
        taps[taps["time"].between(f"{LAST_DAY} 07", f"{LAST_DAY} 09")].to_csv("taps.csv", index=False)
        counts = [(*key, *n) for key, n in oracle.counts(taps).items()]
        pd.DataFrame(counts, columns=["time", "station", "entries", "exits"]).to_csv(
            "counts.csv", index=False
        )
        trips = [(*key, n) for key, n in oracle.trips(taps).items()]
        pd.DataFrame(trips, columns=["time", "origin", "destination", "trips"]).to_csv("od.csv", index=False)
        dates = pd.date_range(end=LAST_DAY, periods=120)
        passengers = np.random.default_rng(0).poisson(np.where(dates.day_of_week < 5, 9000, 6000))
        pd.DataFrame({"date": dates, "series": "all", "passengers": passengers}).to_csv(
            "daily.csv", index=False
        )
        Path("logs").mkdir()
        for name in ("access.log", "logs/past.log"):
            shutil.copy("queries.jsonl", name)
    return folder


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_command_is_one_that_the_command_line_takes(page):
    known = dict(commands())
    for words in lines_of(page):
        length = 2 if " ".join(words[:2]) in known else 3
        known[" ".join(words[:length])].make_context(words[1], words[length:])


@pytest.mark.parametrize("page", [page for page in PAGES if lines_of(page)], ids=name_of)
def test_commands_run_in_a_page_s_order_wherever_their_input_can_be_simulated(
    page, files, redis_server, monkeypatch, subtests
):
    shutil.copytree(files, ".", dirs_exist_ok=True)
    monkeypatch.setenv("RAILPULSE_REDIS__URL", redis_server.url)
    run("history", "import", "counts.csv")  # so that Redis holds something
    for words in lines_of(page):
        if words[2:] == ["import", "railpulse.backup"]:
            redis_server.client.flushall()
        after = dict(zip(words[1:], words, strict=False))
        inputs = [one for one in after if FILE_NAME.fullmatch(one) and after[one] not in WRITTEN_TO]
        if not ONLY_PARSED.search(line := " ".join(words)) and all(map(matching, inputs)):
            with subtests.test(line):
                given = [LAST_DAY if after[one] == "--test-from" else one for one in words[1:]]
                run(*(path for one in given for path in matching(one) or [one]))
                assert all(Path(one).exists() for one in after if after[one] in WRITTEN_TO)


def test_readme_s_live_commands_count_a_file_and_every_metric_then_served_is_documented(
    files, without_broker
):
    shutil.copy(files / "taps.csv", ".")
    live = {words[1]: words[1:] for words in lines_of(ROOT / "README.md")}
    without_broker.start_worker(port=(port := free_port())).ready()
    without_broker.command(*live["send"])
    assert eventually(lambda: without_broker.command(*live["tail"], "--no-follow").stdout)
    served = re.findall(
        r"^# TYPE railpulse_(\w+)", fetch(f"http://127.0.0.1:{port}/metrics")[1], re.MULTILINE
    )
    table = (ROOT / "docs" / "reference" / "metrics.md").read_text()
    assert served
    assert [name for name in served if f"`railpulse_{name.removesuffix('_created')}`" not in table] == []


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "toml")], ids=name_of)
def test_every_example_of_settings_is_valid(page):
    for block in blocks(page, "toml"):
        given = tomllib.loads(block)
        for target in given.get("delivery", {}).get("targets", {}).values():
            target.setdefault("url", "http://127.0.0.1/")  # the docs keep it in the environment
        for server in ("kafka", "redis"):
            section = given.get(server, {})
            for name in (value for key, value in section.items() if key.endswith("_file")):
                Path(name).touch()
            if "username" in section:
                section["password"] = "from the environment"
        Settings(**given)
