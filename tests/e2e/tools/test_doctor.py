"""doctor: its verdicts, reasons and remedies."""

import json
import os
import re
import subprocess

import pytest

from harness import BUILD, GRAPHICS, UTIL, run, wait_for

A100S = [{"profile": "a100", "count": 2, "load": "tensor"}]


def unwrapped(done):
    return " ".join(done.stdout.split())


@pytest.mark.parametrize("scenario", ["h100", "rtx-4080", "quadro-x4"])
def test_fields_that_the_hardware_lacks_are_no_fault(scenario):
    done = run("doctor", "--simulate", scenario)
    assert done.returncode == 0, done.stdout + done.stderr
    assert "SIMULATED" in done.stdout and done.stdout.endswith("Verdict: well.\n")


def test_a_k80_is_told_what_to_use_instead():
    done = run("doctor", "--simulate", "k80")
    text = unwrapped(done)
    assert done.returncode == 1
    assert text.count("Why (chip): this chip has no counter sampling") == 1
    assert "Use DCGM_FI_DEV_GPU_UTIL, DCGM_FI_DEV_MEM_COPY_UTIL" in text
    assert "missing as on GPU 0" in text and "Install CUPTI" not in text


@pytest.mark.parametrize("fault, status, why, remedy", [
    ("denied", 1, "(permission, code 35)", "NVreg_RestrictProfilingToAdminUsers=0"),
    ("busy", 1, "(other_tool, code 26)", "Nsight Compute"),
    ("lost", 2, "code 15)", "reboot"),
    ("no-driver", 2, "(driver, code 9)", "modprobe nvidia"),
    ("mismatch", 2, "code 18)", "differ in version"),
])
def test_each_refusal_has_its_layer_code_and_remedy(make_world, fault, status, why, remedy):
    world = make_world({"gpus": A100S, "faults": [{"kind": fault}]})
    done = run("doctor", "--simulate", world.path)
    assert done.returncode == status, done.stdout
    assert why in unwrapped(done) and remedy in unwrapped(done)


def test_missing_cupti_names_the_packages(make_world, tmp_path):
    world = make_world(A100S)
    for name in ("libnvidia-ml.so.1", "libcuda.so.1"):
        (tmp_path / name).symlink_to(world.libraries / name)
    done = run("doctor", env={"WARPGAUGE_SOCKET": str(tmp_path / "absent"),
                              "WARPGAUGE_KMSG": "none", "WARPGAUGE_SIM_WORLD": str(world.path),
                              "LD_LIBRARY_PATH": str(tmp_path),
                              "WARPGAUGE_CUPTI_DIR": str(tmp_path)})
    assert done.returncode == 1 and "collecting for this report alone" in done.stdout
    assert "warpgauge-install-cupti" in unwrapped(done)


def test_a_private_engine_gets_the_flags(tmp_path):
    (tmp_path / "f.csv").write_text(f"{UTIL}, gauge, help\n{GRAPHICS}, gauge, help\n")
    done = run("doctor", "--simulate", "h100", "-f", tmp_path / "f.csv", "--json",
               "--profiling-source", "none")
    report = json.loads(done.stdout)
    util, graphics = report["gpus"][0]["fields"]
    assert (done.returncode, report["verdict"], util["value"]) == (1, "degraded", 98)
    assert "--profiling-source auto" in graphics["reason"]["remedy"] and "value" not in graphics


def test_events_come_in_order(serve):
    engine = serve(A100S, "-c", 500, "--allow-injection", fields=[UTIL, GRAPHICS])
    engine.settled()
    engine.inject("xid", "--gpu", 1)
    wait_for(lambda: engine.status()["gpus"][1]["xids"])
    engine.inject("empty", "--gpu", 1)
    wait_for(lambda: "recovery" in [event["kind"] for event in engine.events(1)])
    done = engine.command("doctor", "--gpu", 1)
    kinds = [line.split()[2] for line in done.stdout.split("Recent events:\n")[1].splitlines()
             if line.startswith("    2")]
    assert kinds.index("xid") < kinds.index("fault") < kinds.index("recovery")
    assert "Xid 31" in done.stdout and "GPU 0" not in done.stdout


