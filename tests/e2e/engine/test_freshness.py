"""Each reading is as old as it says, and no refusal, batch or guest loses one for good."""

import os
import signal
import re
import time

from faults import all_at_once, clear, gpus, inject, node
from harness import GRAPHICS, UTIL, ask, run, wait_for
from rpc.test_control import GUEST, Client, needs_root

TEMP, POWER = "DCGM_FI_DEV_GPU_TEMP", "DCGM_FI_DEV_POWER_USAGE"
ENERGY, MEMORY_TEMP = "DCGM_FI_DEV_TOTAL_ENERGY_CONSUMPTION", "DCGM_FI_DEV_MEMORY_TEMP"
ONE_CALL_EACH = [TEMP, POWER, UTIL, *(f"DCGM_FI_DEV_{name}" for name in (
    "SM_CLOCK", "MEM_CLOCK", "FB_USED", "ENC_UTIL", "DEC_UTIL", "PSTATE"))]
NVML_MEMORY_TEMP = 82
NOT_SUPPORTED = 3


def readings(engine):
    return {field["name"]: field for field in ask(engine, "status")["status"]["gpus"][0]["fields"]}


def fired(engine):
    return ask(engine, "list_faults")["faults"][0]["fired"]


def is_settled(page):
    return "pending" not in page.missing().values()


class EnergyClock:
    """Under a steady load, the energy counter tells when it was read."""

    def __init__(self, engine):
        self.engine = engine
        self.milliwatts = engine.settled().value(POWER) * 1000
        self.origin = 0
        self.origin = wait_for(self.look)[1]

    def look(self):
        """The energy's stated age, and how much older than that it is; or None."""
        before = time.monotonic()
        energy = readings(self.engine)[ENERGY]
        if time.monotonic() - before > 0.2:
            return self.look()
        if energy["status"] != "ok":
            return None
        read_at = energy["value"] / self.milliwatts + self.origin
        return energy["age_seconds"], before - energy["age_seconds"] - read_at


def test_under_a_slow_driver_each_reading_has_its_own_time_and_is_served(tmp_path):
    with node(tmp_path, gpus("gpm"), "-c", 1000, fields=[ENERGY, *ONE_CALL_EACH]) as engine:
        clock, served = EnergyClock(engine), set()
        inject(engine, "slow", delay=0.6)
        begun = time.monotonic()

        def all_are_served():
            age, error = clock.look() or (0, 0)
            assert abs(error) < 1 and age < 3.5
            served.update(name for name, field in readings(engine).items()
                          if field.get("age_seconds", 99) < time.monotonic() - begun - 2)
            return len(served) == 1 + len(ONE_CALL_EACH)

        wait_for(all_are_served, 40, lambda: served)


def test_a_reply_that_waited_for_a_paused_engine_is_not_taken_for_new(tmp_path):
    with node(tmp_path, gpus("gpm"), "-c", 2000, fields=[ENERGY, POWER]) as engine:
        clock = EnergyClock(engine)
        inject(engine, "slow", call="nvmlDeviceGetFieldValues", delay=0.7, count=1)
        wait_for(lambda: fired(engine))
        os.kill(engine.process.pid, signal.SIGSTOP)
        stopped = time.monotonic()
        time.sleep(3)
        os.kill(engine.process.pid, signal.SIGCONT)
        while time.monotonic() < stopped + 5:
            assert abs((clock.look() or (0, 0))[1]) < 1
            time.sleep(0.01)


def refuse_once(folder, call, field, at_start, flags):
    fault = {"kind": "error", "call": call, "code": NOT_SUPPORTED, "count": 1}
    scenario = {"gpus": gpus("gpm"), "faults": [fault] if at_start else [],
                "profiling_admin_only": True}
    with node(folder, scenario, *flags, fields=[field]) as engine:
        if not at_start:
            engine.until(lambda page: page.rows(field))
            inject(engine, **fault)
            if "30000" in flags:
                inject(engine, "xid", code=43)  # which has every field read at once
        wait_for(lambda: fired(engine))
        refused = time.monotonic()
        engine.until(lambda page: page.rows(field) and
                     readings(engine)[field].get("age_seconds", 99) < time.monotonic() - refused)


