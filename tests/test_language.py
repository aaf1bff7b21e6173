import ast
import json
from collections import Counter
from pathlib import Path
from string import Formatter

import pandas as pd

from infra.reference_docs import commands
from streams.core.language import WORDS_FOLDER, board_words, listed, say, sentences, speaking, term
from streams.domain.outputs.report import Report
from streams.ingest.outcomes import Reason
from tests.reports import texts_of, untranslated

PHRASES = [
    pair
    for path in WORDS_FOLDER.glob("phrases/*.json")
    for pair in json.loads(path.read_bytes(), object_pairs_hook=list)
]


def fields(text):
    return {name for _, name, _, _ in Formatter().parse(text) if name}


def test_every_text_that_the_code_says_has_a_translation():
    said = {
        node.args[0].value
        for path in (Path(__file__).parents[1] / "streams").rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Call)
        and getattr(node.func, "id", None) == "say"
        and isinstance(node.args[0], ast.Constant)
        and "streams.core.language" in path.read_text()
    }
    assert "Flow backtest" in said
    assert said - {*dict(PHRASES), *board_words("en").values()} == set()


def test_a_text_is_translated_once_and_keeps_its_values():
    times = Counter([english for english, _ in PHRASES] + list(set(board_words("en").values())))
    assert [english for english, n in times.items() if n > 1] == []
    assert [english for english, chinese in PHRASES if fields(english) != fields(chinese)] == []


def test_every_command_that_writes_a_report_takes_a_language():
    options = {name: {flag for one in command.params for flag in one.opts} for name, command in commands()}
    no_report = {"railpulse init", "railpulse simulate"}
    assert {
        name for name, flags in options.items() if "--out" in flags and "--lang" not in flags
    } == no_report


def test_every_reason_for_a_rejection_has_a_translation():
    with speaking("zh"):
        assert [
            reason for reason in Reason if reason > Reason.DUPLICATE and say(reason.label).isascii()
        ] == []


def test_reports_use_the_boards_words_while_chinese_is_spoken():
    with speaking("zh"):
        assert say("Entries") == term("entries") == board_words("zh")["entries"]
        assert sentences(listed("AB"), None, say("In steps of {n} minutes.", n=5)) == "A、B步长 5 分钟。"
    assert (
        sentences(listed("AB"), term("like_day_wmape"), term("busiest_ods"))
        == "A, B Like day WMAPE Busiest ODs"
    )


def test_english_left_in_a_report_is_found_and_users_names_are_not_translated():
    with speaking("zh"):
        report = Report(say("Flow backtest"), "Forgotten subtitle")
        report.frame(
            pd.DataFrame({"station": ["Exits"], "measure": ["exits"], "odd_wmape": [1]}), terms=["measure"]
        )
        report.plot(
            [{"name": "Forgotten trace", "x": ["2025-03-10T08:00"], "mode": "lines"}], "Forgotten axis"
        )
        report.write(Path("out.html"))
    assert {"车站", "Exits", "出站"} <= set(texts_of("out.html"))
    assert untranslated("out.html", "Exits") == [
        "Forgotten axis",
        "Forgotten subtitle",
        "Forgotten trace",
        "Odd WMAPE",
    ]
