"""Every driver call in use fails in turn: with an error, a hang or a crash; once or for good."""

import contextlib
import itertools
import os
import re
import signal
import time
from pathlib import Path

import pytest

from faults import TOLERANCE, all_at_once, clear, inject, node
from harness import GRAPHICS, ROOT, SANITIZED, UTIL, ask, wait_for

NODE = [{"profile": "h100", "load": "tensor"}, {"profile": "a100", "load": "tensor"}]
FLAGS = ["-c", 200, "--driver-timeout", "300ms", "--pm-memory", 2]
SHARES = 3
MOST_AT_ONCE = 7 if SANITIZED else 12  # a sanitized engine takes three times the CPU
MOST_GROWTH_KIB = 1024
FIELDS = [
    *(line.split(",")[0] for line in (ROOT / "etc/default-counters.csv").read_text().split("\n")
      if line.startswith("DCGM") and "XID" not in line and "label" not in line),
    "DCGM_EXP_P2P_STATUS", "DCGM_FI_DEV_CLOCK_THROTTLE_REASONS", "DCGM_FI_DEV_RETIRED_SBE",
    *(f"DCGM_FI_{name}, label, help" for name in (
        "DRIVER_VERSION", "NVML_VERSION", "DEV_BRAND", "DEV_SERIAL", "DEV_VBIOS_VERSION",
        "DEV_ECC_INFOROM_VER", "DEV_INFOROM_IMAGE_VER"))]
# A GPU is asked these until it has answered them once, so they must fail from the start.
INTRODUCTIONS = ["nvmlDeviceGetArchitecture", "nvmlDeviceGetName", "nvmlDeviceGetPciInfo_v3"]
GROWING = {"DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION"}


def restart_each_gpu(engine):
    for gpu in range(len(NODE)):
        ask(engine, "restart", gpus=[gpu])
    inject(engine, "xid", 0, code=43)  # which ends the wait for events


def reload(engine):
    engine.process.send_signal(signal.SIGHUP)


def release_briefly(engine):
    ask(engine, "release", gpus=[1], seconds=0.3)


# Some calls are made only when a session or a worker begins or ends.
PROVOCATIONS = [lambda engine: None, restart_each_gpu, reload, release_briefly]


class Subject:
    """An engine whose every reading is compared with what it read before any fault."""

    def __init__(self, engine):
        self.engine, self.truth = engine, {}
        wait_for(self.is_well, 60, self.readings)
        self.truth = self.readings()

    def readings(self):
        self.status = ask(self.engine, "status")["status"]
        return {(gpu["gpu"], field["name"]): field
                for gpu in self.status["gpus"] for field in gpu["fields"]}

    def check(self):
        readings = self.readings()
        for key, field in readings.items():
            assert field["status"] == "ok" or ("value" not in field and field["reason"]), field
            value, truth = field.get("value"), self.truth.get(key, field).get("value")
            if value is None or not self.truth:
                continue
            if key[1] in GROWING:
                assert value >= truth, (key, value, truth)
            else:
                assert value == pytest.approx(truth, rel=TOLERANCE, abs=TOLERANCE / 4), key
        return readings

    def is_well(self, since=None):
        age = float("inf") if since is None else time.monotonic() - since
        readings = self.check()
        return readings and len(self.status["gpus"]) == len(NODE) and all(
            field.get("age_seconds", 0) < age if field["status"] == "ok" else
            field["status"] == "unsupported" == self.truth.get(key, field)["status"]
            for key, field in readings.items()) and all(
                source["up"] for gpu in self.status["gpus"] for source in gpu["sources"].values())

    def wait(self, condition, seconds):
        """Whether the condition came true."""
        deadline = time.monotonic() + seconds
        while not (result := condition()) and time.monotonic() < deadline:
            time.sleep(0.1)
        return result

    def watch(self, seconds):
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            self.check()
            time.sleep(0.1)

    def recover(self):
        since = time.monotonic()
        assert self.wait(lambda: self.is_well(since), 60), [
            (key, field["reason"]["text"]) for key, field in self.readings().items()
            if "reason" in field] + [gpu["sources"] for gpu in self.status["gpus"]]

    def has_fired(self, call):
        self.check()
        return any(fault["call"] == call and fault["fired"]
                   for fault in ask(self.engine, "list_faults")["faults"])

    def descriptors(self):
        """Leaves out one for each lock of the state folder, which is taken at its first write."""
        files = []
        for link in Path(f"/proc/{self.engine.process.pid}/fd").iterdir():
            with contextlib.suppress(FileNotFoundError):
                files.append(os.readlink(link))
        return len(files) - len({file for file in files if re.search(r"/state/.*lock$", file)})

    def has_only_shared_workers(self):
        maps = Path(f"/proc/{self.engine.process.pid}/maps").read_text()
        return maps.count("warpgauge-traces") == 2 and sorted(
            self.engine.processes().values()) == ["warpgauge", "wg-launcher", "wg-nvml", "wg-pm"]

    def await_shared_workers(self, reloaded):
        """A sound call that the machine holds up for a timeout moves its GPU out until a reload."""
        def are_shared():
            nonlocal reloaded
            self.check()
            if any(event["kind"] == "fault" and event["time"] > reloaded
                   for gpu in self.status["gpus"] for event in gpu["events"]):
                reloaded = time.time()
                reload(self.engine)
            return self.has_only_shared_workers()

        assert self.wait(are_shared, 30), self.engine.processes()

    def heap_kib(self):
        status = Path(f"/proc/{self.engine.process.pid}/status").read_text()
        return int(re.search(r"RssAnon:\s+(\d+)", status)[1])


