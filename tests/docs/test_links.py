import re
from urllib.parse import unquote

import pytest

from tests.docs.pages import PAGES, blocks, name_of, prose


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)$", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    path, _, anchor = unquote(link).partition("#")
    target = page.parent / path if path else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_a_titled_block_is_code_and_the_text_after_it_is_prose(tmp_path):
    page = tmp_path / "page.md"
    page.write_text('```toml title="a.toml"\n# Comment\n```\n\n## Heading\n\n```sh\nls\n```\n')
    assert anchors(page) == {"heading"}
    assert blocks(page, "toml", "sh") == ["# Comment\n", "ls\n"]


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_every_relative_link_and_anchor_resolves(page):
    links = re.findall(r"\]\((?!\w+:)([^)\s]+)\)", prose(page))
    assert [link for link in links if not resolves(page, link)] == []
