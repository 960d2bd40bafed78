"""What the engine would sample on every chip, held against real CUPTI and the manual."""

import functools
import os
import re
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import ROOT
from real_cupti import ask, library_in, report, require, usable, version_of

pytestmark = pytest.mark.usefixtures("plain_build")

FIELDS = list(range(1001, 1017))
DEFAULT_FIELDS = [1001, 1004, 1005, 1009, 1010]
CASES = [(directory, chip) for directory in usable()
         for chip, can_sample in ask(directory, "chips").items() if can_sample] or [(None, None)]
# Each plan loads CUPTI anew, so a chip's fields are planned one by one with just one version.
THOROUGH = {chip: directory for directory, chip in CASES}

every_chip = pytest.mark.parametrize(
    "cupti, chip", CASES, ids=[f"{version_of(directory)}-{chip}" for directory, chip in CASES])


@functools.cache
def plan(cupti, chip, fields=tuple(FIELDS), packing="tight"):
    return report(require(cupti), "plan", "--chip", chip, "--fields", ",".join(map(str, fields)),
                  "--packing", packing)


def offered(planned):
    """The metrics of each field that is offered."""
    return {field["id"]: [term["metric"] for term in field["terms"]]
            for field in planned["fields"] if field["status"] == "ok"}


def documented_table(first_title):
    text = (ROOT / "docs" / "reference" / "support.md").read_text()
    table = re.search(rf"^\| {first_title} \|.*?(?=\n\n|\Z)", text, re.M | re.S)[0]
    titles, _, *rows = ([cell.strip() for cell in line.split("|")[1:-1]]
                        for line in table.strip().split("\n"))
    return [dict(zip(titles, row, strict=True)) for row in rows]


@every_chip
def test_every_set_exists_and_takes_one_pass(cupti, chip):
    everything = offered(plan(cupti, chip))
    requests = [((field,), "tight") for field in everything if THOROUGH[chip] == cupti]
    requests += [(tuple(fields), packing) for fields in (FIELDS, DEFAULT_FIELDS)
                 for packing in ("tight", "apart")] + [(tuple(FIELDS), "bare")]
    with ThreadPoolExecutor(min(os.cpu_count(), 8)) as pool:
        plans = list(pool.map(lambda request: plan(cupti, chip, *request), requests))

    for (fields, _), planned in zip(requests, plans):
        assert offered(planned) == {id: everything[id] for id in fields if id in everything}
        assert {id for one in planned["sets"] for id in one["fields"]} == set(offered(planned))
        for one in planned["sets"]:
            needed = {metric for id in one["fields"] for metric in everything[id]}
            assert needed | {"sys__cycles_elapsed.max"} <= set(one["metrics"])
    sets = sorted({tuple(one["metrics"]) for planned in plans for one in planned["sets"]})
    assert dict(zip(sets, ask(cupti, "passes", chip, sets))) == dict.fromkeys(sets, 1)


@pytest.mark.parametrize("chip", ["TU104", "GA100", "AD102"])
@pytest.mark.parametrize("cupti", usable() or [None], ids=version_of)
def test_the_main_fields_are_offered(cupti, chip):
    assert {1001, 1002, 1003, 1005, 1009, 1010} <= set(offered(plan(cupti, chip)))


@every_chip
def test_tensor_activity_is_offered_from_ampere_on(cupti, chip):
    tensor = plan(cupti, chip)["fields"][FIELDS.index(1004)]
    if chip.startswith("TU"):
        assert tensor["status"] == "unsupported" and "two passes" in tensor["reason"]
    else:
        assert tensor["status"] == "ok"


@every_chip
def test_the_support_table_is_true(cupti, chip):
    fields = offered(plan(cupti, chip))
    row, = (row for row in documented_table("Chips") if chip in row["Chips"].split(", "))
    cells = {"yes": True, "-": False, "13": library_in(cupti).suffix == ".13"}
    assert [id for id in FIELDS if cells[row[str(id)]]] == list(fields)


@every_chip
def test_the_table_of_counters_is_true(cupti, chip):
    fields = offered(plan(cupti, chip))
    documented = {}
    for row in documented_table("Field"):
        prefixes = tuple(row["On chips"].split(", "))
        if chip.startswith(prefixes) or prefixes == ("others",) or prefixes == ("all",):
            documented.setdefault(int(row["Field"][:4]), re.findall("`(.*?)`", row["Counters"]))
    for id, metrics in fields.items():
        assert [re.sub(r"\.(avg|sum).*", "", metric) for metric in metrics] == documented[id]
