"""The page at /, in headless Chromium, and the live readings behind it."""

import itertools
import json
import re
import signal
import time

import pytest
from selenium.webdriver import ActionChains, Keys

from browser import Browser
from harness import SM, TENSOR, UTIL, World, wait_for
from kubelet import Kubelet, devices, pod
from recorded import column, fetch, write_day

BUSY = {"profile": "h100", "load": {"like": "tensor", "clock_events": 4, "power_w": 650},
        "processes": [{"pid": 4242, "name": "trainer", "memory_mib": 2000}]}
SAMPLED = {"profile": "a100", "load": "tensor"}
MIG = [{"profile": "h100", "mig": [{"id": 2, "profile": "3g.40gb", "load": "tensor"},
                                   {"id": 9, "profile": "1g.10gb"}]}]
LAPSE_SECONDS = 10
ACTIVITY, POWER = (f"#detail .plots .plot:nth-child({n})" for n in (1, 2))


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


def find(browser, selector):
    return browser.driver.find_element("css selector", selector)


def press(browser, *keys):
    ActionChains(browser.driver).send_keys(*keys).perform()


def sweep(browser, plot):
    """What the plot's caption says as the mouse goes over it, from left to right."""
    return browser.driver.execute_script("""
        const over = document.querySelector(arguments[0] + " .u-over"), captions = [];
        if (!over) return [];
        const { left, right, top } = over.getBoundingClientRect();
        over.dispatchEvent(new MouseEvent("mouseenter"));
        for (let x = left + 1; x < right; x += 2) {
          over.dispatchEvent(new MouseEvent("mousemove", { clientX: x, clientY: top + 9 }));
          captions.push(over.closest("figure").firstChild.textContent);
        }
        over.dispatchEvent(new MouseEvent("mouseleave"));
        return captions;""", plot)


def until_plot(browser, plot, *wanted):
    """Waits until the plot reads like these texts, in this order."""
    def course():
        time.sleep(0.25)  # a sweep is costly
        found = (text for caption in sweep(browser, plot)
                 for text in set(wanted) if text in caption)
        return "|".join(text for text, _ in itertools.groupby(found))
    wait_for(lambda: "|".join(wanted) in course(), 30, course)


def painted(browser, plot, colour):
    """How many pixels of the plot have that colour."""
    return browser.driver.execute_script("""
        const canvas = document.querySelector(arguments[0] + " canvas"), wanted = arguments[1];
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        return data.filter((alpha, i) => i % 4 === 3 && alpha > 100 &&
          wanted.every((value, part) => Math.abs(data[i - 3 + part] - value) < 30)).length;""",
                                         plot, colour)


def recorded(engine, key):
    return [value for series in fetch(engine, "/api/v1/history?last=120")["series"]
            for value in column(series, key)]


def until_recorded(engine, watts):
    wait_for(lambda: recorded(engine, "power").count(watts) >= 3, 60)


def test_the_page_is_live_and_self_contained(browser, serve):
    engine = serve([BUSY])
    visit(browser, engine)
    browser.until_text(".gpu", "H100", "Util 98%", "SM 94%", "Tensor 92%", "Power 650 W", "trainer")
    browser.until_text("#detail", "DRAM 23.3%", "Limit 700 W", "limited by power limit",
                       "trainerpid 42422000 MiB")
    browser.until_text("#verdict", "Node: well", "The GPU is well.")
    assert browser.texts("#simulated") == ["Simulated data"]
    engine.world.load(0, "memory")
    until_plot(browser, ACTIVITY, "DRAM 88.7%")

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
    until_plot(browser, ACTIVITY, "SM 94.3%")
    assert engine.command("pause").returncode == 0
    browser.until_text(".gpu", "SM \u2013", "Util 98%")
    browser.until_text("#detail", "missing (paused)")
    browser.until_text("#findings", "paused", "warpgauge resume")
    wait_for(lambda: recorded(engine, "sm_active")[-6:] == [None] * 6, 60)
    assert engine.command("resume").returncode == 0
    until_plot(browser, ACTIVITY, "SM 94.3%", "SM \u2013", "SM 94.3%")
    assert not any("SM 0%" in caption for caption in sweep(browser, ACTIVITY))


