"""`warpgauge counters`, on real CUPTI libraries and on the simulator."""

import json
import pty
import subprocess

import pytest

from harness import PLAIN_BUILD, PROGRAM, run
from real_cupti import CUPTI_13_0, SDKS, ask, counters, report, require, usable, version_of

PEAK = ".avg.pct_of_peak_sustained_elapsed"


@pytest.fixture(params=usable() or [None], ids=version_of)
def cupti(request, plain_build):
    return require(request.param)


def refusal(result):
    assert (result.returncode, result.stdout) == (1, "")
    return result.stderr


if CUPTI_13_0:
    def test_cupti_13_0_has_1353_metrics_for_tu106(plain_build):
        names = counters(CUPTI_13_0[0], "list", "--chip", "tu106").stdout.splitlines()
        assert len(names) == len(set(names)) == 1353


@pytest.mark.parametrize("directory", SDKS or [None], ids=version_of)
def test_a_library_that_needs_a_driver_is_refused_and_any_other_works(directory, plain_build):
    result = counters(require(directory), "list", "--chip", "T4")
    if directory in usable():
        assert "sm__cycles_active" in result.stdout.split()
    else:
        assert "only with a driver" in refusal(result)
        assert "warpgauge-install-cupti" in result.stderr


def test_a_piped_list_is_the_librarys_own(cupti):
    listed = counters(cupti, "list", "--chip", "tu106").stdout.splitlines()
    assert listed == sorted(ask(cupti, "base_metrics", "TU106"))


def test_every_chip_enumerates_or_says_why_not(cupti):
    chips = report(cupti, "chips")["chips"]
    assert {chip["chip"]: "metrics" in chip["sampling"] for chip in chips} == ask(cupti, "chips")
    for purpose in ("sampling", "ranges"):
        # `chips` has enumerated them all, so one chip for each distinct answer is enough here.
        for chip in {str(chip[purpose]): chip for chip in chips}.values():
            result = counters(cupti, "list", "--chip", chip["chip"].lower(), "--for", purpose)
            if chip[purpose]["status"] == "ok":
                assert len(result.stdout.splitlines()) == chip[purpose]["metrics"] > 500
            else:
                assert chip["chip"] in chip[purpose]["reason"] in refusal(result)


def test_a_terminal_gets_a_table(cupti):
    master, terminal = pty.openpty()
    with open(master, "rb", buffering=0) as screen, open(terminal, "wb") as output:
        subprocess.run([PLAIN_BUILD / "warpgauge", "counters", "list", "--chip", "A100",
                        "pcie__read_bytes"],
                       stdout=output, env={"WARPGAUGE_CUPTI_DIR": cupti}, check=True, timeout=60)
        shown = b""
        while b"Base metrics" not in shown:
            shown += screen.read(4096)
    title, row = shown.decode().splitlines()[:2]
    assert title.split() == ["METRIC", "UNIT", "DESCRIPTION"]
    assert row.split()[:2] == ["pcie__read_bytes", "byte"] and len(row.split()) > 4


def test_a_search_needs_every_word_in_the_name_or_description(cupti):
    found = report(cupti, "list", "--chip", "H100", "l2", "HIT_RATE")["metrics"]
    assert "lts__t_sector_hit_rate" in [metric["name"] for metric in found]
    assert all("hit_rate" in metric["name"] and "L2" in metric["description"] for metric in found)
    assert report(cupti, "list", "--chip", "H100", "l2", "zebra")["metrics"] == []
    assert "no metric of GH100" in refusal(counters(cupti, "list", "--chip", "H100", "zebra"))


@pytest.mark.parametrize("purpose", ["sampling", "ranges"])
def test_describe(cupti, purpose):
    counter, ratio, throughput = report(
        cupti, "describe", "--chip", "A100", "--for", purpose, "PCIE__read_bytes.SUM.per_second",
        "lts__t_sector_hit_rate", "dram__throughput")["metrics"]
    assert (counter["name"], counter["type"], counter["unit"], counter["hardware_unit"]) == (
        "pcie__read_bytes", "counter", "byte", "pcie")
    assert counter["full_name"] == "pcie__read_bytes.sum.per_second"
    assert {"suffix": ".sum.per_second", "unit": "byte/second"} in counter["sub_metrics"]
    assert (ratio["type"], ratio["full_name"]) == ("ratio", "lts__t_sector_hit_rate.pct")
    assert "L2" in ratio["description"]
    assert (throughput["type"], throughput["full_name"]) == (
        "throughput", "dram__throughput" + PEAK)


@pytest.mark.parametrize("arguments, first_suggestion", [
    (["list", "--chip", "RTX 2O70"], "RTX 2070"),
    (["list", "--chip", "5090"], "RTX 5090"),
    (["list", "--chip", "GH1000"], "GH100"),
    (["describe", "--chip", "T4", "sm_cycles_active"], "sm__cycles_active"),
    (["plan", "--chip", "T4", "sm__cycles_activ" + PEAK], "sm__cycles_active"),
    (["plan", "--chip", "T4", "sm__cycles_active.avg.per_sec"], ".avg.per_second"),
    (["plan", "--chip", "B200", "pcie__read_bytes"], "PCI.TriageCompute.pcie__read_bytes"),
])
def test_a_wrong_name_gets_suggestions(cupti, arguments, first_suggestion):
    lines = refusal(counters(cupti, *arguments)).splitlines()
    assert lines[1].startswith("Did you mean") and lines[2].strip() == first_suggestion


