"""A finding's way from the simulator to every output. tests/unit has the judge's own tests."""

import pytest

from browser import Browser
from harness import PROGRAM, wait_for
from job_node import node_fixture  # noqa: F401
from terminal import Terminal

PATIENCE = 240  # a starved engine misses readings, and the judge waits until it has enough
LAG = 1 - 0.55 / 0.916


def slow_gpus(engine):
    return {gpu["gpu"]: finding for gpu in engine.status()["gpus"] for finding in gpu["findings"]}


def test_the_slow_gpu_is_named_everywhere_and_after_a_restart(node, tmp_path):
    here = node("slow-gpu", "--no-recorder=false").start()
    here.engine.settled()
    here.stats("-s", "training")
    with Browser() as browser, Terminal(tmp_path, 120, 30) as terminal:
        [(gpu, finding)] = wait_for(lambda: slow_gpus(here.engine), PATIENCE).items()
        assert (gpu, finding["kind"], finding["cause"], finding["peers"]) == (5, "slow", "heat", 7)
        assert finding["lag"] == pytest.approx(LAG, abs=0.01)
        assert "89 °C" in finding["evidence"]

        page = here.engine.scrape()
        assert [labels["gpu"] for labels, _ in page.rows("warpgauge_gpu_finding")] == ["5"]
        lag = page.value("warpgauge_gpu_lag_ratio", 5, cause="heat")
        assert lag == pytest.approx(LAG, abs=0.01)

        terminal.run(PROGRAM, "top", "--socket", here.engine.socket)
        browser.open(f"http://{here.engine.address}/", 1366, 768)
        terminal.until("GPU 5: Slow: it does 40% less tensor work")
        browser.until_text("#summary", "GPU 5 is slow.")
        browser.until_text("#detail", "Heat slowed it", "Check its cooling")
        assert browser.texts(".gpu .title")[0] == "GPU 5"
        assert browser.evaluate("gpus.getBoundingClientRect().bottom") <= 768

    def of_job():
        return {gpu["gpu"]: gpu["findings"] for gpu in here.report("training")["gpus"]
                if "findings" in gpu}
    [(gpu, [before])] = wait_for(of_job, PATIENCE).items()
    assert (gpu, before["cause"]) == (5, "heat")

    here.stop()
    here.start()
    here.engine.settled()
    [after] = of_job()[5]
    assert after["at"] == before["at"] and after["seconds"] >= before["seconds"]
    assert list(wait_for(lambda: slow_gpus(here.engine), PATIENCE)) == [5]
    here.stats("-x", "training")
    assert "Finding on GPU 5, for " in here.stats("-j", "training").stdout
