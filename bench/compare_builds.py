"""What one build no longer shows, or shows differently, that an earlier build showed.

    /usr/bin/python3 bench/compare_builds.py [--added] OLD_BUILD NEW_BUILD [SCENARIO...]

It compares /metrics, the JSON documents and dcgmi's output on the simulator. Each becomes a list of
entries: a series, a JSON key or a line of text. The old build runs twice, for different lengths of
time, and only what those two runs agree on is required of the new one. So clocks, pids and running
totals are compared by their form alone. Exits 1 if anything was removed or changed.
"""

import argparse
import difflib
import json
import math
import os
import re
import subprocess
import sys
import tempfile
import time
from collections import namedtuple
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/e2e/support"))
import harness  # noqa: E402
from field_reference import all_fields  # noqa: E402

SCENARIOS = ["mig", "demo", "k80"]
OLD_SECONDS, NEW_SECONDS = (2, 6), 4
SETTLE_SECONDS = 120
TOLERANCE = 1e-4
# The first of these that an element of a JSON array has tells it from its neighbours.
IDENTITIES = ["id", "field", "instance", "gpu", "kind", "xid"]
# These depend on the moment of asking, yet two runs often agree on them by chance.
MOMENTARY = re.compile(r"(age|unknown|unwatched|unaccounted)_seconds|measured_share")
NUMBER = re.compile(r"\d+(\.\d+)?")

BEFORE_THE_JOB = """
    discovery -l; discovery -c; discovery -i aptcw --gpuid 0; discovery -i apt -v
    group -c pair -a 0,1; group -c all --default; group -g 3 -r 0; group -g 3 -a 0; group -l
    group -l -j; group -g 2 -i; group -g 2 -i -j; group -g 2 -a 99; group -g 99 -i; group -d 3
    fieldgroup -c few -f 150,155,203; fieldgroup -l; fieldgroup -l -j; fieldgroup -g 4 -i
    fieldgroup -g 99 -i; health -g 2 -s a; health -g 2 -f; health -g 2 -f -j; health -g 2 -c
    health -g 2 -c -j; profile -l; profile -l -j; profile -l -i 1; modules -l; modules -l -j
    dmon -l; dmon -e 50,100,150,155,203,252 -c 1; dmon -f 4 -g 2 -c 1; dmon -e 1001,1005 -c 2
    dmon -e 65000 -c 1; stats -e; stats -s job"""
AFTER_THE_JOB = """
    stats -x job; stats -j job; stats -v -j job; stats -j job --json; stats -j absent
    stats -p 41210; stats -r job; stats -d; fieldgroup -d -g 4; health -g 2 --clear"""

# The form is always compared, and the value if it is steady.
Entry = namedtuple("Entry", "form value")


def agree(one, other):
    """Whole numbers must be equal. Means and rates differ in their last digits."""
    if all(type(value) in (int, float) for value in (one, other)) and (one % 1 or other % 1):
        return math.isclose(one, other, rel_tol=TOLERANCE)
    return one == other


def series_entries(text):
    headers = [line.split(" ", 3) for line in text.splitlines() if line.startswith("# ")]
    return sorted([
        *(Entry(" ".join(words[:3]), words[3:]) for words in headers),
        *(Entry(f"{name}{dict(sorted(labels.items()))}", value)
          for name, labels, value in harness.Page(text).samples)])


def json_entries(value, path=""):
    if isinstance(value, dict):
        yield Entry(f"{path}: object", None)
        for key in sorted(value):
            yield from json_entries(value[key], f"{path}.{key}")
    elif isinstance(value, list):
        yield Entry(f"{path}: array", None)
        for place, element in enumerate(value):
            names = [f"{key}={element[key]}" for key in IDENTITIES
                     if isinstance(element, dict) and element.get(key) is not None]
            yield from json_entries(element, f"{path}[{names[0] if names else place}]")
    else:
        kind = "number" if type(value) in (int, float) else type(value).__name__
        yield Entry(f"{path}: {kind}", None if MOMENTARY.search(path) else value)


def text_entries(text):
    try:
        return list(json_entries(json.loads(text)))
    except ValueError:
        return [Entry(" ".join(NUMBER.sub("#", line).split()), line) for line in text.splitlines()]


def steady_scenario(name):
    """A load that has phases stays in its first, so that its values can be compared."""
    scenario = json.loads((harness.ROOT / "sim/scenarios" / f"{name}.json").read_text())
    for gpu in scenario["gpus"]:
        if isinstance(gpu.get("load"), list):
            gpu["load"] = {key: value for key, value in gpu["load"][0].items() if key != "seconds"}
    return scenario


