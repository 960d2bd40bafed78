"""The field table as the program lists it, and the manual's tables of it."""

import csv
import re

from harness import run

HEADING = "| Id | Names | Source | Meaning |\n|---|---|---|---|\n"


def all_fields():
    done = run("fields")
    assert done.returncode == 0, done.stderr
    rows = csv.DictReader(done.stdout.splitlines(), delimiter="\t", quoting=csv.QUOTE_NONE)
    return [{**row, "id": int(row["id"])} for row in rows]


def id_ranges(ids):
    runs = []
    for number in ids:
        if runs and runs[-1][-1] == number - 1:
            runs[-1].append(number)
        else:
            runs.append([number])
    if len(runs) > 2 and ids == list(range(ids[0], ids[-1] + 1, 2)):
        return f"{ids[0]}, {ids[1]} ... {ids[-1]}"
    return ", ".join(str(run[0]) if len(run) == 1 else f"{run[0]}-{run[-1]}" for run in runs)


def names_of(field):
    names = [field["name"], *field["aliases"].split()]
    return ", ".join(f"`{name.removeprefix('DCGM_FI_')}`" for name in names)


def pattern_of(field):
    """The field's number in a series, and its names and help with that number as n."""
    found = re.search(r"(?:NVLink|decoder|bin) (\d+)", field["help"])
    if not found:
        return 0, (names_of(field), field["help"])
    number = re.compile(rf"(?<!\d){found[1]}(?!\d)")
    return int(found[1]), (number.sub("n", names_of(field)), number.sub("n", field["help"], 1))


def table():
    series, lacking = {}, {}
    for field in all_fields():
        number, pattern = pattern_of(field)
        if field["source"] == "none":
            lacking.setdefault(field["help"], []).append(field["id"])
        else:
            series.setdefault((*pattern, field["source"]), {})[number] = field["id"]
    lines = [HEADING]
    for (names, meaning, source), ids in series.items():
        if len(ids) > 1:
            meaning += f" n is {min(ids)} to {max(ids)}."
        in_order = [ids[number] for number in sorted(ids)]
        lines.append(f"| {id_ranges(in_order)} | {names} | {source} | {meaning} |\n")
    lines.append("\n## Not collected\n\nA counters file may name these fields, but they have no "
                 "value. They are reported as `unsupported`.\n\n"
                 "| Ids | Why |\n|---|---|\n")
    lines += [f"| {id_ranges(ids)} | {why} |\n" for why, ids in lacking.items()]
    return "".join(lines)
