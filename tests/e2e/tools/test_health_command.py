"""`warpgauge health`, and the other views that must give its verdict."""

import json
import re

import pytest

from harness import run, wait_for
from health_node import FAILED, REMAP_PENDING, UNCORRECTED, UNKNOWN, WARNING, WELL, h100, xid_line
from health_node import node_fixture  # noqa: F401

MIXED = [*h100(), *h100(fields={REMAP_PENDING: 1}), *h100(fields={UNCORRECTED: 3})]


@pytest.mark.parametrize("has_engine", [True, False])
def test_the_exit_status_is_that_of_a_nagios_check(node, has_engine):
    node = node({"gpus": [*MIXED, *h100()],
                 "faults": [{"kind": "error", "gpu": 3, "field": UNCORRECTED}]})
    if has_engine:
        node.start().judged(WELL, WARNING, FAILED)
    for gpus, status, word in [("0", WELL, "WELL"), ("0,1,3", WARNING, "WARNING"),
                               ("1,2", FAILED, "FAILED"), ("0,3", UNKNOWN, "UNKNOWN")]:
        done = node.health("--gpu", gpus)
        assert (done.returncode, done.stdout.split()[0]) == (status, word), done.stdout


def test_one_line_tells_of_the_node_and_each_incident_has_evidence_age_and_a_remedy(node):
    node = node(MIXED).start()
    node.judged(WELL, WARNING, FAILED)
    first, *incidents = node.health().stdout.strip().split("\n\n")
    assert first == \
        "FAILED (simulated): 1 of 3 GPUs well. GPU 2: Memory had an uncorrectable error."
    assert len(incidents) == 2
    assert re.fullmatch(r"GPU 2, failed for \d+ s: Memory had an uncorrectable error\.\n"
                        r"  GPU: +NVIDIA H100.*, GPU-\S+\n"
                        r"  Evidence: DCGM_FI_DEV_ECC_DBE_VOL_TOTAL read 3\n"
                        r"  Remedy: +Drain the GPU and reset it.*", incidents[1])


def test_every_view_gives_the_same_verdict(node):
    node = node([*MIXED, *h100()]).start()
    node.kernel(xid_line(3, 48))
    page = node.judged(WELL, WARNING, FAILED, FAILED)
    assert page.value("warpgauge_node_health", None) == FAILED
    documents = [node.verdict(), node.engine.status(),
                 *(json.loads(node.engine.command(name, "--json").stdout)
                   for name in ("doctor", "top"))]
    told = [[(gpu["health"]["level"], [(incident["text"], incident["remedy"])
                                       for incident in gpu["health"]["incidents"]])
             for gpu in document["gpus"]] for document in documents]
    assert all(view == told[0] for view in told)
    assert [level for level, _ in told[0]] == ["well", "warning", "failed", "failed"]

    node.run("dcgmi", "health", "-s", "a")
    body = json.loads(node.run("dcgmi", "health", "-c", "-j").stdout)["body"]
    assert body["Overall Health"]["value"] == "Failure"
    assert {gpu: row["value"] for gpu, row in body["GPU"]["children"].items()} == \
        {"1": "Warning", "2": "Failure", "3": "Failure"}


def test_with_no_engine_it_reads_the_log_and_says_what_it_could_not_see(node):
    logged, blind = node(h100()), node(h100(), has_log=False)
    logged.kernel(xid_line(0, 48))
    document = logged.verdict()
    assert document["level"] == "failed" and not document["engine"]
    assert [text.split(",")[0] for text in document["not_seen"]] == ["No engine is running"]
    done = blind.health("--state-dir", "none")
    assert done.returncode == WELL
    for words in ("No engine is running", "The kernel log was not read", "No state folder"):
        assert words in done.stdout


def test_a_node_with_no_driver_is_unknown(node):
    done = node({"gpus": h100(), "faults": [{"kind": "no-driver"}]}).health()
    assert done.returncode == UNKNOWN and "DRIVER_NOT_LOADED" in done.stdout.split("\n")[0]


@pytest.mark.parametrize("words, message", [
    (["--bogus"], "--bogus"), (["mend"], 'there is no "mend"'),
    (["--gpu", "9"], 'there is no GPU "9"'), (["clear", "GPU-x"], 'there is no GPU "GPU-x"')])
def test_a_mistake_is_never_a_verdict(words, message):
    done = run("health", "--simulate", "h100", *words)
    assert done.returncode == UNKNOWN and message in done.stdout + done.stderr


def test_a_named_socket_with_no_engine_is_not_judged_from_a_guessed_state_folder(tmp_path):
    done = run("health", "--socket", tmp_path / "none-here", "--kmsg", "none")
    assert done.returncode == UNKNOWN and "none-here" in done.stdout


def test_the_fields_of_the_rules_are_named(node):
    node = node({"gpus": h100(), "faults": [{"kind": "error", "field": UNCORRECTED}]})
    text = node.health("--rules").stdout
    assert re.search(r"^  Read: +\d+ DCGM_FI_\w+\n {15,}\d+ DCGM_FI_", text, re.M)
    assert re.search(r"^  Unknown: [\s\w]* 311 DCGM_FI_DEV_ECC_DBE_VOL_TOTAL$", text, re.M)


def test_an_incident_of_a_mig_instance_names_it(serve):
    engine = serve(h100(mig=[{"id": n, "profile": "1g.10gb"} for n in (7, 8)]), "--allow-injection")
    engine.settled()
    engine.inject("xid", "--code", 32, "--instance", 8)
    wait_for(lambda: engine.status()["gpus"][0]["health"]["incidents"])
    headline, _, incident, *_ = engine.command("health").stdout.splitlines()
    assert "GPU 0, MIG instance 8: Xid 32" in headline
    assert incident.startswith("GPU 0, MIG instance 8, warning")
    assert re.search(r"Health warning \(\w+\) in MIG instance 8: Xid 32",
                     engine.command("doctor").stdout)
