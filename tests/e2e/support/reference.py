"""The parts of the manual that are made from the code. Run this file after a build to renew them.

Each stands between a line `<!-- generated: NAME -->` and a line `<!-- end -->`.
"""

import field_reference
import flag_reference
import metric_reference
from harness import ROOT

FOLDER = ROOT / "docs" / "reference"
PARTS = {
    "commands.md": {"commands": flag_reference.commands},
    "fields.md": {"fields": field_reference.table},
    "flags.md": {"dcgm-exporter's flags": lambda: flag_reference.serve_flags(own=False),
                 "own flags": lambda: flag_reference.serve_flags(own=True),
                 "ignored flags": flag_reference.ignored_flags},
    "metrics.md": {"metrics": metric_reference.table},
}


def renewed(page):
    text = (FOLDER / page).read_text()
    for name, make in PARTS[page].items():
        opening = f"<!-- generated: {name} -->\n"
        start = text.index(opening) + len(opening)
        text = f"{text[:start]}\n{make()}\n{text[text.index('<!-- end -->', start):]}"
    return text


if __name__ == "__main__":
    for page in PARTS:
        (FOLDER / page).write_text(renewed(page))
