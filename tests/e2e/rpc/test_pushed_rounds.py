"""The `stream` command, and watches that name entities."""

import json

import pytest

from harness import SM, UTIL, wait_for
from rpc.test_control import GUEST, connect_fixture, needs_root  # noqa: F401

POWER = 155


def values(push):
    return {(entity["kind"], entity["id"]): [field.get("value") for field in entity["fields"]]
            for entity in push["readings"]["entities"]}


def first_whole(client):
    def attempt():
        push = client.answer()
        found = values(push)
        return found and all(None not in row for row in found.values()) and push
    return wait_for(attempt)


def test_rounds_come_unasked_with_only_what_is_watched(serve, connect):
    engine = serve([{"profile": "h100", "count": 8, "load": "fp32"}])
    engine.settled()
    client = connect(engine)
    assert "needs a watch" in client.ask("stream")["error"]
    assert client.ask("watch", fields=[UTIL], interval_ms=50, gpus=[2, 5])["ok"]
    assert client.ask("stream")["push"]
    pushes = [first_whole(client) for _ in range(3)]
    assert [values(push) for push in pushes] == [{("gpu", 2): [97], ("gpu", 5): [97]}] * 3
    assert pushes[0].keys() == {"version", "ok", "push", "readings"}
    times = [push["readings"]["time"] for push in pushes]
    assert times == sorted(set(times))


def test_a_request_ends_the_stream_and_is_answered(serve, connect):
    engine = serve("h100")
    engine.settled()
    client = connect(engine)
    assert client.ask("watch", fields=[UTIL], interval_ms=10)["ok"]
    assert client.ask("stream", status=True)["status"]["gpus"][0]["fields"][0]["name"] == UTIL
    answer = client.ask("usage")
    while answer.get("push"):
        answer = client.answer()
    assert answer["memory_bytes"] > 0
    for _ in range(20):
        assert "push" not in client.ask("round")


@pytest.mark.parametrize("uid", [None, pytest.param(GUEST, marks=needs_root)])
def test_an_instance_has_its_own_values_and_says_which_are_its_gpus(serve, connect, uid):
    engine = serve("mig", fields=[UTIL])
    engine.settled()
    gpus = wait_for(lambda: [gpu for gpu in engine.status()["gpus"] if gpu["instances"]])
    instance = gpus[0]["instances"][0]
    assert instance["health"]["level"] == "well" and instance["compute_instances"]
    client = connect(engine, uid)
    assert client.ask("watch", fields=[SM, POWER], interval_ms=100, entities=[
        {"kind": "gpu_instance", "id": instance["entity"]}, {"kind": "gpu", "id": 99}])["ok"]
    assert client.ask("stream")["ok"]
    [entity] = first_whole(client)["readings"]["entities"]
    assert (entity["kind"], entity["id"]) == ("gpu_instance", instance["entity"])
    assert [field.get("of") for field in entity["fields"]] == [None, "gpu"]

    other = connect(engine, uid)
    assert other.ask("watch", fields=[POWER], interval_ms=100,
                     entities=[{"kind": "gpu_instance"}])["ok"]
    assert set(values(other.ask("stream"))) == {
        ("gpu_instance", each["entity"]) for gpu in gpus for each in gpu["instances"]}


def test_a_part_of_an_instance_is_told_where_its_value_is(serve, connect):
    engine = serve([{"profile": "h100",
                     "mig": [{"id": 2, "profile": "3g.40gb", "compute_instances": 2}]}])
    client = connect(engine)
    assert client.ask("watch", fields=[SM], interval_ms=100,
                      entities=[{"kind": "compute_instance", "id": 1}])["ok"]
    assert client.ask("stream")["ok"]
    [entity] = wait_for(lambda: client.answer()["readings"]["entities"])
    reason = entity["fields"][0]["reason"]
    assert (reason["status"], reason["cause"]) == ("unsupported", "whole_only")
    assert "GPU instance that this is a part of" in reason["remedy"]


def test_unfit_entities_are_refused_by_name(serve, connect):
    client = connect(serve("h100"))
    for keys, cause in [
        ({"entities": [{"kind": "switch"}]}, '"entities.kind" must be one of gpu, gpu_instance'),
        ({"entities": [{"kind": "gpu", "id": -1}]}, '"entities.id" must be a whole number from 0'),
        ({"entities": [{"kind": "gpu", "idd": 1}]}, '"entities" takes no "idd"'),
        ({"entities": []}, '"entities" must be an array of 1 to 512 objects'),
        ({"entities": [{"kind": "gpu"}] * 513}, '"entities" must be an array of 1 to 512 objects'),
    ]:
        answer = client.ask("watch", fields=[UTIL], interval_ms=100, **keys)
        assert cause in answer["error"] and answer["code"] == "invalid", json.dumps(keys)[:80]
