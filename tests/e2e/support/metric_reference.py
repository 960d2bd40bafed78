"""The manual's table of the warpgauge_* metrics, made from their definitions in the source.

No one scrape has them all: several exist only during a fault, or under Kubernetes.
"""

import re

from harness import ROOT

# A name, a type unless it is a gauge, and the help, which may be several string literals.
DEFINITION = re.compile(r'"(warpgauge_\w+)",\s*(?:"(gauge|counter)",\s*)?((?:"[^"]+"\s*)+)')


def all_metrics():
    """The type and the help of each name."""
    source = "".join(path.read_text() for path in sorted((ROOT / "src").rglob("*.[ch]")))
    for macro, name in re.findall(r'#define (\w+) ("warpgauge_\w+")', source):
        source = re.sub(rf"\b{macro}\b", name, source)
    return {name: (kind or "gauge", "".join(re.findall(r'"([^"]+)"', literals)))
            for name, kind, literals in DEFINITION.findall(source)}


def table():
    return "| Metric | Type | Meaning |\n|---|---|---|\n" + "".join(
        f"| `{name}` | {kind} | {text} |\n" for name, (kind, text) in sorted(all_metrics().items()))
