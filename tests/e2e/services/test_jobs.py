"""Job statistics, through the dcgmi link."""

import time

import pytest

from harness import SM, UTIL, wait_for
from job_node import DATA, cells, node_fixture  # noqa: F401
from rpc.test_control import Client

NEARLY_OFF = {"power_w": 0.01}


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_slurm_scripts_get_the_whole_energy_across_a_restart(node, ending):
    # The GPUs draw next to nothing around the scripts, so the time that those take is no matter.
    host = node([{"profile": "h100", "count": 2, "load": NEARLY_OFF}]).start()
    host.run("sh", DATA / "prolog.sh", SLURM_JOBID="4711")
    before = host.joules()
    host.world.load(0, {"like": "tensor", "power_w": 400})
    time.sleep(0.5)
    getattr(host, ending)()
    host.world.load(0, {"like": "tensor", "power_w": 650})
    host.world.load(1, {"like": "fp32", "power_w": 500})
    time.sleep(1)
    host.start()
    for gpu in (0, 1):
        host.world.load(gpu, NEARLY_OFF)
    host.run("sh", DATA / "epilog.sh", SLURM_JOBID="4711")

    used = [after - first for first, after in zip(before, host.joules())]
    table = (host.folder / "gpu-stats-4711.out").read_text()
    assert used[0] > used[1] > 450
    assert list(map(int, cells(table, "Energy Consumed (Joules)"))) == pytest.approx(used, rel=0.01)

    assert len(host.ask("group_list")["groups"]) == 2
    host.kill()
    report = host.start().report("4711")
    assert report["version"] == 1 and report["engine_restarts"] == 1 and report["simulated"]
    assert report["stopped"] - report["started"] == pytest.approx(report["seconds"], abs=0.001)
    assert report["gpus"][0]["energy"]["counter_seconds"] > 1.5
    power = report["gpus"][0]["power_watts"]
    assert (1 - power["measured_share"]) * report["seconds"] > 0.99


def test_without_a_counter_power_is_integrated_and_the_gap_is_told(node):
    host = node([{"profile": "k80", "load": {"util": 50, "power_w": 120}}]).start()
    host.stats("-e", "-u", 100)
    host.stats("-s", "old")
    host.until("old", lambda gpu: gpu["energy"] and gpu["energy"]["integrated_seconds"] > 0.5)
    host.stop()
    time.sleep(1.1)
    report = host.start().finish("old")
    gpu = report["gpus"][0]
    energy = gpu["energy"]
    assert energy["counter_seconds"] == 0 and energy["unaccounted_seconds"] > 1.1
    assert energy["joules"] == pytest.approx(120 * energy["integrated_seconds"], rel=0.01)
    assert energy["integrated_seconds"] + energy["unaccounted_seconds"] == pytest.approx(
        report["seconds"], abs=0.01)
    assert gpu["sm_active"] is None and gpu["missing"]["sm_active"]["status"] == "unsupported"
    shown = host.stats("-v", "-j", "old")
    assert "that were not measured" in shown.stderr
    assert cells(shown.stdout, "PCIe Rx Bandwidth (megabytes)") == ["Avg: N/A, Max: N/A, Min: N/A"]