def test_one_lost_gpu_degrades_the_node(serve):
    engine = serve(A100S, "-c", 500, "--allow-injection", fields=[UTIL])
    engine.settled()
    engine.inject("lost", "--gpu", 1)
    engine.until(lambda page: page.value("warpgauge_gpu_health", 1) == 2)
    done = engine.command("doctor")
    assert done.returncode == 1 and "Health failed" in done.stdout
    assert [engine.command("doctor", "--gpu", gpu).returncode for gpu in (0, 1)] == [0, 2]


def test_the_bundle_has_the_drivers_lines_and_no_secret(serve, tmp_path):
    log, path = tmp_path / "kern.log", tmp_path / "bundle.json"
    log.write_bytes(b"sshd: hunter2\n" + b"".join(b"NVRM: \xff %d\n" % i for i in range(300)))
    engine = serve("h100", "--kmsg", log, env={"TOKEN": "hunter2"})
    done = engine.command("doctor", "--bundle", path, env={**os.environ, "TOKEN": "hunter2"})
    bundle = json.loads(path.read_text())
    assert done.returncode == 0 and "hunter2" not in path.read_text()
    assert bundle["kernel_log"] == [f"NVRM: ? {i}" for i in range(100, 300)]
    assert bundle["kernel"]["release"] == os.uname().release
    assert bundle["status"]["verdict"] == "well" and "CapEff" in bundle["capabilities"]["nvml"][0]


def test_what_prevents_a_report_is_named(tmp_path):
    for flags, cause in [
        (["--socket", tmp_path / "absent"], "no engine is running"),
        (["--socket", "x" * 200], "1 to 107 bytes"),
        (["--simulate", "h100", "--gpu", 4], "there is no GPU"),
        (["--simulate", "h100", "-f", tmp_path / "absent.csv"], "absent.csv"),
        (["--simulate", "h100", "--bundle", tmp_path / "no" / "b"], "cannot write"),
    ]:
        done = run("doctor", *flags)
        assert done.returncode == 2 and cause in done.stderr, done.stderr


def test_a_bare_host_engine_is_judged_by_the_default_fields(tmp_path):
    socket = tmp_path / "s"
    settings = {"WARPGAUGE_SIMULATE": "k80", "WARPGAUGE_STATE_DIR": "none",
                "WARPGAUGE_KMSG": "none"}
    with subprocess.Popen([BUILD / "nv-hostengine", "-n", "-f", "-", "-d", socket],
                          env={**os.environ, **settings}, stdout=subprocess.PIPE) as engine:
        try:
            engine.stdout.readline()
            done = run("doctor", "--socket", socket)
        finally:
            engine.terminate()
    assert done.returncode == 1 and "this chip has no counter sampling" in unwrapped(done)


def test_another_file_can_be_tried_on_a_running_engine(serve, tmp_path):
    engine = serve("k80", fields=[UTIL])
    (tmp_path / "other.csv").write_text(f"{GRAPHICS}, gauge\n")
    done = engine.command("doctor", "-f", tmp_path / "other.csv")
    assert (done.returncode, done.stderr) == (1, "") and GRAPHICS in done.stdout
    assert engine.command("doctor").returncode == 0
    assert engine.command("doctor", "-f", tmp_path / "absent.csv").returncode == 2


def test_it_says_why_a_mig_instances_fields_are_missing():
    report = run("doctor", "--simulate", "mig").stdout
    assert re.search(r"  MIG instance 2, 3g\.40gb: \S+\n    4 of 7 fields work.*\n"
                     r"    unsupported: DCGM_FI_PROF_GR_ENGINE_ACTIVE[\s\w,]+\n"
                     r"      Why \(chip\): only counter sampling", report)
    assert re.search(r"  MIG instance 1, 4g\.40gb: .*\n.*\n"
                     r"    The rest are missing as on MIG instance 2 of GPU 1\.", report)
