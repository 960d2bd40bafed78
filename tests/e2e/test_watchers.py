"""Each client gets values over its own interval, whatever the others ask for."""

import contextlib
import subprocess

from pytest import approx

from faults import ask, gpus
from harness import wait_for
from test_dcgmi import DCGMI, environment

RATE = "DCGM_FI_DEV_NVLINK_BANDWIDTH_TOTAL"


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
