"""Every relative link in the Markdown leads to a file, and to a heading if it names one."""

import re
from collections import Counter

import pytest

from harness import ROOT

PAGES = sorted([*ROOT.glob("*.md"),
                *(page for folder in ROOT.iterdir()
                  if not folder.name.startswith((".", "build", "dist"))
                  for page in folder.glob("**/*.md"))])


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them: a repeated heading gets a number."""
    seen, found = Counter(), set()
    for heading in re.findall(r"^#+ +(.*)", prose(page), re.M):
        name = re.sub(r"[^\w -]", "", re.sub(r"\]\([^)]*\)", "", heading).lower()).replace(" ", "-")
        found.add(f"{name}-{seen[name]}" if seen[name] else name)
        seen[name] += 1
    return found


def links(page):
    text = re.sub(r"`[^`]*`", "", prose(page))
    return [link for link in re.findall(r"\]\(([^)\s]+)\)", text) if not re.match(r"\w+:", link)]


def broken_links(page):
    broken = []
    for link in links(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    return broken


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_resolve(page):
    assert broken_links(page) == []


def test_a_missing_file_or_heading_is_found(tmp_path):
    page = tmp_path / "a.md"
    page.write_text("# The `top` view\n```sh\n# comment\n```\n"
                    "[a](#the-top-view) [b](a.md#comment)\n"
                    "[`c`](b.md) [d](https://example.org/x)\n")
    assert broken_links(page) == ["a.md#comment", "b.md"]
