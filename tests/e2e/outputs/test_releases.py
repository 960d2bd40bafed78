"""The page of each release of dcgm-exporter: how it is chosen, and what differs."""

import re

import pytest
from pytest import approx

from harness import ROOT, UTIL, ask, run, wait_for
from kubelet import Kubelet, devices, pod
from services.test_workloads import BUSY, CGROUPS, TEMPERATURE, UIDS, Site, claim

RATIO, POWER = "DCGM_FI_DEV_GPU_UTIL_RATIO", "DCGM_FI_DEV_BOARD_POWER_WATTS"
USED, ACTIVE = "DCGM_FI_DEV_FB_USED_BYTES", "DCGM_FI_PROF_GR_ENGINE_UTIL_RATIO"
DRAM, NVLINK = "DCGM_FI_PROF_DRAM_UTIL_RATIO", "DCGM_FI_DEV_NVLINK_BANDWIDTH_TOTAL"
HEALTH, SYSTEM = "DCGM_EXP_GPU_HEALTH_STATUS", "DCGM_EXP_SYSTEM_HEALTH_STATUS"
XID, XID_COUNT = "DCGM_FI_DEV_XID_ERROR", "DCGM_EXP_XID_ERRORS_COUNT"
XID_TOTAL, CLOCK_TOTAL = "DCGM_EXP_XID_ERRORS_TOTAL", "DCGM_EXP_CLOCK_EVENTS_TOTAL"
H100 = [{"profile": "h100", "load": "fp32"}]
MIG = [{"profile": "h100", "load": {"like": "tensor", "power_w": 300}, "mig": [
            {"id": 2, "profile": "3g.40gb", "load": "tensor", "compute_instances": 3},
            {"id": 3, "profile": "2g.20gb", "load": "memory"},
            {"id": 9, "profile": "1g.10gb"}]},
       {"profile": "h100", "load": {"like": "fp32", "power_w": 450}}]
TIMEOUT = {"DCGM_EXPORTER_WEB_READ_TIMEOUT": "10s"}
NVML_RECOVERY_ACTION = "230"


def forms_logged(engine):
    return re.findall(r"form of dcgm-exporter ([^,]+),", engine.log())


def host_label(labels):
    return next(name for name in labels if name.lower() == "hostname")


@pytest.mark.parametrize("flags, env, extra, form, host, ratio", [
    ([], {}, [], "4.8.3 or later", "hostname", 0.97),
    (["--compat", "4.1.1"], {}, [USED], "4.8.2", "Hostname", 97),
    ([], {"WARPGAUGE_COMPAT": "4.8.4"}, [], "4.8.4", "hostname", 97),
    ([], TIMEOUT, [], "4.8.3", "hostname", 97),
    ([], TIMEOUT, [USED], "4.9.0", "hostname", 0.97),
    (["--health-require-gpus", "--hostname-label", "Hostname"], {}, [], "4.9.0", "Hostname", 0.97),
])
def test_the_release_is_named_or_shown(serve, flags, env, extra, form, host, ratio):
    engine = serve(H100, *flags, env=env, fields=[UTIL, RATIO, *extra])
    page = engine.settled()
    (labels, value), = page.rows(RATIO)
    assert (host_label(labels), value, page.value(UTIL)) == (host, ratio, 97)
    assert forms_logged(engine) == [form]


@pytest.mark.parametrize("text, form", [
    ("version: 1", "4.8.3"), ("version: 2", "4.8.3 or later"),
    ("{version: 2, metrics: {enableExporterMetrics: false}}", "4.8.4"),
    ("{version: 2, server: {health_require_gpus: false}}", "4.9.0")])
def test_a_yaml_file_shows_its_release(tmp_path, text, form):
    (tmp_path / "config.yaml").write_text(text)
    done = run("config", "explain", tmp_path / "config.yaml",
               "-f", ROOT / "etc/default-counters.csv")
    assert done.stdout.endswith(f"form of dcgm-exporter {form}.\n"), done.stderr


@pytest.mark.parametrize("compat, host, nvlink", [
    ("auto", "Hostname", f"{NVLINK} counter"), ("4.8.2", "Hostname", f"{NVLINK} counter"),
    ("4.8.3", "hostname", f"{NVLINK} gauge"),
    ("4.9.0", "hostname", "DCGM_FI_DEV_NVLINK_THROUGHPUT_BYTES_PER_SECOND gauge")])
def test_the_default_list_is_the_releases(serve, compat, host, nvlink):
    page = serve(H100, "-c", 200, "--compat", compat).settled()
    assert re.findall(r"# TYPE (\w+NVLINK.*)", page.text) == [nvlink]
    assert {host_label(labels) for name, labels, _ in page.samples if "DCGM" in name} == {host}
    assert bool(page.rows(RATIO)) != bool(page.rows(UTIL))