def test_the_tables_are_dcgms(node):
    load = {"like": "tensor", "power_w": 300.5, "clock_events": 4, "pcie_rx": 2e9}
    host = node([{"profile": "h100", "count": 2, "load": load, "fields": {"4": 7, "3": None},
                  "processes": [{"pid": 4242, "name": "train", "memory_mib": 1024}]}]).start()
    assert host.stats("-e").stdout == "Successfully started process watches.\n"
    assert host.stats("-s", "a b").stdout == "Successfully started recording stats for a b.\n"
    host.until("a b", lambda gpu: gpu["sm_active"])
    assert host.stats("-x", "a b").stdout == "Successfully stopped recording stats for a b.\n"

    table = host.stats("-v", "-j", "a b").stdout
    lines = table.split("\n")
    assert lines[0] == "Successfully retrieved statistics for job: a b. "
    assert lines[1:5] == [
        "+------------------------------------------------------------------------------+",
        "| GPU ID: 0                                                                    |",
        "+====================================+=========================================+",
        "|-----  Execution Stats  ------------+-----------------------------------------|"]
    assert {len(line) for line in lines[1:]} == {0, 80}
    for key, value in {"No. of Processes": "1", "PID": "4242",
                       "Power Usage (Watts)": "Avg: 300.5, Max: 300.5, Min: 300.5",
                       "SM Utilization (%)": "Avg: 98, Max: 98, Min: 98",
                       "PCIe Rx Bandwidth (megabytes)": "Avg: 2000, Max: 2000, Min: 2000",
                       "Single Bit ECC Errors": "Not Supported", "Double Bit ECC Errors": "0",
                       "Critical XID Errors": "0", "- Thermal (%)": "0",
                       "Avg SM Utilization (%)": "N/A"}.items():
        assert cells(table, key) == [value, value], key
    assert 80 < float(cells(table, "Due to - Power (%)")[0]) <= 100

    summary = host.stats("-j", "a b").stdout
    assert cells(summary, "Power Usage (Watts)") == ["Avg: 601, Max: N/A, Min: N/A"]
    assert cells(summary, "No. of Processes") == ["1"] and not cells(summary, "PID")
    assert int(cells(summary, "Max GPU Memory Used (bytes)")[0]) >= 2 << 30

    process = host.stats("-p", 4242).stdout
    assert "PID: 4242. Process ran on 2 GPUs." in process
    assert cells(process, "Max GPU Memory Used (bytes)    *") == [str(1 << 30)] * 2
    assert "only during jobs" in host.stats("-p", 4243, status=242).stdout


def test_profiling_means_hold_only_the_jobs_valid_time(node):
    host = node([{"profile": "h100", "load": "memory"}], fields=[SM]).start()
    host.engine.settled()
    time.sleep(0.5)
    host.world.load(0, "tensor")
    host.stats("-e", "-u", 200)
    host.stats("-s", "j")
    host.until("j", lambda gpu: gpu["tensor_active"] and gpu["sm_active"])
    assert host.engine.command("pause").returncode == 0
    time.sleep(1)
    report = host.finish("j")
    gpu = report["gpus"][0]
    assert gpu["sm_active"]["max"] == pytest.approx(0.943, abs=0.002)
    assert gpu["tensor_active"]["mean"] == pytest.approx(0.916, abs=0.002)
    assert 0 < gpu["sm_active"]["measured_share"] < 1 - 0.99 / report["seconds"]


def test_another_clients_fast_watch_changes_no_figure(node):
    calm = {"power_w": 100, "graphics": 0.2, "sm": 0.2}
    host = node([{"profile": "h100", "load": calm}]).start()
    host.engine.settled()
    other = Client(host.engine)
    assert other.ask("watch", fields=[155, 1002], interval_ms=20)["ok"]

    def show_other(load):
        def sees():
            fields = other.ask("round")["status"]["gpus"][0]["fields"]
            return [field.get("value") for field in fields] == pytest.approx(
                [load["power_w"], load["sm"]], rel=0.01)
        host.world.load(0, load)
        wait_for(sees)

    show_other(calm)
    host.stats("-e", "-u", 3600000)  # so it is read only at its start and its end
    host.stats("-s", "j")
    for load in (calm, {"power_w": 600, "graphics": 1, "sm": 1}, calm):
        show_other(load)
    gpu = host.finish("j")["gpus"][0]
    assert [gpu["power_watts"][key] for key in ("min", "mean", "max")] == [100] * 3
    # The busy time is in the mean, but is no window of the job's.
    assert 0.2 < gpu["sm_active"]["mean"] <= gpu["sm_active"]["max"] < 0.99


