"""Each client gets values over its own interval, whatever the others ask for."""

import contextlib
import subprocess

from pytest import approx

from faults import gpus
from harness import UTIL, ask, wait_for
from compat.test_dcgmi import DCGMI, environment

RATE = "DCGM_FI_DEV_NVLINK_BANDWIDTH_TOTAL"
CLOCKS = "DCGM_EXP_CLOCK_EVENTS_COUNT"


@contextlib.contextmanager
def fast_dmon(engine, field_id):
    """It has printed ten rows by the time that the block begins."""
    path = engine.socket.with_name("dmon")
    with open(path, "w") as out, subprocess.Popen(
            [DCGMI, "dmon", "-e", str(field_id), "-d", "50"], stdout=out,
            env=environment(engine.socket)) as dmon:
        try:
            wait_for(lambda: path.read_text().count("GPU 0") >= 10, 30)
            yield
            assert dmon.poll() is None
        finally:
            dmon.terminate()


def next_reading(engine):
    """The first reading of the exporter's first field that is newer than the present one."""
    ages = []

    def renewed():
        field = ask(engine, "status")["status"]["gpus"][0]["fields"][0]
        ages.append(field["age_seconds"])
        return field if ages[-1] < max(ages) else None
    return wait_for(renewed, 30)


def test_a_fast_client_does_not_change_the_exporters_rate(serve):
    load = [{"seconds": 0.4, "like": "fp32", "nvlink_tx": 1024e8}, {"seconds": 0.4}]
    engine = serve(gpus("gpm", load=load), "-c", 3200, fields=[RATE])
    engine.settled()
    with fast_dmon(engine, 449):
        next_reading(engine)
        for _ in range(2):
            assert next_reading(engine)["value"] == approx(50000, rel=0.25)


def test_clock_events_are_counted_at_the_exporters_interval_and_across_a_reload(serve):
    engine = serve(gpus("gpm", load={"like": "fp32", "clock_events": 4}), "-c", 1000,
                   "--clock-events-count-window-size", 4000, fields=[CLOCKS])

    def count(page):
        samples = page.value(CLOCKS, clock_event="power_cap") or 0
        assert samples <= 5  # a window of four intervals touches at most five
        return samples

    with fast_dmon(engine, 112):
        engine.until(lambda page: count(page) >= 4, 30)
        engine.counters.write_text(f"{CLOCKS}, gauge, help\n{UTIL}, gauge, help\n")
        assert count(engine.until(lambda page: page.rows(UTIL))) >= 3