def test_no_refusal_is_believed_for_ever(tmp_path):
    fast = ["-c", "300"]
    all_at_once(tmp_path, refuse_once, [
        ("nvmlDeviceGetPowerUsage", POWER, False, ["-c", "30000"]),
        ("nvmlDeviceGetPowerUsage", POWER, True, fast),
        ("nvmlDeviceGetFieldValues", ENERGY, True, fast),
        ("nvmlGpmQueryDeviceSupport", GRAPHICS, True, fast),
        ("nvmlGpmSampleGet", GRAPHICS, False, fast),
        ("nvmlDeviceGetUUID", UTIL, True, fast)])


def test_a_field_that_never_worked_is_seldom_asked_for(tmp_path):
    fault = {"kind": "error", "call": "nvmlDeviceGetPowerUsage", "code": NOT_SUPPORTED}
    with node(tmp_path, {"gpus": gpus("gpm"), "faults": [fault]}, "-c", 100,
              fields=[POWER, TEMP]) as engine:
        wait_for(lambda: fired(engine) >= 2)
        deadline = time.monotonic() + 3
        while time.monotonic() < deadline:
            assert engine.scrape().missing() == {POWER: "unsupported"}
            time.sleep(0.05)
        assert fired(engine) <= 3 and engine.log().count("POWER_USAGE") == 1


def test_a_batch_that_fails_as_a_whole_loses_only_the_field_that_spoils_it(tmp_path):
    with node(tmp_path, gpus("gpm"), "-c", 300, fields=[ENERGY, MEMORY_TEMP, UTIL]) as engine:
        assert not engine.settled().missing()
        inject(engine, "error", field=NVML_MEMORY_TEMP)
        page = engine.until(lambda page: page.missing() and is_settled(page))
        assert page.missing() == {MEMORY_TEMP: "error"}
        engine.until(lambda later: is_settled(later) and later.value(ENERGY) > page.value(ENERGY))
        clear(engine)
        engine.until(lambda page: not page.missing())


@needs_root
def test_no_guest_costs_the_exporter_a_value(serve):
    rows = [line.split("\t") for line in run("fields").stdout.splitlines()]
    names = [row[1] for row in rows if row[4] == "nvml"][:250]
    engine = serve(gpus("gpm"), "--allow-injection", "-c", 1000, fields=[TEMP])
    engine.settled()
    inject(engine, "slow", delay=0.05)
    guest = Client(engine, GUEST)
    with guest.socket, guest.lines:
        assert guest.ask("watch", fields=names, interval_ms=1000)["ok"]
        answered = set()

        def guest_has_had_its_turn():
            assert engine.scrape().value(TEMP) is not None
            answered.update(field["id"] for field in guest.ask("status")["status"]["gpus"][0][
                "fields"] if field["status"] != "pending")
            return len(answered) > 0.9 * len(names)

        wait_for(guest_has_had_its_turn, 60, lambda: len(answered))


def test_fields_that_the_driver_skips_after_a_refusal_are_asked_for_again(serve):
    refused, skipped = "DCGM_FI_DEV_C2C_LINK_ERROR_TOTAL", "DCGM_FI_DEV_GET_GPU_RECOVERY_ACTION"
    engine = serve(gpus("gpm"), fields=[refused, skipped])
    page = engine.settled()
    assert page.missing() == {refused: "unsupported"} and page.value(skipped) == 0
    assert "reason=error" not in engine.log()


def test_the_log_names_no_unsupported_field_that_only_health_asks_for(serve):
    engine = serve(gpus("gpm"), fields=["DCGM_FI_DEV_RETIRED_SBE"])
    engine.until(lambda page: page.value("warpgauge_gpu_health") == 0)
    assert re.findall(r"event=missing .*field=(\w+)", engine.log()) == ["DCGM_FI_DEV_RETIRED_SBE"]
