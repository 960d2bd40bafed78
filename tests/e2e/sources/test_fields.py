"""Every field at once, on every kind of GPU."""

import pytest
from prometheus_client.parser import text_string_to_metric_families

import field_reference
from harness import ask

# What each profile must give by id; None is unsupported.
EXPECTED = {
    "k80": {5: 11040, 63: 3 << 16 | 7, 67: 0, 94: 0, 120: 1, 153: None, 157: None, 161: 100,
            170: None, 314: 0, 342: None, 346: None, 1507: None},
    "t4": {50: "Tesla T4", 191: None, 237: 3, 300: 1, 385: None},
    "quadro-rtx-5000": {191: 33, 300: None, 318: None, 400: None, 1508: None},
    "a100": {64: 0b10, 456: 0, 406: None, 170: None, 1508: 0xfff},
    "rtx-4080": {64: 0, 84: None, 110: None, 151: None, 162: 320},
    "h100": {4: 2, 5: 13000, 52: 0, 57: "00000000:10:00.0", 58: 0x233010DE, 63: 589824, 70: 65535,
             71: 0, 84: 1, 90: 131072, 92: 1, 93: 131070, 94: 1, 151: 95, 152: 87, 158: 89,
             159: 95, 160: 700, 161: 200, 170: 3, 171: 0, 238: 16, 314: None, 342: 0, 483: 0,
             1200: None, 1422: 0, 1507: 0},
}


def fields_of(engine):
    return {field["id"]: field for field in engine.status()["gpus"][0]["fields"]}


@pytest.mark.parametrize("profile", EXPECTED)
def test_every_field_has_a_value_or_is_unsupported(serve, profile):
    names = [field["name"] + ", , help" for field in field_reference.all_fields()]
    engine = serve([{"profile": profile, "count": 2}], "-c", 500, fields=names)
    page = engine.settled(60)
    assert list(text_string_to_metric_families(page.text))
    series = [(name, *sorted(labels.items())) for name, labels, _ in page.samples]
    assert len(series) == len(set(series))
    assert set(page.missing().values()) == {"unsupported"}
    assert page.value("warpgauge_gpu_health") == 0
    fields = fields_of(engine)
    assert len(fields) == len(names)
    assert {id: fields[id].get("value") for id in EXPECTED[profile]} == EXPECTED[profile]


# A field in base units: the older field with the same reading, and the factor between them.
IN_BASE_UNITS = {
    **{new: (old, 2**20) for new, old in {1600: 90, 1601: 92, 1602: 93, 1625: 250, 1626: 251,
                                          1627: 252, 1628: 253}.items()},
    **{1603 + n: (old, 1e6) for n, old in enumerate([100, 101, 102, 110, 111, 113, 114, 115])},
    **{1612 + n: (old, 0.01) for n, old in enumerate([191, 203, 204, 206, 207])},
    **{1617 + n: (240 + n, 1e-9) for n in range(8)},
    1611: (156, 1e-3), 1629: (287, 1e6),
}


@pytest.mark.parametrize("profile", ["h100", "quadro-rtx-5000"])
def test_a_field_in_base_units_is_the_older_one_times_a_factor(serve, profile):
    names = {field["id"]: field["name"] for field in field_reference.all_fields()}
    totals = {str(74 + n): (n + 1) * 1_500_000_000 for n in range(8)}
    engine = serve([{"profile": profile, "load": "tensor",
                     "fields": {**totals, "83": 7_654_321, "172": 44_712}}],
                   fields=[names[id] for new, (old, _) in IN_BASE_UNITS.items()
                           for id in (new, old)])
    engine.settled()
    values = {id: field.get("value") for id, field in fields_of(engine).items()}
    assert values[1611] == 7654 and values[1618] == 3 and values[1613] > 0.5
    for new, (old, factor) in IN_BASE_UNITS.items():
        if values[old] is None:
            assert values[new] is None, new
        elif factor == 2**20:
            assert values[new] // factor == values[old], new
        elif new != 1611:
            assert values[new] == pytest.approx(values[old] * factor), new


def test_one_watch_on_the_socket_can_hold_every_field(serve):
    engine = serve([{"profile": "h100"}])
    names = [field["name"] for field in field_reference.all_fields()]
    assert ask(engine, "watch", fields=names, interval_ms=1000)["interval_ms"] == 1000


def test_a_field_for_each_link_has_a_row_for_each(serve):
    errors, up = "DCGM_FI_DEV_NVLINK_REPLAY_ERROR_PER_LINK_TOTAL", "DCGM_FI_DEV_NVLINK_GET_STATE"
    page = serve([{"profile": "a100", "fields": {"47": 9}}], fields=[errors, up]).settled()
    assert [value for _, value in page.rows(errors)] == [0, 9] + [0] * 10
    assert [(labels["nvlink"], value) for labels, value in page.rows(up)] == [
        (str(link), 1) for link in range(1, 13)]


def test_ecc_errors_are_told_apart_by_kind_span_and_place(serve):
    names = {field["id"]: field["name"] for field in field_reference.all_fields()}
    counts = {318: 1, 319: 2, 328: 3, 329: 4, 342: 0}
    engine = serve([{"profile": "h100", "fields": {"3": 1, "4": 2, "5": 3, "6": 4}}],
                   fields=[names[id] for id in counts])
    page = engine.settled()
    assert {id: page.value(names[id]) for id in counts} == counts


def test_an_incident_stays_when_its_field_leaves_the_counters_file(serve):
    engine = serve([{"profile": "h100", "fields": {"4": 1}}], "-c", 100,
                   fields=["DCGM_FI_DEV_ECC_DBE_VOL_TOTAL"])
    engine.until(lambda page: page.value("warpgauge_gpu_health") == 2)
    engine.counters.write_text("DCGM_FI_DEV_GPU_TEMP, gauge, help\n")
    page = engine.until(lambda page: page.rows("DCGM_FI_DEV_GPU_TEMP"))
    assert page.value("warpgauge_gpu_health") == 2