def test_a_reload_keeps_the_form(serve):
    engine = serve(H100, "-c", 200, fields=[UTIL])
    engine.settled()
    engine.counters.write_text(f"{RATIO}, gauge\n{USED}, untyped\n")
    page = engine.until(lambda page: page.rows(RATIO) and page.rows(USED))
    (labels, value), = page.rows(RATIO)
    assert (host_label(labels), value) == ("Hostname", 0.97)
    assert f"# TYPE {USED} untyped" in page.text and forms_logged(engine) == ["4.8.2"]


@pytest.mark.parametrize("text", ["4.10.0", "4", "4.5.3-4.8.2", "latest", "4.9.0.1", "4.9."])
def test_a_version_that_is_not_known_is_refused(text):
    done = run("serve", "--check", "--compat", text)
    assert done.returncode != 0 and f'--compat cannot be "{text}"' in done.stderr


def by_place(page, name):
    places = [(tuple(labels.get(key) for key in ("gpu", "GPU_I_ID", "GPU_CI_ID")), value)
              for labels, value in page.rows(name)]
    assert len(places) == len(dict(places))
    return dict(places)


def test_under_mig_each_value_is_on_the_page_once_even_when_attached(serve):
    fields = [POWER, USED, ACTIVE, DRAM, "DCGM_FI_SYSTEM_DRIVER_VERSION, label"]
    old = serve(MIG, "-c", 200, "--compat", "4.8.4", fields=fields)
    new = serve(old.world, "-c", 200, "-r", f"unix://{old.socket}", fields=fields)
    wait_for(lambda: "attached" in new.log(), what=new.log)
    page = new.until(lambda page: len(page.rows(ACTIVE)) == len(page.rows(USED)) == 4)

    assert by_place(page, POWER) == {("0", None, None): 300, ("1", None, None): 450}
    assert by_place(page, USED) == {("0", "2", None): 2**31, ("0", "3", "0"): 2**31,
                                    ("0", "9", "0"): 0, ("1", None, None): 2**31}
    assert by_place(page, ACTIVE).keys() == by_place(page, USED).keys()
    assert {part for _, _, part in by_place(page, DRAM)} == {None}
    assert all("DCGM_FI_SYSTEM_DRIVER_VERSION" in labels for labels, _ in page.rows(USED))
    page = old.settled()
    assert sum(by_place(page, POWER).values()) == 3 * 300 + 450 and "GPU_CI_ID" not in page.text


def test_an_engine_refuses_a_form_that_it_does_not_know(serve):
    options = {"interval_ms": 1000, "xid_window_ms": 1000, "clock_events_window_ms": 1000,
               "old_namespace": False, "no_hostname": False, "replace_blanks": False,
               "process_names": False, "devices": "f", "hostname": "n", "hostname_label": "h"}
    engine = serve(H100)
    with pytest.raises(AssertionError, match="does not know"):
        ask(engine, "export", counters=UTIL, options={**options, "compat": "9.0.0"})


@pytest.mark.parametrize("compat, power", [("4.8.3", [None, "2", "3", "9"]), ("4.9.0", [None])])
def test_a_gpu_can_be_selected_together_with_its_instances(serve, compat, power):
    page = serve(MIG, "-d", "g:0+i", "--compat", compat, fields=[POWER]).settled()
    assert sorted(str(part) for _, part, _ in by_place(page, POWER)) == sorted(map(str, power))
    assert len(page.rows("warpgauge_gpu_power_watts")) == 1


def test_under_mig_an_xid_shows_only_where_it_names(serve):
    engine = serve(MIG[:1], "--compat", "4.9.0", "--allow-injection",
                   fields=[XID, XID_COUNT, XID_TOTAL])
    assert not engine.settled().rows(XID_TOTAL)
    engine.inject("xid", "--gpu", 0, "--code", 31, "--instance", 3, "--count", 2)
    engine.until(lambda page: page.value(XID_TOTAL, xid=31) == 2)
    engine.inject("xid", "--gpu", 0, "--code", 63)
    page = engine.until(lambda page: page.rows(XID_TOTAL, xid=63))
    whole, hit = ("0", None, None), ("0", "3", None)
    assert by_place(page, XID) == {whole: 63, hit: 31}
    assert by_place(page, XID_TOTAL) == {whole: 1, hit: 2}
    assert by_place(page, XID_COUNT) == {whole: 1, hit: 2, ("0", "2", None): 0, ("0", "9", None): 0}


def test_the_total_of_xids_stays_with_the_pod_that_had_them(serve, tmp_path):
    with Kubelet(tmp_path / "kubelet") as kubelet:
        kubelet.pods = [pod("first", devices("nvidia0"))]
        engine = serve(H100, "-c", 200, "-x", 1, "--allow-injection", *kubelet.flags,
                       fields=[UTIL, XID_TOTAL])
        engine.until(lambda page: page.rows(UTIL, pod="first"))
        engine.inject("xid", "--gpu", 0, "--code", 31)
        engine.until(lambda page: page.rows(XID_TOTAL))
        kubelet.pods = [pod("second", devices("nvidia0"))]
        page = engine.until(lambda page: page.rows(UTIL, pod="second"))
        assert [(labels["pod"], value) for labels, value in page.rows(XID_TOTAL)] == [("first", 1)]