class Run:
    """One build on one scenario. `shown` has the entries of each of its outputs, by name."""

    def __init__(self, build, scenario, every_field, seconds):
        self.build, self.shown = build, {}
        harness.PROGRAM, harness.SIM = build / "warpgauge", build / "sim/warpgauge-sim"
        with tempfile.TemporaryDirectory() as self.folder:
            world = harness.World(Path(self.folder, "world"), steady_scenario(scenario))
            with self.engine("default", world, None) as engine:
                self.look_at_engine(engine, "default fields", seconds)
                self.look_at_commands(engine, seconds)
            with self.engine("every", world, every_field) as engine:
                self.look_at_engine(engine, "every field", seconds)

    def engine(self, name, world, fields):
        return harness.Engine(Path(self.folder, name), "-c", 1000, world=world, fields=fields)

    def without_paths(self, text):
        return text.replace(self.folder, "FOLDER").replace(str(self.build), "BUILD")

    def look_at_engine(self, engine, name, seconds):
        def fetch(path):
            with engine.get(path) as response:
                return self.without_paths(response.read().decode())

        def settled(path):
            return harness.wait_for(lambda: '"pending"' not in (text := fetch(path)) and text,
                                    SETTLE_SECONDS, engine.log)

        time.sleep(seconds)
        engine.until(lambda page: page.value("warpgauge_node_health", None) == 0, SETTLE_SECONDS)
        self.shown[f"/metrics, {name}"] = series_entries(settled("/metrics"))
        for path in ("/api/v1/status", "/api/v1/live"):
            self.shown[f"{path}, {name}"] = text_entries(settled(path))

    def command(self, engine, program, line):
        done = subprocess.run([self.build / program, *line.split()], capture_output=True, text=True,
                              env={**os.environ, "WARPGAUGE_SOCKET": str(engine.socket)},
                              timeout=60)
        self.shown[f"{program} {line}"] = [Entry("exit status", done.returncode),
                                           *text_entries(self.without_paths(done.stdout))]
        self.shown[f"{program} {line}, on stderr"] = text_entries(self.without_paths(done.stderr))

    def dcgmi(self, engine, script):
        for line in re.split(r"[;\n]", script.strip()):
            self.command(engine, "dcgmi", line.strip())

    def look_at_commands(self, engine, seconds):
        for line in ("health --json", "doctor --json"):
            self.command(engine, "warpgauge", line)
        self.dcgmi(engine, BEFORE_THE_JOB)
        time.sleep(seconds)
        self.dcgmi(engine, AFTER_THE_JOB)


def partners(these, those):
    """For each place in these, the place of the entry in those that has its form and order."""
    forms = ([entry.form for entry in entries] for entries in (these, those))
    return {block.a + step: block.b + step
            for block in difflib.SequenceMatcher(None, *forms, False).get_matching_blocks()
            for step in range(block.size)}


def compare(old, again, new):
    """Yields what became of each entry, and the text that shows it."""
    in_again, in_new = partners(old, again), partners(old, new)
    for place, entry in enumerate(old):
        if place not in in_again:
            yield "unsteady", entry.form
        elif place not in in_new:
            yield "removed", f"{entry.form} = {entry.value!r}"
        elif entry.value is None or not agree(entry.value, again[in_again[place]].value):
            yield "same form", entry.form
        elif not agree(entry.value, value := new[in_new[place]].value):
            yield "changed", f"{entry.form}\n      was {entry.value!r}\n      now {value!r}"
        else:
            yield "same value", entry.form
    for place in sorted(set(range(len(new))) - set(in_new.values())):
        yield "added", f"{new[place].form} = {new[place].value!r}"


def every_field_of(build):
    harness.PROGRAM = build / "warpgauge"
    return [f"{field['name']}, , help" for field in all_fields()]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--added", action="store_true", help="also list what was added")
    parser.add_argument("old_build", type=lambda text: Path(text).resolve())
    parser.add_argument("new_build", type=lambda text: Path(text).resolve())
    parser.add_argument("scenarios", nargs="*", default=SCENARIOS)
    options = parser.parse_args()
    listed = {"removed", "changed", *(["added"] if options.added else [])}
    fields, differs = every_field_of(options.old_build), False
    for scenario in options.scenarios:
        old, again = (Run(options.old_build, scenario, fields, seconds).shown
                      for seconds in OLD_SECONDS)
        new = Run(options.new_build, scenario, fields, NEW_SECONDS).shown
        counts = dict.fromkeys(
            ["same value", "same form", "unsteady", "added", "removed", "changed"], 0)
        for name in old:
            for outcome, text in compare(old[name], again[name], new[name]):
                counts[outcome] += 1
                if outcome in listed:
                    print(f"{scenario}, {name}: {outcome}: {text}")
        print(f"{scenario}:", ", ".join(f"{count} {word}" for word, count in counts.items()),
              flush=True)
        differs |= counts["removed"] + counts["changed"] > 0
    return differs


if __name__ == "__main__":
    sys.exit(main())
