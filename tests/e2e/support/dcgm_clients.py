"""The calls that DCGM's clients make, replayed from descriptions of them. None is the client.

Usage: dcgm_clients.py LIBRARY CLIENT [ADDRESS]. With no address the engine is embedded. It prints
what the client would have, as JSON: for each GPU, each field's value and a few named facts.
Where a client waits for many seconds between samples, this asks for a shorter interval.
"""

import collections
import ctypes
import json
import os
import sys
import time

from dcgm_binding import ALL_GPUS, GPU, MANUAL, C, Library, Struct, View

INTERVAL = 0.2
PROFILING = list(range(1001, 1013))
CLIENTS = {}


def client(function):
    CLIENTS[function.__name__] = function
    return function


class Found(collections.defaultdict):
    def __init__(self):
        super().__init__(dict)

    def take(self, values):
        for one in values:
            if one.value is not None:
                self[one.entity][one.field] = one.value

    def poll(self, read, gpus, *fields):
        """Reads until every GPU has those fields: a profiling field's first sample is blank."""
        deadline = time.monotonic() + 40
        self.take(read())
        while not all(field in self[gpu] for gpu in gpus for field in fields):
            assert time.monotonic() < deadline, self
            time.sleep(INTERVAL / 2)
            self.take(read())

    def follow(self, dcgm, group, field_group, gpus, *fields, name="GetValuesSince_v2"):
        cursor = 0

        def read():
            nonlocal cursor
            values, cursor = dcgm.since(group, field_group, cursor, name)
            return values

        self.poll(read, gpus, *fields)

    def identify(self, dcgm, gpus):
        for gpu in gpus:
            attributes = dcgm.attributes(gpu)
            for name in ("uuid", "pciBusId", "deviceName", "serial"):
                self[gpu][name] = attributes["identifiers." + name]


def short_watch(dcgm, gpu, fields):
    """go-dcgm's. It takes the values at once, whatever their status, and never unwatches."""
    group = dcgm.group()
    dcgm.GroupAddDevice(dcgm.handle, group, gpu)
    field_group = dcgm.watch(group, fields, 30, 0.0, 1)
    dcgm.UpdateAllFields(dcgm.handle, 1)
    values = dcgm.latest(gpu, fields)
    assert [one.status for one in values] == [0] * len(fields), values
    dcgm.FieldGroupDestroy(dcgm.handle, field_group)
    dcgm.GroupDestroy(dcgm.handle, group)
    return values


def device_info(dcgm, found, gpu):
    found.identify(dcgm, [gpu])
    assert gpu in dcgm.gpus("GetAllSupportedDevices")
    assert dcgm.out("GetGpuStatus", dcgm.handle, gpu) == 1
    found.take(short_watch(dcgm, gpu, [70, 71, 72, 73]))
    topology = Struct("dcgmDeviceTopology_v2")
    assert dcgm.status("GetDeviceTopology", dcgm.handle, gpu, topology) in (0, C.ST_NOT_SUPPORTED)
    peers = [topology[f"gpuPaths[{i}].gpuId"] for i in range(topology["numGpus"])]
    found[gpu]["peers"] = peers and [one.value for one in dcgm.of_entities(peers, [57], flags=1)]
    found.take(short_watch(dcgm, gpu, [235, 236]))


@client
def go_dcgm(dcgm, address, found):
    dcgm.start(address, version=3)
    for gpu in dcgm.gpus():
        device_info(dcgm, found, gpu)
        found.take(short_watch(dcgm, gpu, [155, 150, 203, 100]))


@client
def dcgm_exporter(dcgm, address, found):
    dcgm.start(address, version=2)
    assert dcgm.symbols.DcgmFieldsInit() == 0
    assert {1001, 1004, 1005} <= set(dcgm.profiling_fields(0))
    gpus = dcgm.gpus()
    assert gpus == list(range(len(gpus)))
    for gpu in gpus:
        device_info(dcgm, found, gpu)
    assert dcgm.fetch("GetNvLinkLinkStatus", "dcgmNvLinkStatus_v5")["numGpus"] == len(gpus)
    assert dcgm.fetch("GetGpuInstanceHierarchy", "dcgmMigHierarchy_v2")["count"] == 0
    assert dcgm.entities(C.FE_SWITCH) == []
    assert dcgm.status("GetCpuHierarchy", dcgm.handle, Struct("dcgmCpuHierarchy_v1")) == -33
    fields = [100, 150, 155, 156, 203, 230, 252, 1001, 1004, 1005]
    dcgm.watch(dcgm.group(gpus), fields, INTERVAL)
    found.poll(lambda: [one for gpu in gpus for one in dcgm.latest(gpu, fields, GPU)], gpus, 1004)
    assert dcgm.symbols.DcgmFieldsTerm() == 0


@client
def opentelemetry(dcgm, address, found):
    dcgm.start(address, version=2)
    gpus, wanted = dcgm.gpus("GetAllSupportedDevices"), [100, 150, 155, 156, 203, 252]
    found.identify(dcgm, gpus)
    group = dcgm.group(gpus)
    once = dcgm.watch(group, wanted, 3600, 3600.0, 1)
    assert None not in [one.value for one in dcgm.of_entities(gpus, wanted)]  # or it is dropped
    dcgm.FieldGroupDestroy(dcgm.handle, once)
    wanted += [field for field in dcgm.profiling_fields(0) if field in (1002, 1004, 1005)]
    found.follow(dcgm, ALL_GPUS, dcgm.watch(group, wanted, INTERVAL, 600.0, 100), gpus, 1004)