def test_a_job_never_starts_counter_sampling(node):
    host = node([{"profile": "a100", "load": "tensor"}]).start()
    host.stats("-s", "j")
    host.until("j", lambda gpu: "never starts" in gpu["missing"]["sm_active"]["text"])
    assert host.finish("j")["gpus"][0]["sm_active"] is None
    assert host.world.gpus()[0]["sessions"] == 0
    assert len(host.engine.processes()) == 3  # the engine, the launcher and the NVML worker


def test_a_job_uses_a_session_that_exists_and_leaves_it_alone(node):
    host = node([{"profile": "a100", "load": "tensor"}], fields=[SM]).start()
    host.engine.until(lambda page: page.value(SM))
    host.stats("-e", "-u", 100)
    host.stats("-s", "j")
    host.until("j", lambda gpu: gpu["sm_active"])
    gpu = host.finish("j")["gpus"][0]
    assert gpu["sm_active"]["mean"] == pytest.approx(0.943, abs=0.01)
    assert gpu["tensor_active"] is None and host.world.gpus()[0]["sessions"] == 1


def test_only_the_jobs_own_xids_count_and_they_survive_a_restart(node):
    host = node([{"profile": "h100", "count": 2}], "--allow-injection", fields=[UTIL]).start()
    host.stats("-s", "listening")
    host.until("listening", lambda gpu: gpu["xids"] and gpu["xids"]["measured_share"] > 0.5)
    host.engine.inject("xid", "--gpu", 0, "--code", 13)
    host.engine.until(lambda page: page.value("warpgauge_xid_total", xid=13))
    host.stats("-s", "j")
    host.engine.inject("xid", "--gpu", 0, "--code", 48)
    host.until("j", lambda gpu: gpu["xids"]["count"])
    host.stop()
    first, second = host.start().finish("j")["gpus"]
    assert [xid["code"] for xid in first["xids"]["list"]] == [48]
    assert (first["health"]["level"], second["health"]["level"]) == ("failed", "well")
    table = host.stats("-v", "-j", "j").stdout
    assert cells(table, "Critical XID Errors") == ["1", "0"]
    assert cells(table, "Overall Health") == ["Failure", "Healthy"]
    assert len(cells(table, "XID (Hr:Min:Sec since start)")) == 1


def test_a_gpu_that_was_never_read_reports_no_zeros(node):
    host = node([{"profile": "h100", "count": 2}]).start()
    host.engine.settled()
    assert host.engine.command("release", "--gpu", 0).returncode == 0
    host.stats("-s", "j")
    released, other = host.finish("j")["gpus"]
    assert [gpu["missing"]["energy"]["status"] for gpu in (released, other)] == ["released"] * 2
    assert {key for key, value in released.items() if value is not None} == {
        "gpu", "uuid", "name", "missing"}
    summary = host.stats("-j", "j").stdout
    for key in ("Energy Consumed (Joules)", "Double Bit ECC Errors", "Overall Health"):
        assert cells(summary, key) == ["N/A"], key


def test_mistakes_have_dcgms_exit_statuses(node):
    host = node("h100").start()
    odd = "x'); DROP TABLE records; --/%s/é"
    host.stats("-s", odd)
    host.stats("-s", odd, status=230)
    assert host.finish(odd)["id"] == odd
    assert host.finish(odd) == host.report(odd)
    host.stats("-s", odd, status=230)
    for flag in ("-x", "-j", "-r"):
        host.stats(flag, "unknown", status=242)
    for bad in ("x" * 65, "", "a\nb", "\udcff"):
        host.stats("-s", bad, status=255)
    host.stats("-g", 99, "-s", "j", status=251)
    assert "no GPU" in host.stats("-g", 1, "-s", "j", status=255).stdout
    host.stats("-s", "j", "-x", "j", status=1)
    host.stats("-s", "j", "--json", status=254)

    assert host.stats("-r", odd).stdout == f"Successfully removed job {odd}.\n"
    host.stats("-s", odd)
    host.stats("-s", "x" * 64)
    host.stats("-x", odd)
    assert host.stats("-a").stdout == "Successfully removed all jobs.\n"
    host.kill()
    host.start()
    for job in (odd, "x" * 64):
        host.stats("-j", job, status=242)
