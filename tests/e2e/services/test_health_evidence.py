"""No GPU is called well without evidence, and none is blamed for another's state."""

import json
import subprocess
import time

import pytest

from faults import clear, events, inject
from harness import BUILD, UTIL, wait_for
from health_node import (CORRECTED, FAILED, RECOVERY_ACTION, REMAP_PENDING, UNCORRECTED, UNKNOWN,
                         WARNING, WELL, h100, levels, xid_line, xid_totals)
from health_node import node_fixture  # noqa: F401

HEALTH_ROWS = "DCGM_EXP_GPU_HEALTH_STATUS"
LINKS_SETTLE_S = 10
FAULTY = [{"profile": "h100", "fields": {UNCORRECTED: 2}},
          {"profile": "t4", "fields": {29: 40, 30: 24}},
          {"profile": "h100", "load": {"like": "fp32", "clock_events": 0x60}},
          {"profile": "h100", "load": {"like": "fp32", "clock_events": 0x88}},
          {"profile": "h100", "load": {"like": "fp32", "clock_events": 0x4}}]  # the power cap
FAULTY_CODES = [["VOLATILE_DBE_DETECTED"], ["RETIRED_PAGES_LIMIT"], ["CLOCK_THROTTLE_THERMAL"],
                ["CLOCK_THROTTLE_POWER"], []]


def codes(document):
    return [[incident["code"].removeprefix("DCGM_FR_") for incident in gpu["health"]["incidents"]]
            for gpu in document["gpus"]]


@pytest.mark.parametrize("fields", [None, [UTIL]])
def test_every_rule_is_fed_whatever_the_counters_file_lists(node, fields):
    node = node(FAULTY, fields=fields).start()
    page = node.judged(FAILED, FAILED, WARNING, WARNING, WELL)
    assert not page.rows("DCGM_FI_DEV_ECC_DBE_VOL_TOTAL")
    assert node.engine.command("doctor").returncode != 0
    document = node.verdict()
    assert codes(document) == FAULTY_CODES
    assert {rule["state"] for gpu in document["gpus"] for rule in gpu["rules"]} == \
        {"fed", "unsupported"}


def test_a_host_engine_feeds_the_rules_with_no_client(node):
    node = node(FAULTY)
    socket = node.folder / "control"
    daemon = subprocess.Popen([BUILD / "nv-hostengine", "-n", "-d", socket, "--pid",
                               node.folder / "pid", "-f", node.folder / "log"],
                              env={**node.environment, "WARPGAUGE_SIMULATE": str(node.world.path)})

    def found():
        done = subprocess.run([BUILD / "warpgauge", "top", "--socket", socket, "--json"],
                              capture_output=True, text=True)
        return done.stdout and codes(json.loads(done.stdout)) == FAULTY_CODES

    try:
        wait_for(socket.exists)
        wait_for(found)
    finally:
        daemon.terminate()
        assert daemon.wait(10) == 0


def test_a_rule_without_evidence_makes_the_gpu_unknown_and_says_why(node):
    node = node(h100(2)).start()
    node.judged(WELL, WELL)
    inject(node.engine, "error", 1, field=UNCORRECTED)
    gpu = node.becomes("unknown")["gpus"][1]
    assert [rule["field"] for rule in gpu["rules"] if rule["state"] == "unknown"] == [311]
    assert "NVML_ERROR_UNKNOWN" in gpu["health"]["reason"]["text"]
    page = node.judged(WELL)
    assert page.value("warpgauge_gpu_health_unknown", 1, reason="error") == 1
    assert page.value("warpgauge_node_health", None) == UNKNOWN


def test_a_gpu_that_refuses_what_it_used_to_give_is_unknown(node):
    node = node(h100(2)).start()
    node.judged(WELL, WELL)
    inject(node.engine, "error", 0, code=3, call="nvmlDeviceGetFieldValues")
    assert "now refuses" in node.becomes("unknown")["gpus"][0]["health"]["reason"]["text"]
    clear(node.engine)
    node.becomes("well")