def test_a_clock_event_counts_each_time_that_it_begins(serve):
    reasons, power_cap, sw_thermal = "DCGM_FI_DEV_CLOCKS_EVENT_REASONS", 0x4, 0x20
    engine = serve([{"profile": "h100", "load": {"like": "fp32", "clock_events": power_cap}}],
                   "-c", 50, fields=[reasons, CLOCK_TOTAL])
    assert not engine.until(lambda page: page.value(reasons) == power_cap).rows(CLOCK_TOTAL)
    for mask in power_cap | sw_thermal, 0, sw_thermal, power_cap:
        engine.world.load(0, {"like": "fp32", "clock_events": mask})
        page = engine.until(lambda page: page.value(reasons) == mask)
    assert {labels["clock_event"]: value for labels, value in page.rows(CLOCK_TOTAL)} == {
        "sw_thermal": 2, "power_cap": 1}


def health_labels(labels):
    return [value for name, value in labels.items() if name.startswith("health_")]


@pytest.mark.parametrize("compat, failed, well", [
    ("auto", ["DCGM_FR_VOLATILE_DBE_DETECTED", "MEM"], ["DCGM_FR_OK", "PCIE"]),
    ("4.8.3", ["HARDWARE_MEMORY", "DCGM_FR_VOLATILE_DBE_DETECTED", "ISOLATE", "MEM"],
     ["NONE", "DCGM_FR_OK", "NONE", "PCIE"])])
def test_health_rows_have_a_severity_and_a_category_from_4_8_3_on(serve, compat, failed, well):
    engine = serve([{"profile": "h100", "fields": {"4": 1}}], "--compat", compat, fields=[HEALTH])
    page = engine.until(lambda page: page.value(HEALTH, health_watch="MEM") == 20 and
                        page.rows(HEALTH, health_watch="PCIE"))
    assert [health_labels(page.rows(HEALTH, health_watch=watch)[0][0])
            for watch in ("MEM", "PCIE")] == [failed, well]


@pytest.mark.parametrize("action, value, labels", [
    (0, 0, ["NONE", "DCGM_FR_OK", "NONE", "IMEX"]),
    (5, 10, ["SOFTWARE_OTHER", "DCGM_FR_IMEX_UNHEALTHY", "ISOLATE", "IMEX"])])
def test_the_system_has_one_row_of_health(serve, action, value, labels):
    engine = serve([*H100, {"profile": "h100", "fields": {NVML_RECOVERY_ACTION: action}}],
                   fields=[SYSTEM], env={"NODE_NAME": "n1"})
    (found, _), = engine.until(lambda page: page.value(SYSTEM, None) == value).rows(SYSTEM)
    assert list(found.values()) == ["n1", *labels] and "hostname" in found


def test_what_cannot_be_known_may_be_listed_and_has_no_rows(serve):
    policy = "DCGM_EXP_FIELD_POLICY_ENABLED"
    page = serve([{"profile": "k80"}], fields=[SYSTEM, policy]).settled()
    assert not page.rows(SYSTEM) and not page.rows(policy)
    assert page.missing() == {SYSTEM: "unsupported"}


def test_nvlink_throughput_is_in_bytes_a_second(serve):
    rate = "DCGM_FI_DEV_NVLINK_THROUGHPUT_BYTES_PER_SECOND"
    engine = serve([{"profile": "h100", "load": {"nvlink_tx": 3e9, "nvlink_rx": 1e9}}], "-c", 500,
                   fields=[rate, NVLINK])
    page = engine.until(lambda page: page.value(rate) == approx(4e9, rel=0.02))
    assert page.value(rate) // 1024000 == page.value(NVLINK)


def test_each_pod_on_a_shared_gpu_has_its_own_use_in_base_units(serve, tmp_path):
    for pid, cgroup in CGROUPS.items():
        (tmp_path / str(pid)).mkdir()
        (tmp_path / str(pid) / "cgroup").write_text(cgroup + "\n")
    engine = serve([{"profile": "a100", "load": "tensor", "processes": BUSY}],
                   "--proc-root", tmp_path, fields=[TEMPERATURE])
    site = Site(engine, [TEMPERATURE, RATIO, USED], virtual_gpus=True)
    page = site.show([claim(f"nvidia0::{n}", pod, uid=uid)
                      for n, (pod, uid) in enumerate(UIDS.items())])
    assert [page.value(RATIO, pod=pod) for pod in UIDS] == [0.6, 0.3, 0]
    assert [page.value(USED, pod=pod) for pod in UIDS] == [1500 << 20, 300 << 20, 0]
