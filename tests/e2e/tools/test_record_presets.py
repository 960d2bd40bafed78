"""The presets of `warpgauge record`, and the simulator's catalog, held against real CUPTI."""

import json

import pytest

from capture_file import Capture
from harness import run
from real_cupti import ask, report, require, usable, version_of

pytestmark = pytest.mark.usefixtures("plain_build")

SIMULATED = {"t4": "TU104", "a100": "GA100", "rtx-4080": "AD103", "h100": "GH100"}
PRESETS = {
    "default": "graphics sm occupancy tensor dram_read dram_write pcie_rx pcie_tx",
    "memory": "graphics sm dram_read dram_write pcie_rx pcie_tx L2",
    "pipes": "graphics fp32 tensor fp64 dram",
    "links": "graphics pcie_rx pcie_tx nvlink_rx nvlink_tx"}
# What docs/guides/recording.md says is left out, with one chip for each of its rows.
LEFT_OUT = {
    "TU104": "tensor fp64", "GA100": "fp64", "GA102": "fp32 fp64",
    "AD102": "fp32 fp64 nvlink_rx nvlink_tx", "GH100": "", "GB100": "fp32",
    "GB202": "fp32 fp64 nvlink_rx nvlink_tx default:tensor"}


@pytest.fixture(params=usable() or [None], ids=version_of)
def cupti(request):
    return require(request.param)


@pytest.mark.parametrize("profile, chip", SIMULATED.items())
def test_the_memory_preset_records_an_l2_metric_that_the_real_chip_can_sample(
        cupti, make_world, tmp_path, profile, chip):
    world = make_world([{"profile": profile, "load": "tensor"}])
    done = run("record", "--simulate", world.path, "--metrics", "memory", "--rate", 1000,
               "--duration", "50ms", "-o", tmp_path / "out.wgc")
    assert done.returncode == 0, done.stderr
    capture = Capture(tmp_path / "out.wgc")
    [l2] = [name for name in capture.names if "lts__" in name]
    assert ask(cupti, "passes", chip, [[l2]]) == [1]
    assert capture.facts["omitted"] == "" and capture.mean(l2) > 0


@pytest.mark.parametrize("chip", LEFT_OUT)
def test_each_preset_takes_one_pass_and_leaves_out_only_what_is_documented(cupti, chip):
    left_out, sets = LEFT_OUT[chip].split(), []
    for preset, names in PRESETS.items():
        plan = report(cupti, "plan", "--chip", chip, "--record", preset)
        kept = [name for name in names.split()
                if name not in left_out and f"{preset}:{name}" not in left_out]
        assert ["L2" if "lts__" in name else name for name in plan["columns"]] == ["clock", *kept]
        assert all(f"{name}: " in plan["omitted"] for name in set(names.split()) - set(kept))
        assert not plan["sets"][0]["may_overflow"]
        sets.append(plan["sets"][0]["metrics"])
    assert ask(cupti, "passes", chip, sets) == [1] * len(PRESETS)


@pytest.mark.parametrize("chip", SIMULATED.values())
def test_the_simulator_samples_no_metric_that_the_real_chip_cannot(cupti, chip):
    def simulated(*arguments):
        done = run("counters", *arguments, "--simulate", "h100", "--chip", chip, "--json")
        return json.loads(done.stdout)["metrics"]

    described = simulated("describe", *(metric["name"] for metric in simulated("list")))
    names = [metric["full_name"] for metric in described if metric["passes"] == 1]
    passes = ask(cupti, "passes", chip, [[name] for name in names])
    assert len(names) > 20 and dict(zip(names, passes)) == dict.fromkeys(names, 1)


@pytest.mark.parametrize("arguments, cause", [
    (["--record", "memroy"], "no role, field or catalog metric"),
    (["--record", "sm|dram"], "no role, field or catalog metric"),
    (["--record", "memory", "--fields", "1002"], "give either"),
    (["--record", "memory", "--for", "ranges"], "does not apply")])
def test_a_wrong_request_for_a_plan_is_named(arguments, cause):
    done = run("counters", "plan", "--simulate", "h100", *arguments)
    assert (done.returncode, done.stdout) == (1, "") and cause in done.stderr
