"""NVIDIA's real CUPTI libraries, and a way to question them that shares no code with the product.

Two versions cannot live in one process, so each question runs this file as a program.
CUPTI loads its helpers with RTLD_DEEPBIND, which ASan refuses, so its tests need plain_build.
"""

import ctypes
import functools
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from harness import run

SDKS = [Path(sdk) / "lib" for sdk in os.environ.get("WARPGAUGE_NVIDIA_SDKS", "").split(":") if sdk]
CUPTI_13_0 = [Path(path) for path in [os.environ.get("WARPGAUGE_CUPTI_13_0")] if path]


def library_in(directory):
    return max(directory.glob("libcupti.so.1[23]"))


def lacks_its_driver(directory):
    """From 13.2 on, any call crashes CUPTI unless the driver is installed."""
    if b"cuptiProfilerHostGetSinglePassSets" not in library_in(directory).read_bytes():
        return False
    try:
        ctypes.CDLL("libcuda.so.1")
    except OSError:
        return True
    return False


@functools.cache
def usable():
    return [directory for directory in SDKS + CUPTI_13_0 if not lacks_its_driver(directory)]


def require(directory):
    if directory is None:
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop("WARPGAUGE_NVIDIA_SDKS names no usable CUPTI; see scripts/fetch-nvidia-sdks")
    return directory


def version_of(directory):
    return library_in(directory).resolve().name if directory else "none"


def counters(directory, *arguments):
    return run("counters", *arguments, env={**os.environ, "WARPGAUGE_CUPTI_DIR": str(directory)})


def report(directory, *arguments):
    result = counters(directory, *arguments, "--json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def ask(directory, question, *arguments):
    """The answer of the Host method of that name."""
    result = subprocess.run([sys.executable, __file__, directory, question], text=True, timeout=120,
                            input=json.dumps(arguments), stdout=subprocess.PIPE, check=True)
    return json.loads(result.stdout)


class Host:
    SAMPLING = 1

    def __init__(self, directory):
        for sibling in ("libnvperf_host.so", "libnvperf_target.so"):
            ctypes.CDLL(str(directory / sibling))
        self.library = ctypes.CDLL(str(library_in(directory)))

    def call(self, name, *members):
        """Each member of these parameter blocks takes 8 bytes. Returns them, or None on failure."""
        words = [value if isinstance(value, int) else ctypes.addressof(value) for value in members]
        block = (ctypes.c_uint64 * (2 + len(words)))(8 * (2 + len(words)), 0, *words)
        return None if getattr(self.library, "cuptiProfilerHost" + name)(block) else block[2:]

    @staticmethod
    def strings(address, count):
        array = ctypes.cast(address, ctypes.POINTER(ctypes.c_char_p))
        return [name.decode() for name in array[:count]]

    def open(self, chip):
        name = ctypes.create_string_buffer(chip.encode())
        opened = self.call("Initialize", self.SAMPLING, name, 0, 0)
        return opened and opened[3]

    def chips(self):
        """For each chip, whether it can sample."""
        count, names = self.call("GetSupportedChips", 0, 0)
        return {chip: bool(self.open(chip)) for chip in self.strings(names, count)}

    def base_metrics(self, chip):
        host = self.open(chip)
        return [name for kind in range(3)
                for name in self.strings(*self.call("GetBaseMetrics", host, kind, 0, 0)[2:])]

    def passes_of(self, chip, metrics):
        host = self.open(chip)
        names = (ctypes.c_char_p * len(metrics))(*(name.encode() for name in metrics))
        if not self.call("ConfigAddMetrics", host, names, len(names)):
            return None
        size = self.call("GetConfigImageSize", host, 0)[1]
        image = ctypes.create_string_buffer(size)
        assert self.call("GetConfigImage", host, size, image)
        self.call("Deinitialize", host)
        return self.call("GetNumOfPasses", size, image, 0)[2]

    def passes(self, chip, sets):
        """For each set, its passes, or None if one of its metrics does not exist."""
        return [self.passes_of(chip, metrics) for metrics in sets]


if __name__ == "__main__":
    json.dump(getattr(Host(Path(sys.argv[1])), sys.argv[2])(*json.load(sys.stdin)), sys.stdout)
