"""GPUs that come, go and change places across a reload of the driver."""

from harness import SM, UTIL, World

HEALTH = "DCGM_EXP_GPU_HEALTH_STATUS"
LOADS = [("tensor", 98), ("half-duty", 48), ("ffma", 100)]  # by slot, with their utilisation


def cards(*slots, **keys):
    return [{"profile": "a100", "slot": slot, "load": LOADS[slot][0], **keys} for slot in slots]


def start(serve, gpus):
    engine = serve(gpus, "--allow-injection", "-c", 300, "--pm-memory", 8,
                   fields=[UTIL, SM, HEALTH])
    engine.settled()
    return engine


def reload_driver(engine, gpus):
    """Workers that start from now on find the new GPUs, and no fault."""
    later = World(engine.world.path.parent / "later", gpus)
    engine.inject("no-driver")
    engine.until(lambda page: page.missing().get(UTIL) == "no_driver")
    later.path.replace(engine.world.path)


def await_slots(engine, slots):
    """`slots` has the slot of each GPU number that is to work."""
    page = engine.until(lambda page: len(page.rows(UTIL)) == len(page.rows(SM)) == len(slots))
    assert {int(labels["gpu"]): (labels["pci_bus_id"], value)
            for labels, value in page.rows(UTIL)} == {
        gpu: (f"00000000:1{slot}:00.0", LOADS[slot][1]) for gpu, slot in slots.items()}
    return page


def test_a_new_gpu_gets_a_new_number_whatever_its_index(serve):
    engine = start(serve, cards(1, 2))
    reload_driver(engine, cards(0, 1, 2))
    assert await_slots(engine, {0: 1, 1: 2, 2: 0}).value("warpgauge_gpus_expected", None) == 3


def test_a_gpu_that_has_left_keeps_its_number_and_is_lost(serve):
    engine = start(serve, cards(0, 1))
    reload_driver(engine, cards(1, 2))
    page = await_slots(engine, {1: 1, 2: 2})
    assert page.missing(0) == {UTIL: "gpu_lost", SM: "gpu_lost"}
    assert page.value("warpgauge_gpu_health", 0) == 2


def uuids(page):
    return {int(labels["gpu"]): labels["UUID"] for labels, _ in page.rows(UTIL)}


def placed(card, slot, **keys):
    return cards(slot, card=card, **keys)


def test_gpus_that_change_address_keep_their_numbers(serve):
    engine = start(serve, placed(5, 0) + placed(6, 1))
    before = uuids(engine.scrape())
    reload_driver(engine, placed(6, 0) + placed(5, 2))
    page = await_slots(engine, {0: 2, 1: 0})
    assert uuids(page) == before and page.value("warpgauge_gpus_expected", None) == 2


def test_a_gpu_that_takes_the_address_of_one_that_left_is_not_taken_for_it(serve):
    engine = start(serve, placed(5, 0) + placed(6, 1))
    before = uuids(engine.scrape())
    reload_driver(engine, placed(6, 0))
    engine.until(lambda page: page.missing(0).get(UTIL) == "gpu_lost")
    assert uuids(await_slots(engine, {1: 0})) == {1: before[1]}


def test_a_uuid_is_enough_to_know_a_gpu_by(serve):
    mute = {"unsupported": ["nvmlDeviceGetPciInfo_v3", "nvmlDeviceGetIndex"]}
    engine = start(serve, cards(0, 1, **mute))
    page = engine.scrape()
    before = uuids(page)
    assert len(set(before.values())) == 2 and "A100" in page.rows(UTIL)[0][0]["modelName"]
    reload_driver(engine, placed(7, 2, **mute) + placed(1, 1, **mute) + placed(0, 0, **mute))
    page = engine.until(lambda page: len(page.rows(UTIL)) == len(page.rows(SM)) == 3)
    assert [page.value(UTIL, gpu) for gpu in range(3)] == [load for _, load in LOADS]
    assert before.items() < uuids(page).items()


def test_a_name_address_or_architecture_that_was_refused_once_is_filled_in(serve):
    faults = [{"kind": "error", "call": f"nvmlDeviceGet{call}", "code": 3, "count": 1}
              for call in ("PciInfo_v3", "Name", "Architecture")]
    engine = serve({"gpus": cards(0), "faults": faults}, "-c", 300, fields=[UTIL, SM])
    labels = engine.until(lambda page: page.rows(SM, pci_bus_id="00000000:10:00.0")).rows(SM)[0][0]
    assert "A100" in labels["modelName"]


def test_a_new_card_in_an_old_slot_inherits_no_xid(serve):
    engine = start(serve, cards(0))
    engine.inject("xid", "--code", 48)
    engine.until(lambda page: page.rows("warpgauge_xid_total"))
    reload_driver(engine, cards(0, card=9))
    await_slots(engine, {0: 0})
    page = engine.settled()
    assert page.rows(UTIL)[0][0]["UUID"].endswith("09")
    assert not page.rows("warpgauge_xid_total") and page.value("warpgauge_gpu_health") == 0


def test_a_gpu_that_is_not_read_is_never_called_well(serve):
    engine = start(serve, cards(0))
    assert engine.command("release").returncode == 0
    page = engine.scrape()
    assert page.missing()[HEALTH] == "released"
    assert not page.rows(HEALTH) and not page.rows("warpgauge_gpu_health")
    assert engine.command("resume").returncode == 0
    engine.until(lambda page: page.value("warpgauge_gpu_health") == 0)
    engine.inject("no-driver")
    page = engine.until(lambda page: page.missing().get(UTIL) == "no_driver")
    assert page.value("warpgauge_gpu_health") == 1
    assert page.value(HEALTH, health_watch="DRIVER") == 10
    engine.inject("clear")
    engine.until(lambda page: page.value("warpgauge_gpu_health") == 0)