def test_a_long_name_with_control_characters_is_shown_safely(cupti):
    wrong = "\x1b[2J" + "x" * 5000
    for arguments in (["list", "--chip", wrong], ["describe", "--chip", "T4", wrong]):
        said = refusal(counters(cupti, *arguments))
        assert '"?[2Jxxx' in said and "\x1b" not in said


def test_a_plan_places_each_metric_once_in_sets_of_one_pass(cupti):
    names = counters(cupti, "list", "--chip", "T4", "sm__inst_executed_pipe").stdout.split()[:16]
    names.append("dram__read_throughput")
    planned = report(cupti, "plan", "--chip", "T4", *names, names[0])
    sets = [one["metrics"] for one in planned["sets"]]
    apart = {one["metric"]: one["passes"] for one in planned["multi_pass"]}
    placed = sum(sets, []) + list(apart)
    assert sorted(placed) == sorted(name + PEAK for name in names)
    assert len(sets) > 1 and apart["dram__read_throughput" + PEAK] == 2
    assert ask(cupti, "passes", "TU104", [placed, *sets, *([name] for name in apart)]) == [
        planned["passes"], *[1] * len(sets), *apart.values()]


def test_a_plan_warns_of_a_set_that_may_overflow(cupti):
    def said(*metrics):
        return counters(cupti, "plan", "--chip", "H100", "sm__cycles_active", *metrics).stdout
    assert "1 pass\n" in said("gr__cycles_active") and "Warning" not in said("gr__cycles_active")
    assert "Warning" in said("sm__inst_executed_pipe_fma_type_fp16")


def test_fields_are_taken_by_name_and_say_why_they_are_missing(cupti):
    text = counters(cupti, "plan", "--chip", "T4", "--fields", "dcgm_fi_prof_sm_active,1017").stdout
    assert "1002 DCGM_FI_PROF_SM_ACTIVE\n  +0.01 * sm__cycles_active" in text
    assert "1017 DCGM_FI_PROF_NVDEC0_ACTIVE\n  unsupported: only GPM" in text


@pytest.mark.parametrize("arguments, cause", [
    (["list", "--chip", "Tesla K80"], "GK210 is too old"),
    (["list", "--chip", "v100"], "sampling came with Turing"),
    (["list", "--chip", "T4"], "warpgauge-install-cupti"),
    (["chips"], "warpgauge-install-cupti"),
    (["lsit"], 'did you mean "list"'),
    (["list", "--chip", "T4", "--gpu", "0"], "not both"),
    (["describe", "--chip", "T4"], "name a metric"),
    (["plan", "--chip", "T4"], "either metrics or --fields"),
    (["plan", "--chip", "T4", "--fields", "150"], "not a profiling field"),
    (["plan", "--chip", "T4", "--fields", "DCGM_FI_PROF_SM_ACTVE"], "DCGM_FI_PROF_SM_ACTIVE?"),
    (["plan", "--chip", "T4", "--fields", "all", "--for", "ranges"], "does not apply"),
    (["plan", "--chip", "T4", "--packing", "apart", "sm__cycles_active"], "only to --fields"),
])
def test_refusals_without_cupti_name_the_cause(tmp_path, arguments, cause):
    assert cause in refusal(counters(tmp_path, *arguments))


@pytest.mark.parametrize("verb", [[], ["chips"], ["list"], ["describe"], ["plan"]])
def test_help_has_an_example(verb):
    result = run("counters", *verb, "--help")
    assert result.returncode == 0 and "Example:\n  warpgauge counters" in result.stdout


@pytest.mark.parametrize("flags, chip", [([], "TU104"), (["--gpu", 2], "GA100"),
                                         (["--gpu", 3], "AD103"), (["--gpu", 4], "GH100")])
def test_a_local_gpu_names_the_chip(flags, chip):
    listed = json.loads(run("counters", "list", "--simulate", "mixed", "--json", *flags).stdout)
    assert (listed["chip"], listed["simulated"]) == (chip, True)


def test_the_simulators_metrics_are_described_planned_and_suggested():
    """Real CUPTI cannot take these paths under the sanitizers."""
    def simulated(verb, *arguments):
        return run("counters", verb, "--simulate", "h100", "--json", *arguments)

    listed = [metric["name"] for metric in json.loads(simulated("list").stdout)["metrics"]]
    described = json.loads(simulated("describe", *listed).stdout)["metrics"]
    assert [metric["name"] for metric in described] == listed
    planned = json.loads(simulated("plan", *listed).stdout)
    placed = [name for one in planned["sets"] for name in one["metrics"]]
    assert len(placed) + len(planned["multi_pass"]) == len(listed) > 10
    fields = json.loads(simulated("plan", "--fields", "1001,1002,1005").stdout)["fields"]
    assert [field["status"] for field in fields] == ["ok"] * 3
    assert "sm__cycles_active" in refusal(simulated("describe", "sm_cycles_active"))


def test_a_local_gpu_that_is_absent_or_old_says_so():
    assert "no GPU 5" in refusal(run("counters", "list", "--simulate", "mixed", "--gpu", 5))
    assert "GK210 is too old" in refusal(run("counters", "list", "--simulate", "k80"))


def test_output_that_cannot_be_written_is_a_failure():
    with open("/dev/full", "w") as full:
        result = subprocess.run([PROGRAM, "counters", "list", "--simulate", "h100"], stdout=full,
                                stderr=subprocess.PIPE, text=True, timeout=60)
    assert result.returncode == 1 and "cannot write" in result.stderr