@pytest.mark.parametrize("flags", [[], ["--no-recorder"]])
def test_a_failed_poll_is_a_gap(browser, serve, flags):
    engine = serve([BUSY], *flags)
    visit(browser, engine)
    until_plot(browser, POWER, "Drawn 650 W")
    assert browser.texts("#ranges a")[-1] == ("10 min" if flags else "24 h")
    engine.process.send_signal(signal.SIGSTOP)
    try:
        browser.until_text("#verdict", "does not answer", "Node: unknown")
        browser.until_text("#titles", "Until ")
        assert not re.search("98%|trainer", browser.texts("main")[0])
    finally:
        engine.process.send_signal(signal.SIGCONT)
    until_plot(browser, POWER, "Drawn 650 W", "Drawn \u2013", "Drawn 650 W")
    wait_for(lambda: browser.texts("#offline") == [])
    assert browser.errors() == []


def test_a_fault_that_has_come_and_gone_is_there_for_a_later_viewer(browser, serve, tmp_path):
    flags = ["--allow-injection", "--state-dir", tmp_path / "kept"]
    engine = serve([BUSY], *flags)
    until_recorded(engine, 650)
    engine.inject("xid", "--gpu", 0, "--code", 48)
    wait_for(lambda: engine.status()["health"]["level"] == "failed")
    assert engine.stop() == 0
    engine.world.load(0, {"like": "memory", "power_w": 333})
    time.sleep(3)  # the gap
    engine = serve(engine.world, *flags)
    until_recorded(engine, 333)
    engine.command("health", "clear", check=True)

    visit(browser, engine, width=1366, height=768)
    browser.until_text("#verdict", "Node: well", "GPU 0 at", "Xid 48")
    until_plot(browser, POWER, "Drawn 650 W", "not watched", "Drawn 333 W")
    assert painted(browser, POWER, [0x93, 0x50, 0xd6]) > 10
    wait_for(lambda: browser.texts(f"{POWER} .plot-mark"))
    find(browser, f"{POWER} .plot-mark").click()
    for _ in "opened", "reloaded":
        browser.until_text("dialog", "Xid 48", "trainer", "It has ended")
        until_plot(browser, "dialog .plot:nth-child(2)", "Drawn 650 W")
        browser.driver.refresh()
    browser.until_text("dialog", "Xid 48")
    press(browser, Keys.ESCAPE)
    wait_for(lambda: "incident" not in browser.driver.current_url)
    assert browser.texts("dialog") == [] and browser.errors() == []