def calls_in_use(folder):
    folder.mkdir()
    record = folder / "calls"
    with node(folder, NODE, "-c", 200, fields=FIELDS,
              env={"WARPGAUGE_INJECT_CALLS": str(record)}) as engine:
        subject = Subject(engine)
        for provoke in PROVOCATIONS:
            provoke(engine)
            subject.recover()
    return sorted(set(record.read_text().split()))


def make_it_fire(subject, call, first):
    """Returns the number of the provocation that did it."""
    for turn in range(first, first + 5 * len(PROVOCATIONS)):
        PROVOCATIONS[turn % len(PROVOCATIONS)](subject.engine)
        if subject.wait(lambda: subject.has_fired(call), 0.5 + turn // len(PROVOCATIONS)):
            return turn % len(PROVOCATIONS)
    raise AssertionError("the fault never fired")


def fail_in_every_way(folder, call):
    """Returns the growth of the engine's heap, in KiB."""
    with node(folder, NODE, *FLAGS, fields=FIELDS) as engine:
        subject, provocation = Subject(engine), 0
        heap_kib, descriptors = subject.heap_kib(), subject.descriptors()
        for kind, once in itertools.product(["error", "hang", "crash"], [True, False]):
            inject(engine, kind, call=call, **({"count": 1} if once else {}))
            provocation = make_it_fire(subject, call, provocation)
            if not once:
                subject.watch(0.8)
                clear(engine)
            subject.recover()
            clear(engine)
            reloaded = time.time()
            reload(engine)  # so that each fault meets shared workers and no back-off
            subject.recover()
        subject.await_shared_workers(reloaded)
        assert subject.wait(lambda: subject.descriptors() <= descriptors, 30)
        growth_kib = subject.heap_kib() - heap_kib
    assert not any(gpu["owner"] or gpu["unclean_exits"] for gpu in engine.world.gpus())
    return growth_kib


@pytest.mark.parametrize("share", range(SHARES))
def test_no_failing_call_gives_a_false_value_an_engine_crash_or_memory_growth(tmp_path, share):
    calls = calls_in_use(tmp_path / "learning")
    assert {"nvmlInit_v2", "nvmlGpmSampleFree", "nvmlEventSetWait_v2", "cuInit",
            "cuptiPmSamplingDisable"} <= set(calls)
    # A call that only one share happened to see must not shift the others between shares.
    mine = [(call,) for call in calls
            if sum(call.encode()) % SHARES == share and call not in INTRODUCTIONS]
    print(f"{len(mine)} of {len(calls)} calls")
    growths_kib = all_at_once(tmp_path, fail_in_every_way, mine, most=MOST_AT_ONCE)
    # ASan holds on to what was freed. It looks for leaks itself, when each process ends.
    assert SANITIZED or max(growths_kib) < MOST_GROWTH_KIB, list(zip(mine, growths_kib))


def fail_from_the_start(folder, fault):
    """Returns what the GPUs are known by in the end."""
    with node(folder, {"gpus": NODE, "faults": [fault] if fault else []}, *FLAGS,
              fields=FIELDS) as engine:
        if fault:
            wait_for(lambda: ask(engine, "list_faults")["faults"][0]["fired"])
        clear(engine)
        subject = Subject(engine)
        engine.until(lambda page: all(labels["modelName"] and labels["pci_bus_id"]
                                      for labels, _ in page.rows(UTIL)))
        assert subject.wait(lambda: subject.check()[1, GRAPHICS]["status"] == "ok", 60)
        return [(labels["gpu"], labels["UUID"], labels["modelName"], labels["pci_bus_id"])
                for labels, _ in engine.until(lambda page: len(page.rows(UTIL)) == 2).rows(UTIL)]


def test_no_call_that_fails_as_a_gpu_is_first_opened_leaves_a_mark(tmp_path):
    faults = [{"kind": kind, "call": call, **once} for call in INTRODUCTIONS
              for kind in ("error", "hang", "crash") for once in ({"count": 1}, {})]
    truth, *others = all_at_once(tmp_path, fail_from_the_start,
                                 [(fault,) for fault in [None, *faults]], most=MOST_AT_ONCE)
    assert others == [truth] * len(faults)


def test_faults_in_each_source_do_not_grow_the_shipped_engine(tmp_path, plain_build):
    calls = [("nvmlInit_v2",), ("nvmlDeviceGetUtilizationRates",), ("nvmlGpmSampleGet",),
             ("cuptiPmSamplingDecodeData",)]
    assert max(all_at_once(tmp_path, fail_in_every_way, calls)) < MOST_GROWTH_KIB
