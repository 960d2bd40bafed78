"""The page that `warpgauge report --html` writes, in Chromium."""

import math

import pytest
from selenium.webdriver import ActionChains
from selenium.webdriver.support.select import Select

from browser import Browser
from capture_file import RANGE, Capture, Event, Writer
from harness import wait_for
from report_runs import ADD, HOSTILE, MATMUL, MS, NORM, US, Run, record, summary, write

pytestmark = pytest.mark.xdist_group("report_page")


@pytest.fixture(scope="module")
def browser():
    with Browser() as window:
        yield window


@pytest.fixture
def capture(tmp_path):
    return tmp_path / "run.wgc"


def until_drawn(browser):
    wait_for(lambda: browser.evaluate("document.body.ariaBusy") == "false", 60, browser.errors)
    assert browser.errors() == []


def open_page(browser, capture, **options):
    page = capture.with_suffix(".html")
    report = summary(capture, "--html", page)
    browser.open(page.as_uri(), **options)
    until_drawn(browser)
    assert browser.texts("#verdict") == [report["verdict"]["text"]]
    assert browser.evaluate("performance.getEntriesByType('resource')") == []
    return page


def click(browser, label):
    browser.driver.find_element("xpath", f"//button[.='{label}']").click()


def paint(browser, seconds, value):
    """Whether the first plot shows data, a gap or nothing at that point."""
    red, _, blue, alpha = browser.evaluate(
        "(chart => [...chart.ctx.getImageData(chart.valToPos(arguments[0], 'x', true),"
        " chart.valToPos(arguments[1], 'y', true), 1, 1).data])(timeline.group.plots[0].chart)",
        seconds, value)
    return "nothing" if alpha == 0 else "data" if blue > red + 50 and alpha > 45 else "gap"