def test_a_check_whose_readings_do_not_come_is_not_passed_on_old_ones(node):
    node = node(h100(), "--driver-timeout", "1m").start()
    node.judged(WELL)
    node.run("dcgmi", "health", "-s", "a")
    inject(node.engine, "hang", 0, call="nvmlDeviceGetFieldValues")
    done = node.health()
    assert done.returncode == UNKNOWN and "overdue" in done.stdout
    assert "Healthy" not in node.run("dcgmi", "health", "-c").stdout
    clear(node.engine)


def test_doctor_has_the_rules_read_again(node):
    node = node(h100()).start()
    node.judged(WELL)
    node.sim("field", 0, UNCORRECTED, 1)
    assert "uncorrectable" in node.engine.command("doctor").stdout


def test_an_xid_logged_while_the_driver_starts_counts(node):
    slow_start = {"kind": "hang", "call": "nvmlInit_v2"}
    node = node({"gpus": h100(2), "faults": [slow_start]}).start()
    wait_for(lambda: node.engine.status()["driver"]["kernel_log"])
    node.kernel(xid_line(1, 48))
    assert not node.engine.status()["gpus"]
    wait_for(lambda: "Xid 48" in node.engine.log())
    clear(node.engine)
    assert xid_totals(node.judged(WELL, FAILED)) == {(1, 48): 1}


def test_an_xid_counts_for_a_gpu_that_has_hung_since_the_start(node):
    node = node({"gpus": h100(2), "faults": [{"kind": "hang", "gpu": 1}]}, "--driver-timeout", "1s")
    node.start().engine.until(lambda page: levels(page).get(0) == WELL, 30)
    node.kernel(xid_line(1, 119, "Timeout waiting for RPC from GSP"))
    page = node.judged(WELL, FAILED, seconds=30)
    assert xid_totals(page) == {(1, 119): 1} and "Xid 119" in node.engine.log()
    assert page.value("warpgauge_gpus_expected", None) == 2


def test_a_gpu_that_mostly_answers_with_errors_is_not_well(node):
    calls = ["Temperature", "ClockInfo", "UtilizationRates", "FieldValues"]
    faults = [{"kind": "error", "gpu": 1, "call": f"nvmlDeviceGet{call}"} for call in calls]
    node = node({"gpus": h100(2), "faults": faults}).start()
    page = node.judged(WELL, WARNING)
    assert page.value("DCGM_FI_DEV_POWER_USAGE", 1) > 0
    assert [incident["text"] for incident in node.incidents(1)] == ["The GPU answers with errors."]


def test_every_recovery_action_is_judged_and_an_unknown_one_is_not_well(node):
    actions = {0: WELL, 5: WARNING, 6: FAILED, 7: FAILED, 8: WARNING, 200: WARNING}
    node = node([{"profile": "h100", "fields": {RECOVERY_ACTION: action}} for action in actions])
    node.start().judged(*actions.values())
    remedies = [node.incidents(gpu)[0]["remedy"] for gpu in (1, 2, 3)]
    assert "nvidia-imex" in remedies[0] and "bus" in remedies[1] and "Reboot" in remedies[2]


def test_a_pending_remap_and_a_flood_of_corrected_errors_are_warnings(node):
    node = node([{"profile": "h100", "fields": {REMAP_PENDING: 1}}, *h100(2)], "-c", 300,
                fields=[HEALTH_ROWS, "DCGM_FI_DEV_ECC_SBE_VOL_TOTAL"]).start()
    node.judged(WARNING, WELL, WELL)
    node.sim("field", 2, CORRECTED, 20)
    node.sim("field", 1, CORRECTED, 5000)
    node.judged(WARNING, WARNING, WELL)
    assert codes(node.verdict()) == [["PENDING_ROW_REMAP"], ["VOLATILE_SBE_DETECTED"], []]


def test_xid_63_has_one_remedy_and_holds_until_the_reset(node):
    node = node(h100()).start()
    node.judged(WELL)
    inject(node.engine, "xid", 0, code=63)
    node.judged(WARNING)
    [incident] = node.engine.status()["gpus"][0]["health"]["incidents"]
    assert "reset" in incident["remedy"]
    assert "Nothing, unless" not in node.engine.command("doctor").stdout
    node.restart().judged(WARNING)
    node.sim("reset", 0)
    node.becomes("well")


