"""The page at /, in headless Chromium, and the live readings behind it."""

import json
import re
import signal
import time

import pytest

from browser import Browser
from harness import SM, TENSOR, UTIL, World, wait_for

BUSY = {"profile": "h100", "load": {"like": "tensor", "clock_events": 4, "power_w": 650},
        "processes": [{"pid": 4242, "name": "trainer", "memory_mib": 2000}]}
SAMPLED = {"profile": "a100", "load": "tensor"}
MIG = [{"profile": "h100", "mig": [{"id": 2, "profile": "3g.40gb", "load": "tensor"},
                                   {"id": 9, "profile": "1g.10gb"}]}]
LAPSE_SECONDS = 10


@pytest.fixture(scope="module")
def browser():
    with Browser() as opened:
        yield opened


def visit(browser, engine, **options):
    browser.open(f"http://{engine.address}/", **options)


def live(engine):
    with engine.get("/api/v1/live") as response:
        return json.load(response)


def live_field(engine, name, gpu=0):
    return next(field for field in live(engine)["gpus"][gpu]["fields"] if field["name"] == name)


def strokes(browser, measure):
    """The heights of each unbroken stroke of the first GPU's plot; 100 is the baseline."""
    path = browser.evaluate(f"document.querySelector('[data-measure={measure}]').getAttribute('d')")
    return [[float(y) for y in re.findall(r" ([\d.]+)", stroke)] for stroke in path.split("M")[1:]]


def test_the_page_is_live_and_self_contained(browser, serve):
    engine = serve([BUSY])
    visit(browser, engine)
    browser.until_text(".gpu", "H100", "Utilisation 98%", "SM 94%", "Tensor 92%", "DRAM 23%",
                       "Power 650 W", "0 to 700 W", "power limit", "trainerpid 42422000 MiB")
    assert browser.texts("#simulated") == ["Simulated data"]
    engine.world.load(0, "memory")
    browser.until_text(".gpu", "DRAM 89%", "Tensor 0%", seconds=10)

    origin = f"http://{engine.address}/"
    loaded = browser.evaluate("performance.getEntriesByType('resource').map(entry => entry.name)")
    assert loaded and all(url.startswith(origin) for url in loaded)
    assert {origin + "metrics", origin + "health"} <= set(
        browser.evaluate("[...document.links].map(link => link.href)"))
    assert "default-src 'none'" in engine.get("/").headers["Content-Security-Policy"]
    assert browser.errors() == []


def test_missing_data_is_a_gap_with_its_reason(browser, serve):
    engine = serve([BUSY])
    visit(browser, engine)
    browser.until_text(".gpu", "SM 94%")
    assert engine.command("pause").returncode == 0
    browser.until_text(".gpu", "SM \u2013", "Utilisation 98%", "missing (paused)")
    browser.until_text("#findings", "paused", "warpgauge resume")
    assert engine.command("resume").returncode == 0
    browser.until_text(".gpu", "SM 94%")
    assert len(strokes(browser, "sm")) >= 2
    assert all(y < 10 for stroke in strokes(browser, "sm") for y in stroke)


def test_a_failed_poll_is_a_gap(browser, serve):
    engine = serve([BUSY])
    visit(browser, engine)
    browser.until_text(".gpu", "Utilisation 98%")
    engine.process.send_signal(signal.SIGSTOP)
    try:
        browser.until_text("#offline", "does not answer")
        assert "98%" not in browser.texts(".gpu")[0] and "trainer" not in browser.texts(".gpu")[0]
    finally:
        engine.process.send_signal(signal.SIGCONT)
    browser.until_text(".gpu", "Utilisation 98%")
    assert browser.texts("#offline") == [] and len(strokes(browser, "util")) >= 2


def test_findings_and_events_are_shown(browser, serve):
    engine = serve([BUSY], "--allow-injection")
    engine.settled()
    visit(browser, engine)
    engine.inject("xid", "--gpu", 0, "--code", 79)
    browser.until_text("#events", "GPU 0", "79")
    [incident, *_] = engine.status()["gpus"][0]["health"]["incidents"]
    browser.until_text("#findings", incident["text"], incident["remedy"])
    browser.until_text(".gpu .badge", "failed")


