#!/usr/bin/python3
"""Reads every field on the first GPU, and writes what each gave. Takes under 30 s."""

import argparse
import re
import time
from pathlib import Path

import rig
from field_reference import all_fields

SETTLING_SECONDS = 18
TROUBLE = {"pending", "hung", "crashed", "gpu_lost", "no_driver", "stalled"}


def sweep(engine):
    """The first GPU's status once it has settled and been read again, or when time is up."""
    start = time.monotonic()
    while time.monotonic() < start + SETTLING_SECONDS:
        gpus = engine.status()["gpus"]
        statuses = {field["status"] for gpu in gpus for field in gpu["fields"]}
        if statuses and "pending" not in statuses:
            break
        time.sleep(0.25)
    print(f"waited {time.monotonic() - start:.1f} s for the first readings")
    time.sleep(3)
    gpus = engine.status()["gpus"]
    if not rig.check(gpus, f"no GPU was found\n{engine.log()}"):
        rig.finish()
    return gpus[0]


def outcome(field, row):
    if field["status"] == "ok":
        return field.get("value", "")
    return row["help"] if row["source"] == "none" else field["reason"]["text"]


def numbers_in(capture):
    """Each tag that has a number under it. A column starts where its tag does."""
    numbers, tags = {}, []
    for line in capture.read_text().splitlines():
        if line.startswith("#Entity"):
            tags = list(re.finditer(r"\S+", line))[1:]
        elif line.startswith("GPU "):
            for tag, end in zip(tags, [tag.start() for tag in tags[1:]] + [None]):
                if re.fullmatch(r"-?\d+(\.\d+)?", cell := line[tag.start():end].strip()):
                    numbers[tag[0]] = cell
    return numbers


def compare(numbers, table, fields):
    rig.check(numbers, "the capture has no numbers")
    for tag, number in numbers.items():
        row = next((row for row in table.values() if row["tag"] == tag), None)
        if rig.check(row, f"no field has the tag {tag}"):
            field = fields[row["id"]]
            rig.check("value" in field, f"DCGM has {number} for {row['id']} {row['name']}, which "
                      f"is {field['status']} here: {outcome(field, row)}")
    print(f"compared with {len(numbers)} numbers from DCGM")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path, help="the TSV file to write")
    parser.add_argument("capture", type=Path, nargs="?", help="output of DCGM's `dcgmi dmon`")
    parser.add_argument("--simulate", metavar="SCENARIO")
    options = parser.parse_args()
    table = {row["id"]: row for row in all_fields()}
    flags = ["--simulate", options.simulate] if options.simulate else []

    with rig.engine("-c", 2000, *flags,
                    fields=[row["name"] + ", , help" for row in table.values()]) as engine:
        gpu = sweep(engine)
        fields = {field["id"]: field for field in gpu["fields"]}
        options.output.write_text("id\tname\tstatus\tvalue or reason\n" + "".join(
            f"{id}\t{table[id]['name']}\t{field['status']}\t{outcome(field, table[id])}\n"
            for id, field in fields.items()))
        rig.check(engine.scrape().samples, "/metrics is empty")
        rig.check(engine.stop() == 0, f"the engine did not end cleanly\n{engine.log()}")

    rig.check(fields.keys() == table.keys(), "some fields were not reported")
    for name, source in gpu["sources"].items():
        rig.check(source["restarts"] == 0, f"{name} was restarted: {gpu['events']}")
    for id, field in fields.items():
        line = f"{id} {table[id]['name']} is {field['status']}: {outcome(field, table[id])}"
        if rig.check(field["status"] not in TROUBLE, line) and field["status"] not in (
                "ok", "unsupported"):
            print(line)
    print(f"{sum('value' in field for field in fields.values())} of {len(fields)} fields have a "
          f"value; health is {gpu['health']}")
    if options.capture:
        compare(numbers_in(options.capture), table, fields)
    rig.finish()


if __name__ == "__main__":
    main()
