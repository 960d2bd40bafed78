#!/usr/bin/env python3
"""Checks dcgm-exporter 4.9.0's default list against nvidia-smi, unit by unit.

It loads the first GPU, which must be Hopper or later, for which it needs PyTorch and CuPy.
With no build, unpack the portable tarball and set WARPGAUGE_BUILD to its bin.
"""

import re
import subprocess
import time

import rig
from loads import Loads

MIB = 1 << 20
# The field; nvidia-smi's query; the factor from its unit; the slack, in its unit.
QUERIES = [
    ("SM_CLOCK_HERTZ", "clocks.sm", 1e6, 200),
    ("MEMORY_CLOCK_HERTZ", "clocks.mem", 1e6, 0),
    ("MEMORY_TEMP_CELSIUS", "temperature.memory", 1, 2),
    ("GPU_TEMP_CELSIUS", "temperature.gpu", 1, 2),
    ("BOARD_POWER_WATTS", "power.draw", 1, 50),
    ("GPU_UTIL_RATIO", "utilization.gpu", 0.01, 5),
    ("MEMORY_UTIL_RATIO", "utilization.memory", 0.01, 5),
    ("ENC_UTIL_RATIO", "utilization.encoder", 0.01, 1),
    ("DEC_UTIL_RATIO", "utilization.decoder", 0.01, 1),
    ("FB_CAPACITY_BYTES", "memory.total", MIB, 1),
    ("FB_FREE_BYTES", "memory.free", MIB, 1),
    ("FB_USED_BYTES", "memory.used", MIB, 1),
    ("FB_RESERVED_BYTES", "memory.reserved", MIB, 1),
]
REMAPPED = [("ROW_REMAP_CORRECTABLE_TOTAL", "remapped_rows.correctable", 1, 0),
            ("ROW_REMAP_UNCORRECTABLE_TOTAL", "remapped_rows.uncorrectable", 1, 0),
            ("ROW_REMAP_FAILED", "remapped_rows.failure", 1, 0)]
REPLAYS = ("PCIE_REPLAY_TOTAL", "replays", 1, 0)
SECONDS = 8


def smi(uuid, *arguments):
    """A subcommand such as nvlink has to come first."""
    return subprocess.run(["nvidia-smi", *arguments, "-i", uuid], capture_output=True, text=True,
                          timeout=20).stdout


def number(text):
    """None where nvidia-smi has no value."""
    text = {"No": "0", "Yes": "1"}.get(text.strip(), text.strip())
    return float(text) if re.fullmatch(r"[\d.]+", text) else None


def smi_values(uuid):
    values = {}
    for flag, rows in ("--query-gpu", QUERIES), ("--query-remapped-rows", REMAPPED):
        names = [query for _, query, _, _ in rows]
        line = smi(uuid, f"{flag}={','.join(names)}", "--format=csv,noheader,nounits")
        values |= zip(names, map(number, line.split(",")))
    replays = re.search(r"Replays Since Reset +: (\d+)", smi(uuid, "-q"))
    return {**values, "replays": replays and float(replays[1])}


def nvlink_bytes(uuid):
    return 1024 * sum(map(int, re.findall(r"x: (\d+) KiB", smi(uuid, "nvlink", "-gt", "d"))))


def compare(name, ours, theirs, slack):
    """Ours must lie among their readings, from before and after it."""
    if not theirs:
        print(f"{name}: nvidia-smi has no value; ours is {ours}")
        return
    line = f"{name}: {ours}, and nvidia-smi's {min(theirs):g} to {max(theirs):g}"
    if rig.check(ours is not None and min(theirs) - slack <= ours <= max(theirs) + slack, line):
        print(line)


def check_levels(engine, uuid):
    before = smi_values(uuid)
    time.sleep(1)
    page, after = engine.scrape(), smi_values(uuid)
    for field, query, factor, slack in [*QUERIES, *REMAPPED, REPLAYS]:
        theirs = [each[query] * factor for each in (before, after) if each.get(query) is not None]
        rig.check(theirs or query not in ("clocks.sm", "memory.total"), f"no answer for {query}")
        compare(field, page.value(f"DCGM_FI_DEV_{field}"), theirs, slack * factor)
    rig.check((page.value("DCGM_FI_DEV_GPU_UTIL_RATIO") or 0) > 0.5,
              "the GPU is not busy, so the unit of its ratios is not shown")
    # nvidia-smi has none of these. A matrix product keeps each unit busy.
    for field, least in ("GR_ENGINE", 0.5), ("TENSOR", 0.2), ("DRAM", 0.01):
        value = page.value(f"DCGM_FI_PROF_{field}_UTIL_RATIO")
        if rig.check(value is not None and least <= value <= 1, f"{field}_UTIL_RATIO is {value}"):
            print(f"{field}_UTIL_RATIO: {value}")
    driver = smi(uuid, "--query-gpu=driver_version", "--format=csv,noheader").strip()
    rig.check(page.rows("DCGM_FI_DEV_GPU_TEMP_CELSIUS", DCGM_FI_SYSTEM_DRIVER_VERSION=driver),
              f"no row has the driver's version, {driver}")


def check_rates(engine, uuid):
    """nvidia-smi has no energy, so its growth is compared with the power."""
    def energy():
        return engine.scrape().value("DCGM_FI_DEV_GPU_ENERGY_JOULES_TOTAL")

    watts, rates = [], []
    data, joules, start = nvlink_bytes(uuid), energy(), time.monotonic()
    while time.monotonic() < start + SECONDS:
        watts.append(number(smi(uuid, "--query-gpu=power.draw", "--format=csv,noheader,nounits")))
        rates.append(engine.scrape().value("DCGM_FI_DEV_NVLINK_THROUGHPUT_BYTES_PER_SECOND"))
        time.sleep(0.5)
    seconds = time.monotonic() - start
    if rig.check(None not in [joules, *watts], f"the energy is {joules}, and the power {watts}"):
        compare("joules a second", (energy() - joules) / seconds, watts, 0.15 * max(watts))
    theirs = (nvlink_bytes(uuid) - data) / seconds
    if theirs > 1e7 or any(rates):
        ours = None if None in rates else sum(rates) / len(rates)
        compare("NVLink bytes a second", ours, [theirs], 0.15 * theirs + 1e6)
    else:
        print("NVLink bytes a second: the links carry nothing, so the unit is not shown")


def main():
    with rig.engine("-c", 250, "-d", "g:0",
                    "-f", rig.harness.ROOT / "etc/default-counters-4.9.0.csv") as engine:
        uuid = engine.settled(60).rows("warpgauge_source_up")[0][0]["UUID"]
        with Loads() as loads:
            loads.switch("bf16 matmul")
            time.sleep(3)
            check_levels(engine, uuid)
            check_rates(engine, uuid)
    rig.finish()


if __name__ == "__main__":
    main()