def test_names_stay_text_and_a_phone_needs_no_sideways_scrolling(browser, serve):
    gpu_name = "<img src=x onerror=document.title=1>" + "W" * 27
    process_name = "<script>document.title=1</script>&amp;\"'" + "W" * 10
    engine = serve([{**BUSY, "name": gpu_name, "processes": [{"pid": 5, "name": process_name}]}])
    visit(browser, engine, width=340, height=700, scheme="dark")
    browser.until_text(".gpu", gpu_name, process_name + "pid 5\u2013")
    assert browser.evaluate("document.querySelectorAll('body img, body script').length") == 0
    assert browser.evaluate("document.documentElement.scrollWidth") <= 340
    background = "getComputedStyle(document.body).backgroundColor"
    dark = browser.evaluate(background)
    browser.emulate(340, 700, "light")
    assert browser.evaluate(background) != dark and browser.errors() == []


def test_a_viewer_never_starts_or_reshapes_sampling(browser, serve):
    engine = serve([BUSY, SAMPLED], fields=[UTIL, TENSOR])
    engine.settled()
    assert [gpu["sessions"] for gpu in engine.world.gpus()] == [0, 1]
    visit(browser, engine)
    browser.until_text(".gpu:nth-child(1)", "SM 94%")
    browser.until_text(".gpu:nth-child(2)", "SM \u2013", "Tensor 92%", f"Add {SM}")
    engine.world.load(1, "memory")
    browser.until_text(".gpu:nth-child(2)", "Tensor 0%", seconds=10)
    assert [gpu["sessions"] for gpu in engine.world.gpus()] == [0, 1]


def test_the_watch_lapses_after_the_last_poll(serve):
    engine = serve([BUSY], fields=[UTIL, TENSOR])
    engine.settled()
    assert "processes" not in engine.status()["gpus"][0]
    wait_for(lambda: live(engine)["gpus"][0]["processes"]["status"] == "ok")
    time.sleep(LAPSE_SECONDS + 2)
    assert live(engine)["gpus"][0]["processes"]["status"] == "pending"


@pytest.mark.parametrize("choice, name", [("auto", "trainer"), ("show", "trainer"), ("hide", None)])
def test_process_names_can_be_withheld(serve, choice, name):
    engine = serve([BUSY], "--web-process-names", choice)
    engine.settled()
    listed = wait_for(lambda: live(engine)["gpus"][0]["processes"].get("list"))
    assert [(process["pid"], process["name"]) for process in listed] == [(4242, name)]


def test_a_gpu_that_devices_leaves_out_is_not_read(serve):
    engine = serve([{**BUSY, "count": 2}], "--devices", "g:1")
    engine.settled()
    wait_for(lambda: live_field(engine, SM, gpu=1)["status"] == "ok")
    left_out = live(engine)["gpus"][0]
    assert left_out["fields"] == [] and "processes" not in left_out


def test_mig_instances_have_their_own_values_and_health(browser, serve):
    engine = serve(MIG, "--allow-injection")
    engine.settled()
    visit(browser, engine, width=340, height=700)
    first, second = ".instance:nth-child(1)", ".instance:nth-child(2)"
    browser.until_text(first, "MIG instance 9", "1g.10gb", "of 9.5 GiB", "SM 0%", "well")
    browser.until_text(second, "MIG instance 2", "3g.40gb", "of 40 GiB", "SM 94%", "Tensor 92%")
    assert not re.search("Power|Temperature|Utilisation", "".join(browser.texts(".instance")))
    assert "no_permission" not in browser.texts("main")[0]
    assert browser.evaluate("document.documentElement.scrollWidth") <= 340

    engine.inject("xid", "--gpu", 0, "--code", 32, "--instance", 9)
    browser.until_text(f"{first} .badge", "warning")
    browser.until_text("#findings", "GPU 0: MIG instance 9: Xid 32")
    assert browser.texts(f"{second} .badge") == ["well"]

    assert engine.command("pause").returncode == 0
    browser.until_text(second, "SM \u2013", "missing (paused)")
    browser.until_text("#findings", "0/9, 0/2")

    World.tool("mig", engine.world.path, 0, json.dumps([{"id": 0, "profile": "7g.80gb"}]))
    wait_for(lambda: browser.texts(".instance h3") == ["MIG instance 0"])
    assert browser.errors() == []
