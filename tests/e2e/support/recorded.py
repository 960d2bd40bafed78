"""The flight recorder's history: writing its file as an engine would, and asking for it."""

import json
import math
import struct
import time
import zlib
from pathlib import Path

# Each column's precision and lowest value, in the file's order. A precision of 0 is for a rate.
COLUMNS = {
    "gpu_utilization": (.01, 0), "memory_utilization": (.01, 0), "sm_active": (.01, 0),
    "tensor_active": (.01, 0), "dram_active": (.01, 0), "power": (.1, 0), "power_limit": (.1, 0),
    "temperature": (.1, -300), "memory_temperature": (.1, -300), "sm_clock": (1, 0),
    "sm_clock_limit": (1, 0), "memory_clock": (1, 0), "clock_events": (1, 0),
    "memory_used": (8, 0), "memory_total": (8, 0), "pcie_tx": (0, 0), "pcie_rx": (0, 0),
    "nvlink_tx": (0, 0), "nvlink_rx": (0, 0), "pcie_generation": (.1, 0), "pcie_lanes": (.1, 0)}
FILE_BYTES_PER_SERIES = 512 * 1024


def codes(values):
    def code(key, precision, lowest):
        if key not in values:
            return 0
        return 1 + round((values[key] - lowest) / precision if precision
                         else math.log2(1 + values[key]) * 1400)
    return struct.pack("<21H", *(code(key, *scale) for key, scale in COLUMNS.items()))


def at_load(share):
    """The readings of an H100 that is that busy, from 0 to 1."""
    return {"gpu_utilization": 100 * share, "memory_utilization": 40 * share,
            "sm_active": 94 * share, "tensor_active": 70 * share, "dram_active": 35 * share,
            "power": 70 + 600 * share, "power_limit": 700, "temperature": 32 + 42 * share,
            "memory_temperature": 38 + 40 * share, "sm_clock": 1980 - 300 * share,
            "sm_clock_limit": 1980, "memory_clock": 2619, "clock_events": 0, "memory_used": 71200,
            "memory_total": 81559, "pcie_tx": 1e6 + 2e8 * share, "pcie_rx": 1e6 + 2e9 * share,
            "nvlink_tx": 4e10 * share, "nvlink_rx": 4e10 * share, "pcie_generation": 5,
            "pcie_lanes": 16}


def load_of(gpu, minute):
    """In percent: a wave of three hours, which each GPU joins at another place."""
    return round(55 + 35 * math.sin((minute + 17 * gpu) * math.pi / 90))


def block(number, gpu, first_minute, minutes, first_second=0, seconds=()):
    body = struct.pack("<qqHHHH96s96s32s64s28sIII", first_minute, first_second, len(minutes),
                       len(seconds), 0, 0, gpu["uuid"].encode(), gpu.get("name", "").encode(),
                       gpu.get("bus_id", "").encode(), b"", b"", number, 0, 0)
    body += b"".join([*minutes, *seconds])
    return b"WGH1" + struct.pack("<I", zlib.crc32(body)) + body


def write_day(state_folder, gpus, end=None):
    """Writes a full day up to `end`, for GPUs as World.gpus() gives them. Returns the file.

    A minute's minimum and maximum are 8 points of load below and above its mean.
    """
    end = int(end or time.time())
    rows = [codes(at_load(percent / 100)) for percent in range(101)]
    last, blocks = end // 60, []
    for number, gpu in enumerate(gpus):
        def minute_row(minute):
            load = load_of(number, minute)
            watched = 2 ** (60 if minute < last else end % 60) - 1
            return struct.pack("<Q", watched) + rows[load - 8] + rows[load] + rows[load + 8] + b"00"
        for first in range(last - 1440, last + 1, 120):
            minutes = [minute_row(at) for at in range(first, min(first + 120, last + 1))]
            blocks.append(block(number, gpu, first, minutes))
        blocks.append(block(number, gpu, last, [], end - 650, [
            b"\1\0" + rows[load_of(number, at // 60) + at % 3 * 8 - 8]
            for at in range(end - 650, end)]))
    Path(state_folder).mkdir(parents=True, exist_ok=True)
    path = Path(state_folder) / "history.bin"
    path.write_bytes(b"".join(blocks))
    return path


def fetch(engine, path):
    """Waits as the engine asks, since a machine that is held up can overdraw the rate."""
    while True:
        try:
            with engine.get(path) as response:
                return json.load(response)
        except OSError as error:
            if getattr(error, "code", None) != 429:
                raise
            time.sleep(int(error.headers["Retry-After"]))


def column(series, key, part="mean"):
    """One of a series' columns; empty if it has no value."""
    return next((each[part] for each in series["columns"] if each["key"] == key), [])


def values(series, key):
    return [value for value in column(series, key) if value is not None]