def test_an_xid_is_caught_or_the_time_is_stated_while_another_gpu_is_released(node):
    node = node(h100(2), has_log=False).start()
    node.judged(WELL, WELL)
    assert node.engine.command("release", "--gpu", 0, "--", "sleep", 2).returncode == 0
    page = node.judged(WELL, WELL)
    assert page.value("warpgauge_xid_unwatched_seconds", 1) >= 2
    assert node.verdict()["gpus"][1]["health"]["unwatched_seconds"] >= 2
    for output in (node.health(), node.engine.command("doctor")):
        assert "not watched" in output.stdout


def test_a_kernel_log_leaves_no_time_unwatched(node):
    node = node(h100(2)).start()
    node.judged(WELL, WELL)
    node.engine.command("release", "--gpu", 0, "--", "sh", "-c",
                        f"sleep 1; printf %s '{xid_line(1, 48)}' >> {node.log}")
    assert not node.judged(WELL, FAILED).value("warpgauge_xid_unwatched_seconds", 1)


def test_a_lines_header_does_not_matter_unless_it_shows_another_sender(node):
    kernels = ["198.51.100.7: kern: warning: [2026-03-01T08:15:02.123456789Z]: ",
               "<4>1 2026-03-01T08:15:02Z node7 kernel - - - ", "node7 | 0815 | ",
               "Mar  1 08:15:02 node7 kernel: [ 12.5] "]
    others = ["Mar  1 08:15:02 node7 sshd[411]: ", "14,900,12500000,-;",
              "198.51.100.7: user: warning: [2026-03-01T08:15:02.123456789Z]: "]
    node = node(h100(2)).start()
    node.judged(WELL, WELL)
    node.kernel(*(xid_line(0, 48, header=header) for header in others),
                *(xid_line(1, 31, header=header) for header in kernels), xid_line(1, 79))
    assert xid_totals(node.judged(WELL, FAILED)) == {(1, 31): len(kernels), (1, 79): 1}


def test_links_that_mig_takes_down_are_no_fault_of_the_peer(node):
    node = node(h100(2), "-c", 300, fields=[HEALTH_ROWS]).start()
    node.judged(WELL, WELL)
    node.sim("mig", 0, json.dumps([{"id": 1, "profile": "3g.40gb"}]))
    for gpu in (0, 1):
        node.sim("links-down", gpu, 2 ** 18 - 1)
    node.engine.until(lambda page: page.rows(HEALTH_ROWS, GPU_I_ID=1))
    seen = set()
    for _ in range(5):
        seen.add(node.engine.command("doctor").stdout.count("NVLink that was up"))
    assert seen == {0}
    assert codes(node.becomes("well")) == [[], []]
    node.sim("mig", 0, "null")
    node.sim("links-down", 0, 0)
    assert codes(node.becomes("failed")) == [[], ["NVLINK_DOWN"]]


def test_mig_elsewhere_does_not_excuse_links_that_were_up_beside_it(node):
    node = node([{"profile": "h100", "mig": [{"id": 1, "profile": "3g.40gb"}]}, *h100()]).start()
    node.judged(WELL, WELL)
    time.sleep(LINKS_SETTLE_S)
    node.becomes("well")
    node.sim("links-down", 1, 4)
    assert codes(node.becomes("failed")) == [[], ["NVLINK_DOWN"]]


def test_a_link_that_goes_down_by_itself_is_a_failure(node):
    node = node(h100(2)).start()
    node.judged(WELL, WELL)
    node.sim("links-down", 1, 4)
    assert codes(node.becomes("failed")) == [[], ["NVLINK_DOWN"]]


def test_routine_events_do_not_push_out_a_grave_one(node):
    node = node(h100()).start()
    node.judged(WELL)
    inject(node.engine, "xid", 0, code=48)
    node.judged(FAILED)
    for _ in range(40):
        assert node.ask("pause")["ok"] and node.ask("resume")["ok"]
    assert len(events(node.engine, 0, "control")) < 80
    assert [event["xid"] for event in events(node.engine, 0, "xid")] == [48]
