#!/usr/bin/env python3
"""Checks scraped values on a real, otherwise idle GPU 0 that has GPM. Prints the accuracy page's
tables. Needs a build, PyTorch, CuPy and nvidia-smi; takes about three minutes; changes nothing."""

import statistics
import subprocess
import time
from pathlib import Path

from loads import Loads
from rig import check, engine, finish, harness

RATIOS = {"graphics": "GR_ENGINE_ACTIVE", "SM": "SM_ACTIVE", "occupancy": "SM_OCCUPANCY",
          "tensor": "PIPE_TENSOR_ACTIVE", "DRAM": "DRAM_ACTIVE", "FP64": "PIPE_FP64_ACTIVE",
          "FP32": "PIPE_FP32_ACTIVE", "FP16": "PIPE_FP16_ACTIVE", "IMMA": "PIPE_TENSOR_IMMA_ACTIVE",
          "HMMA": "PIPE_TENSOR_HMMA_ACTIVE", "DFMA": "PIPE_TENSOR_DFMA_ACTIVE"}
RATES = {"PCIe out": "PCIE_TX_BYTES", "PCIe in": "PCIE_RX_BYTES"}
FIELDS = {short: "DCGM_FI_PROF_" + name for short, name in {**RATIOS, **RATES}.items()}
ONE_SET = ["graphics", "SM", "occupancy", "tensor", "DRAM", *RATES]
LOADS = ["idle", "bf16 matmul", "fp32 matmul", "add over 1 GiB", "one thread",
         "one thread, half the time", "copy to device", "copy to host", "FFMA", "DFMA", "HFMA2",
         "HFMA2, both halves", "fp64 matmul", "int8 matmul"]
# The FMA pipe runs integer multiplies too, and no counter that can be sampled tells them apart.
KNOWN_EXCESS = {("int8 matmul", "FP32"): 0.01}
# Below this, most PCIe traffic is that of starting and stopping samplers, which pm cannot see.
QUIET_BYTES_PER_S = 100e6
# A rotated field's window can reach back two rounds of the sets, so those runs wait longer.
RUNS = [("time trigger, one set", ONE_SET, [], LOADS, 2.3),
        ("SYSCLK trigger, rotation", list(FIELDS), ["--pm-trigger", "sysclk"], LOADS, 5),
        ("time trigger, rotation", list(FIELDS), [], ["bf16 matmul", "FFMA", "DFMA", "HFMA2"], 5)]
# Each DCGM_FI_ field with nvidia-smi's name for it, and how far two moments may differ.
DEVICE = {"DEV_SM_CLOCK": ("clocks.sm", 30), "DEV_MEM_CLOCK": ("clocks.mem", 0),
          "DEV_GPU_TEMP": ("temperature.gpu", 2), "DEV_MEMORY_TEMP": ("temperature.memory", 2),
          "DEV_POWER_USAGE": ("power.draw", 8), "DEV_GPU_UTIL": ("utilization.gpu", 2),
          "DEV_MEM_COPY_UTIL": ("utilization.memory", 2),
          "DEV_ENC_UTIL": ("utilization.encoder", 0),
          "DEV_DEC_UTIL": ("utilization.decoder", 0), "DEV_FB_USED": ("memory.used", 1),
          "DEV_FB_FREE": ("memory.free", 1), "DEV_FB_RESERVED": ("memory.reserved", 1),
          "DEV_ECC_SBE_AGG_TOTAL": ("ecc.errors.corrected.aggregate.total", 0),
          "DEV_ECC_DBE_VOL_TOTAL": ("ecc.errors.uncorrected.volatile.total", 0),
          "DEV_CORRECTABLE_REMAPPED_ROWS": ("remapped_rows.correctable", 0),
          "DEV_UNCORRECTABLE_REMAPPED_ROWS": ("remapped_rows.uncorrectable", 0)}
LABELS = {"UUID": "uuid", "pci_bus_id": "pci.bus_id", "modelName": "name",
          "DCGM_FI_DRIVER_VERSION": "driver_version", "DCGM_FI_DEV_VBIOS_VERSION": "vbios_version",
          "DCGM_FI_DEV_SERIAL": "serial", "DCGM_FI_DEV_INFOROM_IMAGE_VER": "inforom.img"}