def test_a_long_page_keeps_extremes_and_says_where_it_has_every_sample(browser, capture):
    pattern, steady = ([(1,)] * 10 + [(0,)] * 10) * 500, [(0.5,)] * 10_000
    spike = [(0.5,)] * 5000 + [(0.95,)] + [(0.5,)] * 4999
    holed = [[(0.5,)] * 8, ("silence", 1)] * 1111
    write(capture, ["sm"], [steady] * 15 + [spike] + holed + [steady] * 13 + [pattern] * 32,
          MS // 10)
    assert open_page(browser, capture).stat().st_size < 1_000_000
    assert [paint(browser, 45, 0.1), paint(browser, 45, 0.9)] == ["data", "data"]
    assert paint(browser, 5, 0.9) != "data" and paint(browser, 16.5, 0.9) == "gap"
    highest = browser.evaluate("timeline.points.series[0].max")
    assert max(highest[:500]) == pytest.approx(.95, rel=1e-4)
    browser.until_text("#resolution", "less than every sample", "joins up to 76 at a time")
    click(browser, "A typical step")
    browser.until_text("#resolution", "Showing 2 ms", "Every sample is shown")
    assert sorted(browser.evaluate("timeline.points.series[0].mean")[:20]) == [0] * 10 + [1] * 10


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_the_page_draws_a_gap_as_a_gap_and_zooms(browser, capture, scheme):
    write(capture, ["sm", "dram"], [
        [(0.5, 0.25)] * 100, ("overflow", 100), [(0.75, math.nan)] * 100, (None, 50),
        [(0.75, 0.25)] * 50])
    open_page(browser, capture, scheme=scheme)
    red = browser.evaluate("getComputedStyle(document.body).backgroundColor.match(/\\d+/)[0]")
    assert (int(red) > 128) == (scheme == "light")
    assert [paint(browser, 0.23, 0.75), paint(browser, 0.23, 0.3)] == ["data", "nothing"]
    assert [paint(browser, 0.33, value) for value in (0.05, 0.75)] == ["gap", "gap"]
    area = browser.driver.find_element("css selector", "#plots .u-over")
    ActionChains(browser.driver).drag_and_drop_by_offset(area, 200, 0).perform()
    assert 0.05 < browser.evaluate("timeline.group.to - timeline.group.from") < 0.1
    assert browser.errors() == []


def test_very_many_gaps_keep_the_page_small_and_still_show(browser, capture):
    write(capture, ["sm"], [[(0.5,)], ("silence", 1)] * 2500, 10 * MS)
    assert open_page(browser, capture).stat().st_size < 1_000_000
    assert (paint(browser, 33, 0.9), paint(browser, 33, 0.5)) == ("gap", "data")


def test_a_step_shows_every_sample_with_its_kernels_and_ranges(browser, capture):
    program = Run().start_python()
    for _ in range(20):
        start = program.now
        program.launch(MATMUL, 6 * MS).launch(NORM, MS, range="norms")
        program.launch(NORM, MS, range="norms").launch(ADD, 3 * MS)
        program.events.append(Event(RANGE, start, program.now, "step"))
    open_page(browser, program.save(capture))
    click(browser, "A typical step")
    browser.until_text("#resolution", "Every sample is shown")
    start, end = (1e9 * time
                  for time in browser.evaluate("[timeline.group.from, timeline.group.to]"))
    samples = [
        sample for sample in Capture(capture).samples if sample[1] > start and sample[0] < end]
    times, values = browser.evaluate("timeline.group.plots[1].chart.data.slice(0, 2)")
    assert len(samples) > 105 and times[:-1] == [sample[0] / 1e9 for sample in samples]
    assert values[:-1] == pytest.approx([sample[4] for sample in samples], rel=1e-4)
    assert [text for text in browser.texts(".box") if text] == [
        MATMUL.name, NORM.name, NORM.name, "vectorized_elementwise<CUDAFunctor_add>", "norms",
        "step"]

    assert browser.texts("#kernels summary")[0] == MATMUL.name
    click(browser, "Calls")
    assert browser.texts("#kernels summary")[0] == NORM.name
    browser.driver.find_element("id", "filter").send_keys("AT::native")
    assert browser.texts("#kernels summary") == ["vectorized_elementwise<CUDAFunctor_add>"]
    drawn = [(x, y) for xs, _, *series in [browser.evaluate("roofline.data")]
             for ys in series for x, y in zip(xs, ys) if y]
    assert pytest.approx((MATMUL.tensor / MATMUL.dram, MATMUL.tensor), rel=.01) in drawn


def test_the_page_says_where_it_lacks_launches_and_changes_gpu(browser, capture):
    with Writer(capture, command="a") as writer:
        writer.add_gpu([], source="none")
        writer.add_events(
            [Event(0, i * 10 * US, i * 10 * US + 9 * US, "often") for i in range(1000)], 250,
            10 * MS)
        Run().launch(ADD, 20 * MS).add_to(writer)
    open_page(browser, capture)
    browser.until_text(".caption", "The page has none of these where it is hatched")
    assert len(browser.texts(".absent")) >= 8 and browser.texts("figure") == []
    Select(browser.driver.find_element("id", "gpus")).select_by_index(1)
    browser.until_text("#verdict", "bound by memory")
    until_drawn(browser)
    assert browser.texts(".absent") == [] and len(browser.texts(".box")) == 1


def test_outside_text_stays_text(browser, capture):
    plain = HOSTILE.replace("/", "")
    program = Run().launch(NORM._replace(name=HOSTILE), 5 * MS, range=plain)
    with Writer(capture, host=HOSTILE, command=HOSTILE, command_is_short=1,
                end_cause=HOSTILE) as writer:
        writer.add_gpu([(HOSTILE, HOSTILE, "__proto__")], gpu_name=HOSTILE, omitted=HOSTILE)
        writer.add_samples([(0, MS, 1)])
        writer.insert("timeline", None, 0, MS, 2 * MS, "<b>gap", None)
        writer.add_events(program.events + [Event(RANGE, 0, 5 * MS, plain)])
        writer.insert("notes", -1, 0, "other", HOSTILE)
        writer.insert("exact", 0, 0, 0, 0, *[writer.name(HOSTILE)] * 3, 1, 1)
    open_page(browser, capture)
    for selector in ("h1", "dd", "figcaption", "#statistics td", "#kernels summary", "#exact td",
                     ".box"):
        browser.until_text(selector, HOSTILE)
    browser.until_text("#ranges td, .box", plain + "\n" + plain)
    browser.until_text("dd", "<b>gap")
    assert browser.evaluate("document.querySelectorAll('img, dd b').length") == 0


def test_the_page_of_a_recorded_and_of_an_empty_capture(browser, capture, tmp_path):
    open_page(browser, record(capture, "tensor"))
    assert browser.texts("mark") == ["Simulated"]
    assert len(browser.texts(".plot-key")) == len(summary(capture)["metrics"])
    open_page(browser, write(tmp_path / "empty.wgc", ["sm"], []))
    assert browser.texts("figure, mark, h2") == ["Statistics"]
