"""English and Chinese for the board, alerts and reports, from one dictionary.

As with gettext, code holds the English text, and `say` gives it in the language in use. The Chinese comes from
the board's words (`words/en.json` beside `words/zh.json`) or, for text that the board lacks, from a file under
`words/phrases/`. Each text has one translation, so a different meaning needs a different English text.
"""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from pathlib import Path
from typing import Literal, get_args

Language = Literal["en", "zh"]
LANGUAGES: tuple[Language, ...] = get_args(Language)
WORDS_FOLDER = Path(__file__).with_name("words")

_ABBREVIATION = re.compile(r"(?i)\b([sw]?mape|rmse|pca|rdp|dbscan|od(?=s?\b))")
_language: ContextVar[Language] = ContextVar("language", default="en")


@contextmanager
def speaking(language: Language) -> Iterator[None]:
    """Sets the language in use, for this thread or task alone."""
    token = _language.set(language)
    try:
        yield
    finally:
        _language.reset(token)


def language_in_use() -> Language:
    return _language.get()


def say(english: str, /, **values: object) -> str:
    """In the language in use, with `values` put in as by `str.format`. Text with no translation stays English."""
    text = _chinese().get(english, english) if language_in_use() == "zh" else english
    return text.format(**values) if values else text


def term(name: str) -> str:
    """A name from the code or a file's header, for people: `like_day_wmape` is said as "Like day WMAPE"."""
    words = name.replace("_", " ")
    return say(_ABBREVIATION.sub(lambda found: found[0].upper(), words[:1].upper() + words[1:]))


def listed(items: Iterable[str]) -> str:
    return say(", ").join(items)


def sentences(*texts: str | None) -> str:
    """Those that are not empty, as one paragraph."""
    return say(" ").join(filter(None, texts))


def retold(english: str) -> str:
    """Text that was stored in English, such as a fault's cause, in the language in use.

    It is matched with the texts in `words/phrases/stored.json`, and stays English if it fits none.
    """
    for text, pattern in _stored_patterns().items():
        if found := pattern.fullmatch(english):
            return say(text, **{name: retold(value) for name, value in found.groupdict().items()})
    return english


def board_words(language: Language) -> dict[str, str]:
    """By the keys that the board's scripts use."""
    return json.loads((WORDS_FOLDER / f"{language}.json").read_bytes())


@cache
def _stored_patterns() -> dict[str, re.Pattern[str]]:
    texts = json.loads((WORDS_FOLDER / "phrases" / "stored.json").read_bytes())
    return {text: re.compile(re.sub(r"\\{(\w+)\\}", r"(?P<\1>.+?)", re.escape(text))) for text in texts}


@cache
def _chinese() -> dict[str, str]:
    chinese: dict[str, str] = {}
    for path in sorted(WORDS_FOLDER.glob("phrases/*.json")):
        chinese |= json.loads(path.read_bytes())
    board = board_words("zh")
    return chinese | {english: board[key] for key, english in reversed(board_words("en").items())}
