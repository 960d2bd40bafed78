"""NVLinks come and go while the engine runs, and /metrics agrees with the API."""

from faults import clear, gpus, node
from harness import Engine, World, ask, wait_for

ERRORS = "DCGM_FI_DEV_NVLINK_REPLAY_ERROR_PER_LINK_TOTAL"
STATE = "DCGM_FI_DEV_NVLINK_LINK_STATUS"
NOT_SUPPORTED, NVML_LINK_STATE = 3, 165


def by_link(page, name):
    return {int(labels["nvlink"]): value for labels, value in page.rows(name)}


def missing_in_api(engine):
    fields = ask(engine, "status")["status"]["gpus"][0]["fields"]
    return {field["name"]: field["status"] for field in fields if field["status"] != "ok"}


def test_links_whose_state_was_refused_at_the_start_come_back(tmp_path):
    refusals = [{"kind": "error", "code": NOT_SUPPORTED, **what} for what in (
        {"call": "nvmlDeviceGetNvLinkState"}, {"field": NVML_LINK_STATE})]
    with node(tmp_path, {"gpus": gpus("gpm"), "faults": refusals}, "-c", 200,
              fields=[ERRORS, STATE]) as engine:
        page = engine.settled()
        assert page.missing() == missing_in_api(engine) == {STATE: "unsupported"}
        assert len(page.rows(ERRORS)) == 18
        clear(engine)
        wait_for(lambda: not missing_in_api(engine), 60)
        page = engine.scrape()
        assert not page.missing() and by_link(page, STATE) == dict.fromkeys(range(1, 19), 1)


def test_a_link_has_rows_from_when_it_is_first_up(tmp_path):
    world = World(tmp_path / "world", [{"profile": "a100"}])
    world.tool("links-down", world.path, 0, 0xffc)
    with Engine(tmp_path / "engine", "-c", 200, world=world, fields=[ERRORS, STATE]) as engine:
        page = engine.settled()
        assert by_link(page, STATE) == {1: 1, 2: 1} and list(by_link(page, ERRORS)) == [1, 2]
        world.tool("links-down", world.path, 0, 0xff9)
        page = engine.until(lambda page: by_link(page, STATE) == {1: 0, 2: 1, 3: 1})
        assert list(by_link(page, ERRORS)) == [1, 2, 3]
