"""Reading the board as a user does."""

import io
import json
import re

import pandas as pd

from tests.servers import fetch

# Written alike in both languages: `code`, names of settings and files, abbreviations, versions, units and brands.
_NEUTRAL = re.compile(
    r"`[^`]*`|\w+(\.[a-z]\w*)+|\b([A-Z]{2,}\w*|v\d+|kB|Redis|Kafka|railpulse|English)\b", re.ASCII
)
_TEXTS = """() => {
  const attributes = ["title", "aria-label", "placeholder"];
  const elements = [...document.querySelectorAll("title, body *")];
  const own = (element) => [...element.childNodes].filter((node) => node instanceof Text).map((node) => node.data);
  return elements.flatMap((one) => [...own(one), ...attributes.map((name) => one.getAttribute(name) ?? "")]);
}"""


def english_in(texts, names=()):
    """`names` are the user's own, which stay as they are."""
    own = re.compile("|".join(map(re.escape, sorted(names, key=len, reverse=True))))
    return sorted({text for text in texts if re.search("[A-Za-z]{2}", _NEUTRAL.sub("", own.sub("", text)))})


def english_on(page, names=()):
    """With what is folded away, and what only hovering or a screen reader would show."""
    return english_in(page.evaluate(_TEXTS), names)


def get_json(url):
    status, text = fetch(url)
    assert status == 200, text
    return json.loads(text)


def download(page, panel):
    with page.expect_download() as started:
        page.locator(f"#{panel}").get_by_role("link", name="CSV").click()
    return pd.read_csv(io.BytesIO(started.value.path().read_bytes()), keep_default_na=False, na_values="")


def figure(page, title):
    return page.locator("#figures > div", has=page.locator("dt", has_text=title)).locator(".value")


def curve(page, name="Actual"):
    return page.evaluate(
        "(name) => document.querySelector('#flow .body').data.find((one) => one.name === name).y", name
    )


def rows(page, panel):
    return [row.split("\t") for row in page.locator(f"#{panel} tbody tr").all_inner_texts()]
