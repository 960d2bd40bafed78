"""Xids from NVML and from the kernel log, and the health that follows from them."""

import time

import pytest

from faults import clear, events, gpus, inject, node
from harness import UTIL, await_xid_listeners, wait_for

LATEST = "DCGM_FI_DEV_XID_ERRORS"
COUNT, CLOCKS = "DCGM_EXP_XID_ERRORS_COUNT", "DCGM_EXP_CLOCK_EVENTS_COUNT"
HEALTH, PEERS = "DCGM_EXP_GPU_HEALTH_STATUS", "DCGM_EXP_P2P_STATUS"
TOTAL = "warpgauge_xid_total"
FIELDS = [UTIL, LATEST, COUNT, HEALTH]


def line(gpu, code, rest="Ch 00000008", header="[  100.000000] "):
    return f"{header}NVRM: Xid (PCI:0000:{0x10 + gpu:02x}:00): {code}, {rest}\n"


@pytest.fixture
def engine(tmp_path):
    """Its log() is its own; kernel() appends to the kernel's."""
    path = tmp_path / "kernel.log"
    path.write_text(line(0, 79))  # from before the engine's time

    def append(*lines):
        with open(path, "a") as log:
            log.write("".join(lines))

    with node(tmp_path, gpus("gpm", 4), "--kmsg", path, "-x", 4000, "-c", 500,
              fields=FIELDS) as engine:
        engine.kernel, engine.kernel_path = append, path
        engine.settled()
        await_xid_listeners(engine)
        assert all(gpu["sources"]["events"]["up"] for gpu in engine.status()["gpus"])
        wait_for(lambda: engine.status()["driver"]["kernel_log"])
        yield engine


def totals(page):
    return {(int(labels["gpu"]), int(labels["xid"])): value for labels, value in page.rows(TOTAL)}


def healths(page):
    return [page.value("warpgauge_gpu_health", gpu) for gpu in range(4)]


def test_xids_are_counted_once_and_are_no_last_value_gauge(engine):
    page = engine.scrape()
    assert not page.rows(LATEST) and not page.missing() and page.value(COUNT) == 0
    before = time.time()
    inject(engine, "xid", 1, code=31, count=2)
    engine.until(lambda page: page.value(TOTAL, 1) == 2)
    engine.kernel(*[line(1, 31, "pid=4242, name=train.py, Ch 00000008")] * 2, line(2, 13))
    engine.until(lambda page: page.value(TOTAL, 2))
    inject(engine, "xid", 2, code=13)
    inject(engine, "xid", 2, code=43)
    page = engine.until(lambda page: page.value(TOTAL, 2, xid=43))

    assert totals(page) == {(1, 31): 2, (2, 13): 1, (2, 43): 1}
    assert page.value(LATEST, 1, err_code=31) == 31 and page.value(LATEST, 2) == 43
    assert page.value(COUNT, 2, xid=43, window_size_in_ms=4000) == 1
    assert before - 0.1 < page.value("warpgauge_xid_last_timestamp_seconds", 1) < time.time() + 0.1
    assert healths(page) == [0] * 4
    [event] = events(engine, 1, "xid")
    assert event["count"] == 2 and "4242 train.py" in event["text"]
    later = engine.until(lambda page: [value for _, value in page.rows(COUNT)] == [0] * 4)
    assert totals(later) == totals(page)


def test_every_form_of_log_is_read_across_a_rotation(engine):
    headers = ["4,1021,100000000,-;", "[  100.000000] ", "Dec 25 06:00:00 node kernel: "]
    engine.kernel(*(line(0, 13, header=header) for header in headers),
                  line(0, 13, header="Dec 25 06:00:00 node prankster: "), line(9, 13), line(0, 43))
    assert engine.until(lambda page: page.value(TOTAL, xid=43)).value(TOTAL, xid=13) == 3
    engine.kernel_path.rename(engine.kernel_path.with_suffix(".1"))
    engine.kernel(line(3, 31))
    assert totals(engine.until(lambda page: page.value(TOTAL, 3))) == {
        (0, 13): 3, (0, 43): 1, (3, 31): 1}


def test_a_storm_is_counted_in_full_logged_once_and_condemns_no_gpu(engine):
    inject(engine, "xid", 0, code=45, count=10000)
    engine.kernel(*[line(0, 45)] * 10000, line(0, 43))
    engine.until(lambda page: page.value(TOTAL, xid=43), 60)
    inject(engine, "xid", 0, code=13)
    page = engine.until(lambda page: page.value(TOTAL, xid=13), 60)
    assert page.value(TOTAL, xid=45) == 10000 and healths(page) == [0] * 4
    assert engine.log().count("Xid 45") == 1


def test_a_mild_xid_does_not_hide_a_grave_one_and_subcodes_count(engine):
    engine.kernel(line(0, 48), line(0, 31), line(1, 145, "RLW_SRC_TRACK Nonfatal XC0 i0 Link 00"),
                  line(2, 145, "RLW_SRC_TRACK Fatal XC0 i0 Link 00"), line(3, 63))
    page = engine.until(lambda page: page.value(TOTAL, 3))
    assert healths(page) == [2, 0, 2, 1] and page.value(LATEST) == 31
    assert [max(value for _, value in page.rows(HEALTH, gpu=gpu)) for gpu in range(4)] == [
        20, 0, 20, 10]
    inject(engine, "no-driver")
    engine.until(lambda page: not page.rows(UTIL))
    for gpu in range(4):
        engine.world.tool("reset", engine.world.path, gpu)  # as a reload of the driver does
    clear(engine)
    engine.until(lambda page: healths(page) == [0] * 4 and len(page.rows(UTIL)) == 4, 30)


def test_clock_events_and_peers_are_reported(serve):
    capped = {"like": "fp32", "clock_events": 0x4 | 0x40}
    engine = serve(gpus("gpm", load=capped) + gpus("gpm"), "-c", 200, fields=[CLOCKS, PEERS])
    page = engine.until(lambda page: (page.value(CLOCKS, clock_event="power_cap") or 0) >= 3 and
                        len(page.rows(PEERS)) == 2)
    assert {labels["clock_event"] for labels, _ in page.rows(CLOCKS, gpu=0)} == {
        "power_cap", "hw_thermal"}
    assert page.value(CLOCKS, 1) == 0
    assert page.value(PEERS, 0, peer_gpu=1, link_status="OK") == 0


def test_with_no_way_to_hear_of_xids_their_count_is_absent(serve):
    engine = serve(gpus("gpm", unsupported=["nvmlDeviceRegisterEvents"]), fields=FIELDS)
    page = engine.until(lambda page: page.missing().get(COUNT) == "unsupported")
    assert not page.rows(COUNT) and page.missing()[LATEST] == "unsupported"
