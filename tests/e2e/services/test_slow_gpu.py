"""A finding's way from the simulator to every output. tests/unit has the judge's own tests."""

import contextlib
import json
import sqlite3
import time

import pytest

from browser import Browser
from cluster import ScriptedApi
from harness import PROGRAM, wait_for
from job_node import DATA, node_fixture  # noqa: F401
from kubelet import Kubelet, devices, pod
from recorded import at_load, block, codes
from terminal import Terminal

PATIENCE = 240  # a starved engine misses readings, and the judge waits until it has enough
LAG = 1 - 0.55 / 0.916


def slow_gpus(engine):
    return {gpu["gpu"]: finding for gpu in engine.status()["gpus"] for finding in gpu["findings"]}


def test_the_slow_gpu_is_named_everywhere_and_after_a_restart(node, tmp_path):
    here = node("slow-gpu").start()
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


def write_last_minute(here, hot):
    """So that the judge need not wait for readings."""
    end, blocks = int(time.time()), []
    for number, gpu in enumerate(here.world.gpus()):
        row = {**at_load(1), "sm_clock": 1980, "tensor_active": 55 if number in hot else 91.6,
               "clock_events": 32 * (number in hot), "memory_used": 2048}
        blocks.append(block(number, gpu, end // 60, [], end - 60, [b"\1\0" + codes(row)] * 60))
    (here.folder / "state").mkdir()
    (here.folder / "state/history.bin").write_bytes(b"".join(blocks))


def test_job_files_and_the_labels_of_pods_say_which_gpus_are_compared(node, tmp_path):
    """Every GPU runs the same program, in as much memory."""
    hot = {2, 3, 5, 7}
    loads = ["tensor", {"like": "tensor", "tensor": 0.55, "hmma": 0.55, "clock_events": 32}]
    gpus = [{"profile": "h100", "load": loads[gpu in hot],
             "processes": [{"pid": 5000000 + gpu, "name": "python3"}]} for gpu in range(8)]
    one_job = {"training.kubeflow.org/job-name": "llm"}
    pods = {"llm-master-0": one_job, "llm-worker-0": one_job, "llm-worker-1": one_job,
            "trial-0": {"team": "llm"}, "trial-1": {"team": "llm"}}
    listed = {"metadata": {}, "items": [
        {"metadata": {"name": name, "namespace": "ml", "uid": name, "labels": labels}}
        for name, labels in pods.items()]}
    (tmp_path / "jobs").mkdir()
    for gpu, job in {5: 41, 6: 42, 7: 42}.items():
        (tmp_path / f"jobs/{gpu}").write_text(f"{job}\n")

    with Kubelet(tmp_path / "kubelet") as kubelet, ScriptedApi(tmp_path, lambda *_: listed) as api:
        kubelet.pods = [pod(name, devices(f"nvidia{gpu}")) for gpu, name in enumerate(pods)]
        here = node(gpus, *kubelet.flags, "--kubernetes-enable-pod-labels",
                    "--hpc-job-mapping-dir", tmp_path / "jobs", env=api.account.env)
        write_last_minute(here, hot)
        here.start()

        def compared():
            return {gpu: finding["text"].partition(" than ")[2]
                    for gpu, finding in slow_gpus(here.engine).items()}
        wait_for(lambda: compared() == {2: "2 like GPUs in its job.", 7: "1 like GPU in its job."},
                 PATIENCE, compared)


def test_a_jobs_report_says_which_instance_has_a_finding(node):
    here = node("h100")
    finding = {"kind": "held_idle", "text": "Idle.", "evidence": "Still.", "remedy": "Ask.",
               "seconds": 90, "at": 130}
    here.file.parent.mkdir()
    with contextlib.closing(sqlite3.connect(here.file)) as db, db:
        db.executescript((DATA / "jobs-v1.sql").read_text())
        row = "WHERE kind = 'report' AND key = 'done'"
        report = json.loads(db.execute(f"SELECT body FROM records {row}").fetchone()[0])
        report["instances"] = [{**report["gpus"][0], "kind": "gpu_instance", "entity": 1,
                                "in_group": False, "name": "1g.10gb", "uuid": "MIG-7",
                                "findings": [finding]}]
        db.execute(f"UPDATE records SET body = ? {row}", [json.dumps(report)])
    assert here.start().stats("-j", "done").stdout.endswith(
        "Finding on GPU 0, 1g.10gb instance MIG-7, for 90 s: Idle. Still.\n")