@client
def dcgm_reader(dcgm, address, found):
    dcgm.start(address)
    gpus, fields, name = dcgm.members(ALL_GPUS), [150, 155, 203, 1004], f"reader_{os.getpid()}"
    found.identify(dcgm, gpus)
    left_over = dcgm.field_group([150], name)
    groups = dcgm.fetch("FieldGroupGetAll", "dcgmAllFieldGroup_v1")
    assert [left_over] == [groups[f"fieldGroups[{i}].fieldGroupId"]
                           for i in range(groups["numFieldGroups"])
                           if groups[f"fieldGroups[{i}].fieldGroupName"] == name]
    dcgm.FieldGroupDestroy(dcgm.handle, left_over)
    field_group = dcgm.field_group(fields, name)
    assert dcgm.meta(155)["tag"] == "power_usage"
    dcgm.WatchFields(dcgm.handle, ALL_GPUS, field_group, int(INTERVAL * 1e6), 3600.0, 0)
    dcgm.UpdateAllFields(dcgm.handle, 1)
    found.take(dcgm.collect("GetLatestValues", ALL_GPUS, field_group))
    found.follow(dcgm, ALL_GPUS, field_group, gpus, 1004, name="GetValuesSince")


@client
def nvsentinel(dcgm, address, found):
    dcgm.start(address)
    gpus = dcgm.entities(GPU)
    assert dcgm.entities(C.FE_SWITCH) == []
    group = dcgm.group(gpus)
    dcgm.HealthSet(dcgm.handle, group, -1)
    assert dcgm.members(group) == gpus
    found.identify(dcgm, gpus)
    overall, incidents = dcgm.incidents(group)
    for gpu in gpus:
        found[gpu]["health"] = [overall] + [one[1:] for one in incidents if one[0] == gpu]
    found.follow(dcgm, group, dcgm.watch(group, [153, 112], INTERVAL, 0.0, 1), gpus, 112)


@client
def slurm_job_exporter(dcgm, address, found):
    dcgm.start(address)
    group = dcgm.group(kind=C.GROUP_DEFAULT)
    assert dcgm.members(dcgm.group(kind=C.GROUP_DEFAULT_INSTANCES)) == []
    found.identify(dcgm, gpus := dcgm.members(group))
    offered = [field for field in dcgm.profiling_fields(gpus[0]) if field in PROFILING[1:]]
    field_group = dcgm.watch(group, [50, 54, 68, 155, 250, 252] + offered, INTERVAL, 20.0, 5)
    found.poll(lambda: dcgm.collect("GetLatestValues_v2", group, field_group), gpus, 1004)


@client
def triton(dcgm, address, found):
    dcgm.start(address, MANUAL, version=1)
    found.identify(dcgm, gpus := dcgm.gpus())
    group, fields = dcgm.group(kind=C.GROUP_DEFAULT), [160, 155, 156, 203, 252, 250]
    dcgm.watch(group, fields, INTERVAL, 5.0, 5)
    dcgm.UpdateAllFields(dcgm.handle, 1)
    for gpu in gpus:
        found.take(dcgm.latest(gpu, fields))
    dcgm.GroupDestroy(dcgm.handle, group)


@client
def dynolog(dcgm, address, found):
    dcgm.start(address, version=1)
    group = dcgm.group(gpus := dcgm.gpus("GetAllSupportedDevices"))
    field_group = dcgm.watch(group, [50, 100, 155, 204] + PROFILING, INTERVAL, 2.0, 2)
    found.poll(lambda: dcgm.collect("GetLatestValues_v2", group, field_group), gpus, 1004)
    # A client on another host may not pause, unless its address is trusted.
    for name in ("ProfPause", "ProfResume"):
        assert dcgm.status(name, dcgm.handle) == (C.ST_NO_PERMISSION if address else 0)
    dcgm.UnwatchFields(dcgm.handle, group, field_group)


@client
def ldms(dcgm, address, found):
    dcgm.start(address, version=1)
    gpus, fields = dcgm.gpus("GetAllSupportedDevices"), [54, 100, 150, 155, 203, 252]
    group = dcgm.group(kind=C.GROUP_DEFAULT)
    field_group = dcgm.watch(group, fields, INTERVAL, 10.0, 0)
    dcgm.UpdateAllFields(dcgm.handle, 1)
    found.take(dcgm.collect("GetLatestValues", group, field_group))
    width = View("dcgm_field_output_format_t", dcgm.meta(54)["valueFormat"])["width"]
    assert all(len(found[gpu][54]) <= width for gpu in gpus)


def replay(library, name, address=None):
    dcgm, found = Library(library), Found()
    try:
        CLIENTS[name](dcgm, address, found)
        dcgm.stop()
    finally:
        dcgm.Shutdown()
    return found


if __name__ == "__main__":
    # They are for this interpreter, when the library is sanitized, and not for an engine.
    for variable in (b"LD_PRELOAD", b"LSAN_OPTIONS"):
        ctypes.CDLL(None).unsetenv(variable)
    print(json.dumps(replay(*sys.argv[1:])), flush=True)