def test_ranges_zoom_and_the_choice_of_gpu_work_by_keyboard_and_outlast_a_reload(browser, serve):
    engine = serve([BUSY, {**BUSY, "load": {"like": "memory", "power_w": 333}}])
    visit(browser, engine)
    until_plot(browser, POWER, "Drawn 650 W")
    find(browser, "#gpu-0 .title").send_keys(Keys.DOWN)
    until_plot(browser, POWER, "Drawn 333 W")
    find(browser, "#ranges a:nth-child(3)").send_keys(Keys.ENTER)
    browser.until_text("#titles", "Last 60 min")

    def zoomed_seconds():
        found = re.search(r"from=(\d+)&to=(\d+)", browser.driver.current_url)
        return found and int(found[2]) - int(found[1])
    find(browser, f"{POWER} .plot-area").send_keys(Keys.LEFT, "+")
    assert wait_for(zoomed_seconds) == pytest.approx(1800, abs=2)
    browser.until_text("#titles", " to ")
    shown = browser.texts("#titles")
    browser.driver.refresh()
    wait_for(lambda: browser.texts("#titles") == shown and browser.texts(f"{POWER} .u-over"))
    assert browser.texts("#detail h2") == ["GPU 1"]

    over = find(browser, f"{POWER} .u-over")
    ActionChains(browser.driver).drag_and_drop_by_offset(over, over.size["width"] // 4, 0).perform()
    wait_for(lambda: zoomed_seconds() == pytest.approx(450, abs=20), what=zoomed_seconds)
    find(browser, f"{POWER} .plot-area").send_keys("0")
    browser.until_text("#titles", "Last 60 min")
    browser.driver.get(f"http://{engine.address}/#gpu=99&last=-1&from=x&incident=<b>")
    browser.until_text("dialog", "cannot be shown")
    browser.until_text("#detail h2", "GPU 0")


def test_zooming_out_stays_within_the_last_day(browser, serve, make_world, tmp_path):
    world = make_world([BUSY])
    write_day(tmp_path / "kept", world.gpus())
    engine = serve(world, "--state-dir", tmp_path / "kept")
    visit(browser, engine)
    browser.until_text("#ranges [aria-current]", "10 min")
    began = time.time()
    browser.open(f"http://{engine.address}/#last=86400")
    browser.until_text("#titles", "Last 24 h")
    find(browser, f"{POWER} .plot-area").send_keys("-")
    found = wait_for(lambda: re.search(r"from=(\d+)&to=(\d+)", browser.driver.current_url))
    start, end = map(int, found.groups())
    assert began - 1 <= end <= time.time() + 1 and end - start == pytest.approx(86400, abs=1)


def test_a_missing_gpu_has_its_bus_id_and_its_last_readings(browser, serve, tmp_path):
    flags = ["--state-dir", tmp_path / "kept"]
    engine = serve([BUSY, {**BUSY, "load": {"like": "memory", "power_w": 333}}], *flags)
    until_recorded(engine, 333)
    assert engine.stop() == 0
    visit(browser, serve([BUSY], *flags))
    browser.until_text(".gpu:first-child .name", "Missing GPU", "00000000:11:00.0")
    until_plot(browser, POWER, "Drawn 333 W")


def test_pods_and_jobs_are_shown(browser, serve, tmp_path):
    (tmp_path / "jobs").mkdir()
    (tmp_path / "jobs/1").write_text("4711\n")
    with Kubelet(tmp_path / "kubelet") as kubelet:
        kubelet.pods = [pod("notebook", devices("nvidia0"))]
        engine = serve([{**BUSY, "count": 2}], "-c", 500, *kubelet.flags,
                       "--hpc-job-mapping-dir", tmp_path / "jobs")
        visit(browser, engine)
        browser.until_text("#gpu-0", "/notebook, trainer")
        browser.until_text("#gpu-1", "job 4711, trainer")
        browser.until_text("#detail .chip", "/notebook")


def test_the_worst_gpu_comes_first_with_its_incident_and_events(browser, serve):
    engine = serve([{**BUSY, "count": 3}], "--allow-injection")
    engine.settled()
    visit(browser, engine)
    engine.inject("xid", "--gpu", 2, "--code", 79)
    browser.until_text("#events", "GPU 2", "79")
    [incident, *_] = engine.status()["gpus"][2]["health"]["incidents"]
    browser.until_text("#findings", incident["text"], incident["remedy"])
    browser.until_text("#detail", "GPU 2", incident["text"], incident["remedy"])
    browser.until_text("#verdict", "Node: failed", "GPU 2 has failed.")
    wait_for(lambda: browser.texts(".gpu .title") == ["GPU 2", "GPU 0", "GPU 1"])
    browser.until_text("#gpu-2 .badge", "failed")


def test_an_incident_that_is_being_read_follows_its_end(browser, serve):
    engine = serve([BUSY], "--allow-injection")
    engine.settled()
    engine.inject("xid", "--gpu", 0, "--code", 48)
    [incident] = wait_for(lambda: fetch(engine, "/api/v1/incidents")["incidents"])
    browser.open(f"http://{engine.address}/#incident={incident['id']}")
    browser.until_text("dialog", "It is still open.")
    assert "Xid" in browser.texts("dialog .list b")
    assert "xid Xid" not in browser.texts("dialog")[0]
    engine.command("health", "clear", check=True)
    browser.until_text("dialog", "It has ended.")
    assert browser.evaluate("document.activeElement.textContent") == "Close"


def test_a_lost_gpu_has_its_evidence_as_the_driver_gave_it(browser, serve):
    engine = serve([BUSY], "--allow-injection")
    engine.settled()
    engine.inject("lost", "--gpu", 0)
    visit(browser, engine)
    browser.until_text(".trouble", "nvml", "NVML_ERROR_GPU_IS_LOST (15).")
    wait_for(lambda: "limited by" not in browser.texts("#detail")[0])


def test_a_tap_on_a_phone_brings_the_gpu_into_view_but_an_arrow_key_does_not(browser, serve):
    engine = serve([{**BUSY, "count": 8}])
    engine.settled()
    visit(browser, engine, width=390, height=700)
    browser.until_text("#verdict", "All 8 GPUs are well.")
    find(browser, "#gpu-0 .title").send_keys(Keys.DOWN)
    wait_for(lambda: "gpu=" in browser.driver.current_url)
    assert browser.evaluate("detail.getBoundingClientRect().top") > 700
    browser.evaluate("arguments[0].click()", find(browser, "#gpu-2 .name"))
    browser.until_text("#detail h2", "GPU 2")
    assert -100 < browser.evaluate("detail.getBoundingClientRect().top") < 100


def test_the_verdict_names_an_idle_instance_and_not_its_gpu(browser, serve):
    engine = serve(MIG)
    engine.until(lambda page: page.rows(TENSOR, GPU_I_ID=9))
    status = engine.status()
    [idle] = [each for each in status["gpus"][0]["instances"] if each["instance"] == 9]
    idle["findings"] = [{"kind": "held_idle", "text": ""}]
    visit(browser, engine)
    summary = browser.evaluate("import('./page/standing.js').then(m => m.summary(arguments[0]))",
                               status)
    assert summary.endswith(" MIG instance 0/9 is held but idle.") and "0 is held" not in summary


def test_the_minutes_of_an_incident_have_several_times_on_their_axis(browser, serve):
    visit(browser, serve([BUSY]))
    ticks = browser.driver.execute_script("""
        const group = new PlotGroup({ clock: true }), from = 1800000030, to = from + 420;
        const box = document.body.appendChild(document.createElement("div")), ticks = new Set();
        box.style.width = "390px";
        group.timeText = (time) => ticks.add(time) && "";
        group.add(box, { series: [{ label: "" }] }).setData([from, to], [[0, 1]]);
        group.show({ from, to });
        return new Promise(requestAnimationFrame).then(() => [...ticks]);""")
    assert ticks == [1800000120, 1800000240, 1800000360]


def test_names_stay_text_and_a_phone_needs_no_sideways_scrolling(browser, serve):
    gpu_name = "<img src=x onerror=document.title=1>" + "W" * 27
    process_name = "<script>document.title=1</script>&amp;\"'" + "W" * 10
    engine = serve([{**BUSY, "name": gpu_name, "processes": [
        {"pid": 5, "name": process_name}, {"pid": 6, "name": "a\u202eexe.txt"}]}])
    visit(browser, engine, width=340, height=700, scheme="dark")
    browser.until_text("#detail", gpu_name, process_name + "pid 5\u2013", "a?exe.txt")
    assert "\u202e" not in browser.texts("main")[0]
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
    browser.until_text("#gpu-0", "SM 94%")
    browser.until_text("#gpu-1", "SM \u2013", "Tensor 92%")
    find(browser, "#gpu-1").click()
    browser.until_text("#detail", f"Add {SM}")
    engine.world.load(1, "memory")
    browser.until_text("#gpu-1", "Tensor 0%", seconds=10)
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


def test_a_chosen_gpu_with_no_history_does_not_empty_the_other_plots(browser, serve):
    engine = serve([{**BUSY, "count": 2}], "--devices", "g:1")
    engine.settled()
    browser.open(f"http://{engine.address}/#gpu=0")
    browser.until_text("#detail", "--devices leaves this GPU out")
    wait_for(lambda: browser.texts("#gpu-1 .plot:not(.plot-empty) .u-over"), 60)


def test_mig_instances_have_their_own_values_and_health(browser, serve):
    engine = serve(MIG, "--allow-injection")
    engine.settled()
    visit(browser, engine, width=340, height=700)
    first, second = ".instance:nth-child(1)", ".instance:nth-child(2)"
    browser.until_text(first, "MIG instance 9", "1g.10gb", "of 9.5 GiB", "SM 0%", "well")
    browser.until_text(second, "MIG instance 2", "3g.40gb", "of 40 GiB", "SM 94.3%", "Tensor 91.6%")
    until_plot(browser, second, "SM 94.3%")
    assert not re.search("Power|Temperature|Util", "".join(browser.texts(".instance")))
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