def row(*cells):
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def heading(title, *columns):
    print(f"\n### {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def start_and_memory():
    """Before any load, so that no other process shares the driver's pages."""
    heading("Start and memory", "Source", "Fields", "First profiling values", "PSS", "CUPTI loaded")
    for source, fields in (("auto", None), ("pm", None), ("pm", list(FIELDS.values()))):
        started = time.monotonic()
        with engine("--profiling-source", source, fields=fields) as server:
            server.until(lambda page: page.value(harness.GRAPHICS) is not None)
            took = time.monotonic() - started
            server.settled()
            time.sleep(1)
            pss = server.pss_mib()
            cupti = any("libcupti" in Path(f"/proc/{pid}/maps").read_text()
                        for pid in server.processes())
            row(source, "all" if fields else "default", f"{took:.2f} s", f"{pss:.1f} MiB", cupti)
            check(took < 3, f"{source} starts in 3 s")
            check(source == "pm" or (pss <= 24 and not cupti), "at most 24 MiB, with no CUPTI")


def agree(load, short, gpm, pm):
    if gpm is None or pm is None:
        return False
    if short in RATES:
        return max(gpm, pm) < QUIET_BYTES_PER_S or abs(pm - gpm) <= 0.03 * gpm
    return abs(pm - gpm) <= 0.02 + KNOWN_EXCESS.get((load, short), 0)


def cell(short, *values):
    scale, digits = (1e-6, 0) if short in RATES else (100, 1)
    if short == "SM" and None not in values and max(values) < 0.01:
        digits = 2
    return " / ".join("-" if value is None else f"{value * scale:.{digits}f}" for value in values)


def against_truth(load, readings, rates, facts):
    one_sm = 1 / facts["sms"]
    short, truth, slack = {
        "one thread": ("SM", one_sm, 0.05 * one_sm),
        "one thread, half the time": ("SM", one_sm / 2, 0.05 * one_sm),
        "add over 1 GiB": ("DRAM", rates["bytes_per_s"] / facts["dram_bytes_per_s"], 0.02),
    }.get(load, (None, 0, 0))
    if short is None:
        return ""
    for reading in readings:
        check(abs((reading[short] or 0) - truth) <= slack, f"{load}: {short} is {truth}")
    return f"{short} {cell(short, truth)}"


def read(server):
    page = server.scrape()
    return {short: page.value(name) for short, name in FIELDS.items()}


def mean_rates(servers, seconds):
    """Copy speeds wander by a tenth from second to second, and rotation sees only part of each."""
    readings = []
    for _ in range(seconds * 10):
        readings.append([read(server) for server in servers])
        time.sleep(0.1)
    return [{short: statistics.fmean(reading[short] for reading in series) for short in RATES}
            for series in zip(*readings)]


def compare_sources(loads, gpm, undisturbed, title, shorts, flags, names, seconds):
    """Starting a sampler makes GPM read low, so GPM's ratios are those of the run with one set.
    Its byte rates are always those of the same time."""
    heading(f"gpm / pm, {title}", "Load", *shorts, "Truth")
    with engine("-c", 1000, "--profiling-source", "pm", *flags,
                fields=[FIELDS[short] for short in shorts]) as pm:
        pm.settled()
        sets = pm.status()["gpus"][0]["sources"]["pm"]["sets"]
        check((sets > 1) == ("rotation" in title), f"{title}: {sets} sets")
        for load in names:
            loads.switch(load)
            time.sleep(seconds)
            by_gpm, by_pm = read(gpm), read(pm)
            by_gpm = {**undisturbed.setdefault(load, by_gpm), **{x: by_gpm[x] for x in RATES}}
            if load.startswith("copy") and sets > 1:
                for reading, rates in zip((by_gpm, by_pm), mean_rates((gpm, pm), 12)):
                    reading.update(rates)
            truth = against_truth(load, (by_gpm, by_pm), loads.switch(load), loads.facts)
            row(load, *(cell(short, by_gpm[short], by_pm[short]) for short in shorts), truth)
            for short in shorts:
                check(agree(load, short, by_gpm[short], by_pm[short]), f"{load}: {short}")
        print(f"\n{sets} set(s)")
        check(not pm.events(), f"{title}: {pm.events()}")


def compare_device_fields(loads):
    heading("Device fields", "Field", "warpgauge", "nvidia-smi")
    loads.switch("one thread")
    fields = ["DCGM_FI_" + name for name in DEVICE]
    fields += [f"{name}, label, help" for name in LABELS if name.startswith("DCGM")]
    query = ",".join([smi for smi, _ in DEVICE.values()] + list(LABELS.values()))
    with engine("-c", 100, fields=fields) as server:
        time.sleep(3)
        theirs = subprocess.check_output(
            ["nvidia-smi", "-i", "0", f"--query-gpu={query}", "--format=csv,noheader,nounits"],
            text=True).strip().split(", ")
        page = server.scrape()
    for (name, (_, slack)), their in zip(DEVICE.items(), theirs):
        ours = page.value("DCGM_FI_" + name)
        row(name, ours, their)
        check("N/A" in their if ours is None else abs(ours - float(their)) <= slack, name)
    labels = page.rows(harness.UTIL, gpu=0)[0][0]
    for name, their in zip(LABELS, theirs[len(DEVICE):]):
        check(labels.get(name, "[N/A]") == their, f"{name}: {labels.get(name)} is not {their}")


def catalog_metric(loads):
    """A counter that DCGM lacks: streaming misses the L2 cache, and a matrix product reuses it."""
    metric = "LTS.TriageCompute.lts__average_t_sector_hit_rate_realtime.pct"
    name = "warpgauge_hw_" + metric.lower().replace(".", "_")
    heading("A catalog metric by name", "Load", name)
    rates = []
    with engine("-c", 500, fields=[harness.GRAPHICS, metric]) as server:
        server.settled()
        for load in ("add over 1 GiB", "fp32 matmul"):
            loads.switch(load)
            time.sleep(1.5)
            rates.append(server.scrape().value(name))
            row(load, rates[-1])
    check(None not in rates and 0 < rates[0] < rates[1] <= 100, f"L2 hit rates: {server.log()}")


def main():
    start_and_memory()
    with Loads() as loads:
        print(f"\n{loads.facts}")
        compare_device_fields(loads)
        catalog_metric(loads)
        with engine("-c", 1000, "--profiling-source", "gpm", fields=FIELDS.values()) as gpm:
            undisturbed = {}
            for run in RUNS:
                compare_sources(loads, gpm, undisturbed, *run)
            check(not gpm.events(), f"gpm: {gpm.events()}")
    finish()


if __name__ == "__main__":
    main()
