"""How long the web page takes to draw a full day of history, with 8 and with 80 GPUs.

    WARPGAUGE_BUILD=build /usr/bin/python3 bench/page.py

A time runs from the start of the navigation until every plot has its readings and a frame has been
painted, in headless Chromium on the same machine. It needs an idle machine. Exits 1 if 8 GPUs take
1 s or more, or if 80 take over ten times as much time or memory.
"""

import statistics
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests/e2e/support"))
from browser import Browser  # noqa: E402
from harness import Engine, World, wait_for  # noqa: E402
from recorded import write_day  # noqa: E402

LOADS = 7
PLOTS_OF_ONE_GPU = 6
# A plot gets its canvas when it is first drawn, which is once the history has come.
NOTE_WHEN_DRAWN = """
    new MutationObserver((_, observer) => {
      if (document.querySelectorAll("canvas").length < %d) return;
      observer.disconnect();
      requestAnimationFrame(() => setTimeout(() => { window.drawnMs = performance.now(); }));
    }).observe(document, { childList: true, subtree: true });"""


def measure(folder, count):
    """The median milliseconds of each range, and the MiB of the page's heap."""
    world = World(folder, [{"profile": "h100", "count": count, "load": "tensor"}])
    write_day(folder / "state", world.gpus())
    with Engine(folder, world=world) as engine, Browser() as browser:
        engine.settled(120)
        command = browser.driver.execute_cdp_cmd
        command("Page.addScriptToEvaluateOnNewDocument",
                {"source": NOTE_WHEN_DRAWN % (count + PLOTS_OF_ONE_GPU)})

        def load(seconds):
            browser.open(f"http://{engine.address}/#last={seconds}", 1366, 768)
            drawn_ms = wait_for(lambda: browser.evaluate("window.drawnMs"), 60, browser.errors)
            time.sleep(1)  # the engine limits the rate of requests for history
            return drawn_ms
        figures = [statistics.median(load(seconds) for _ in range(LOADS))
                   for seconds in (600, 86400)]
        command("HeapProfiler.collectGarbage", {})
        return [*figures, command("Runtime.getHeapUsage", {})["usedSize"] / 2 ** 20]


def main():
    with tempfile.TemporaryDirectory() as folder:
        few, many = (measure(Path(folder) / str(count), count) for count in (8, 80))
    print(f"{'':20}{'8 GPUs':>8}{'80 GPUs':>9}{'ratio':>7}")
    for name, a, b in zip(["10 minutes, ms", "24 hours, ms", "script heap, MiB"], few, many):
        print(f"{name:20}{a:8.1f}{b:9.1f}{b / a:7.1f}")
    return max(few[:2]) >= 1000 or any(b > 10 * a for a, b in zip(few, many))


if __name__ == "__main__":
    sys.exit(main())
