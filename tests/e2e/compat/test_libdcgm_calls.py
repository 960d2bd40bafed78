"""The functions of libdcgm.so.4 that no client's sequence covers, and their refusals."""

import contextlib
import ctypes
import os
import socket
import struct
import threading
import time

import pytest

from dcgm_binding import ALL_GPUS, FP64_BLANK, GPU, C, Struct, View, ids, value_of
from dcgm_fixtures import join_fixture, library_fixture  # noqa: F401
from harness import wait_for
from wire import tcp_address

LOAD = {"like": "tensor", "power_w": 431, "temperature_c": 61}
TWO = [{"profile": "h100", "count": 2, "load": LOAD}]
POLICY_CALLBACK = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_uint64)


def number():
    return ctypes.byref(ctypes.c_uint64())


def test_every_form_of_address(dcgm, serve, tmp_path):
    engine = serve("h100", "--dcgm-address", "127.0.0.1:0")
    port, v3 = tcp_address(engine)[1], Struct("dcgmConnectV3Params_v1", timeoutMs=120)
    assert dcgm.status("Connect", f"127.0.0.1:{port}", number()) == C.ST_UNINITIALIZED
    handles = [dcgm.start(address).handle for address in (
        f"127.0.0.1:{port}", f"TCP://127.0.0.1:{port}", f"Unix://{engine.socket}")]
    handles += [
        dcgm.out("Connect_v2", f"127.0.0.1:{port}", Struct("dcgmConnectV2Params_v1")),
        dcgm.out("Connect_v2", str(engine.socket),
                 Struct("dcgmConnectV2Params_v2", addressIsUnixSocket=1))]
    dcgm.Disconnect(handles[0])
    assert [dcgm.status("UpdateAllFields", handle, 1) for handle in handles] == [-21, 0, 0, 0, 0]

    for address in ("", "tcp://", "unix://", "127.0.0.1:", "127.0.0.1:70000", "[::1", "http://x",
                    "vsock://", "vsock://x:1", "vsock://3:x", "unix:///" + "x" * 200, None):
        assert dcgm.status("Connect_v3", address, v3, number()) == C.ST_BADPARAM, address
    assert dcgm.status("Connect_v3", f"unix://{tmp_path}/absent", v3, number()) == -21
    engine.stop()
    assert dcgm.status("UpdateAllFields", handles[1], 1) == C.ST_CONNECTION_NOT_VALID


def test_a_wrong_version_word_and_a_null_pointer_are_refused(dcgm):
    handle = dcgm.start().handle
    for name, *arguments in [
            ("VersionInfo",), ("StartEmbedded_v2",),
            *[(name, handle) for name in """HostengineVersionInfo HostengineIsHealthy HealthSet_v2
              HostengineEnvironmentVariableInfo HostengineSetLoggingSeverity ModuleGetStatuses
              FieldGroupGetAll FieldGroupGetInfo GetCpuHierarchy GetCpuHierarchy_v2 GetFieldSummary
              GetGpuInstanceHierarchy GetNvLinkLinkStatus GetNvLinkP2PStatus CreateFakeEntities
              ProfGetSupportedMetricGroups""".split()],
            *[(name, handle, 0) for name in """GetDeviceAttributes GetDeviceTopology GetPidInfo
              GetGroupTopology GroupGetInfo HealthCheck InjectFieldValue""".split()],
            ("JobGetStats", handle, "job"), ("RunDiagnostic", handle, 0, 10)]:
        wrong = ctypes.create_string_buffer(struct.pack("I", 0x63000010), 64)
        assert [dcgm.status(name, *arguments, given) for given in (wrong, None)] == [-12, -1], name


def test_attributes_and_configuration(dcgm, join):
    join(TWO)
    attributes = dcgm.attributes(1)
    expected = {"identifiers.deviceName": "NVIDIA H100 80GB HBM3", "memoryUsage.fbUsed": 2048,
                "identifiers.pciBusId": "00000000:11:00.0", "identifiers.pciDeviceId": 0x233010de,
                "powerLimits.enforcedPowerLimit": 700, "settings.migModeEnabled": 0}
    assert {key: attributes[key] for key in expected} == expected
    assert dcgm.status("GetDeviceAttributes", dcgm.handle, 2, attributes) == C.ST_BADPARAM
    assert dcgm.out("GetGpuChipArchitecture", dcgm.handle, 1) == C.CHIP_ARCH_HOPPER

    configs, errors = Struct("dcgmConfig_v2", 2), dcgm.out("StatusCreate")
    for kind, expected in [(C.CONFIG_CURRENT_STATE, [1, 1, 0, 700]),
                           (C.CONFIG_TARGET_STATE, [1] + [C.INT32_BLANK] * 3)]:
        dcgm.ConfigGet(dcgm.handle, ALL_GPUS, kind, 2, configs, errors)
        assert [configs[1][key]
                for key in ("gpuId", "eccMode", "computeMode", "powerLimit.val")] == expected
    assert dcgm.status("ConfigGet", dcgm.handle, ALL_GPUS, 1, 1, configs, errors) == -31
    assert dcgm.out("StatusGetCount", errors) == 0
    assert dcgm.status("StatusPopError", errors, Struct("dcgmErrorInfo_t")) == C.ST_NO_DATA
    dcgm.StatusDestroy(errors)


def test_what_a_gpu_lacks_is_the_same_blank_in_32_bits(dcgm, join):
    join("rtx-4080")
    config = Struct("dcgmConfig_v2")
    dcgm.ConfigGet(dcgm.handle, ALL_GPUS, C.CONFIG_CURRENT_STATE, 1, config, 0)
    assert config["eccMode"] == C.INT32_NOT_SUPPORTED


def test_groups_and_instances(dcgm, join):
    join("mig")
    hierarchy = dcgm.fetch("GetGpuInstanceHierarchy", "dcgmMigHierarchy_v2")
    assert sorted(hierarchy[f"entityList[{i}].info.nvmlInstanceId"]
                  for i in range(hierarchy["count"])) == sorted([2, 3, 9, 10, 1, 2] * 2)
    room, count = (ctypes.c_uint32 * 2)(), ctypes.c_int(2)
    assert dcgm.status("GetEntityGroupEntities", dcgm.handle, C.FE_GPU_I, room,
                       ctypes.byref(count), 0) == C.ST_INSUFFICIENT_SIZE and count.value == 6

    group, instance = dcgm.group([0, 2]), dcgm.entities(C.FE_GPU_I)[0]
    dcgm.GroupRemoveDevice(dcgm.handle, group, 0)
    dcgm.GroupAddEntity(dcgm.handle, group, C.FE_GPU_I, instance)
    listed = (ctypes.c_uint64 * 64)()
    assert group in listed[:dcgm.out("GroupGetAllIds", dcgm.handle, listed)]
    field_group = dcgm.watch(group, [250], 1)
    assert [one.entity for one in dcgm.collect("GetLatestValues", group, field_group)] == [2]
    assert len(dcgm.collect("GetLatestValues_v2", group, field_group)) == 2
    with pytest.raises(AssertionError, match="gave -6"):
        dcgm.since(group, field_group, name="GetValuesSince")
    dcgm.GroupRemoveEntity(dcgm.handle, group, C.FE_GPU_I, instance)
    assert dcgm.members(group) == [2]
    for count in (0, 128):
        assert dcgm.status("FieldGroupCreate", dcgm.handle, count, ids([150] * 128), "name",
                           number()) == C.ST_BADPARAM


def fake_gpu(dcgm):
    made = dcgm.fetch("CreateFakeEntities", "dcgmCreateFakeEntities_v2", numToCreate=1,
                      **{"entityList[0].entity.entityGroupId": GPU})
    return made["entityList[0].entity.entityId"]


def test_histories_cursors_and_summaries(dcgm):
    gpu = fake_gpu(dcgm.start())
    group, start = dcgm.group([gpu]), int(time.time() * 1e6) - 10**6
    field_group = dcgm.field_group([150, 155])
    with pytest.raises(AssertionError, match="gave -16"):
        dcgm.since(group, field_group)
    for field in (150, 155):
        dcgm.WatchFieldValue(dcgm.handle, gpu, field, 10**6, 600.0, 0)
    temperatures = [40, 60, C.INT64_NOT_SUPPORTED, 50, 54]
    for i, value in enumerate(temperatures):
        dcgm.inject(gpu, 150, value, start + 10 * i)

    values, cursor = dcgm.since(group, field_group, start + 10)
    assert [one[1:] for one in values] == [
        (150, 0, start + 10, 60), (150, 0, start + 20, None), (150, 0, start + 30, 50),
        (150, 0, start + 40, 54), (155, C.ST_NO_DATA, 0, None)] and cursor > start + 10**6
    assert dcgm.since(group, field_group, start + 10, most=2) == (values[:2], start + 10)
    assert dcgm.collect("GetFieldValuesSince", group, ctypes.c_int64(start + 10), ids([150]), 1,
                        number()) == values[:4]
    newest, count = Struct("dcgmFieldValue_v1", 2), ctypes.c_int(2)
    dcgm.GetMultipleValuesForField(dcgm.handle, gpu, 150, ctypes.byref(count), ctypes.c_int64(0),
                                   ctypes.c_int64(0), C.ORDER_DESCENDING, newest)
    assert [value_of(newest[i], gpu).value for i in range(count.value)] == [54, 50]

    def summary(field, mask, member):
        response = dcgm.fetch("GetFieldSummary", "dcgmFieldSummaryRequest_v1", fieldId=field,
                              entityGroupId=GPU, entityId=gpu, summaryTypeMask=mask)["response"]
        return [response[f"values[{i}].{member}"] for i in range(response["summaryCount"])]

    assert summary(150, 127, "i64") == [40, 60, 51, 204, 4, 500 + 520, 14]
    dcgm.inject(gpu, 155, 100.5, start)
    dcgm.inject(gpu, 155, 200.0, start + 1)
    assert summary(155, C.SUMMARY_MIN | C.SUMMARY_AVG, "fp64") == [100.5, 150.25]
    dcgm.UnwatchFieldValue(dcgm.handle, gpu, 150, 1)


def test_the_engine_itself(dcgm, join, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "0")
    engine = join(TWO)
    ours = Struct("dcgmVersionInfo_v2")
    dcgm.VersionInfo(ours)
    theirs = dcgm.fetch("HostengineVersionInfo", ours.kind)["rawBuildInfoString"]
    assert theirs.startswith("version:4.6.0;") and ours["rawBuildInfoString"] == theirs
    assert dcgm.fetch("HostengineIsHealthy", "dcgmHostengineHealth_v1",
                      overallHealth=9)["overallHealth"] == 0
    variable = dcgm.fetch("HostengineEnvironmentVariableInfo", "dcgmEnvVarInfo_v1",
                          envVarName="CUDA_VISIBLE_DEVICES")
    assert variable["envVarValue"] == "0"
    variable["envVarName"] = "PATH"
    assert dcgm.status("HostengineEnvironmentVariableInfo", dcgm.handle, variable) == -1
    assert [dcgm.status("ModuleDenylist", dcgm.handle, module)
            for module in (C.DcgmModuleIdCore, C.DcgmModuleIdHealth, C.DcgmModuleIdVGPU)] == [
                C.ST_BADPARAM, C.ST_IN_USE, 0]

    engine.settled()
    memory, cpu = Struct("dcgmIntrospectMemory_v1"), Struct("dcgmIntrospectCpuUtil_v1", total=-1)
    dcgm.IntrospectGetHostengineMemoryUsage(dcgm.handle, memory, 1)
    dcgm.IntrospectGetHostengineCpuUtilization(dcgm.handle, cpu, 1)
    assert memory["bytesUsed"] > 2**20 and 0 < cpu["total"] < os.cpu_count()
    assert cpu["user"] > FP64_BLANK

    dcgm.watch(ALL_GPUS, [150], 0.1)
    for name, status, value in [("DetachDriver", C.DcgmEntityStatusDetached, None),
                                ("AttachDriver", C.DcgmEntityStatusOk, 61)]:
        assert dcgm.status(name, dcgm.handle) == 0
        wait_for(lambda: (dcgm.out("GetGpuStatus", dcgm.handle, 1),
                          dcgm.latest(1, [150])[0].value) == (status, value))

    dcgm.fetch("HostengineSetLoggingSeverity", "dcgmSettingsSetLoggingSeverity_v2",
               targetSeverity=C.DcgmLoggingSeverityError)
    assert engine.stop() == 0 and "stopping" not in engine.log()


def test_topology_in_both_versions(dcgm, join):
    engine = join([{"profile": "a100", "nvlink": False}, {"profile": "a100", "count": 3}])
    paths = {}
    for version in (1, 2):
        found = dcgm.fetch("GetDeviceTopology", f"dcgmDeviceTopology_v{version}", 2)
        paths[version] = {found[f"gpuPaths[{i}].gpuId"]: found[f"gpuPaths[{i}].path"]
                          for i in range(found["numGpus"])}
        assert found["cpuAffinityMask[0]"] != 0
        for gpus, peer in [([0, 1, 2], 0), ([2, 3], 3)]:
            group = dcgm.fetch("GetGroupTopology", f"dcgmGroupTopology_v{version}",
                               dcgm.group(gpus))
            assert group["slowestPath"] >> 8 == paths[version][peer] >> 8
        links = dcgm.fetch("GetNvLinkLinkStatus", f"dcgmNvLinkStatus_v{version + 3}")
        assert [links[f"gpus[{gpu}].linkState"].count(C.DcgmNvLinkLinkStateUp)
                for gpu in range(links["numGpus"])] == [0, 12, 12, 12]
    assert paths[1] == paths[2]
    assert {gpu: path > 0xff for gpu, path in paths[2].items()} == {0: False, 1: True, 3: True}
    assert dcgm.fetch("GetNvLinkP2PStatus", "dcgmNvLinkP2PStatus_v1")["numGpus"] == 4

    def select(among, count):
        chosen = ctypes.c_uint64()
        return dcgm.status("SelectGpusByTopology", dcgm.handle, ctypes.c_uint64(among), count,
                           ctypes.byref(chosen), ctypes.c_uint64(0)), chosen.value

    assert [select(0, 3), select(0b1101, 2), select(0b11, 3)] == [
        (0, 0b1110), (0, 0b1100), (C.ST_INSUFFICIENT_SIZE, 0b11)]

    engine.inject("error", "--gpu", 1, "--call", "nvmlDeviceGetCpuAffinity", "--code", 3)
    assert engine.command("restart").returncode == 0  # the affinity is read only once
    assert dcgm.status("GetDeviceTopology", dcgm.handle, 4, found) == C.ST_BADPARAM
    wait_for(lambda: dcgm.status("GetDeviceTopology", dcgm.handle, 1, found) == C.ST_NOT_SUPPORTED)


def test_an_injected_fault_gives_its_code(dcgm):
    group = dcgm.start().group([0])
    dcgm.fetch("HealthSet_v2", "dcgmHealthSetParams_v2", groupId=group, systems=C.HEALTH_WATCH_MEM,
               updateInterval=10**6, maxKeepAge=60.0)
    assert dcgm.out("HealthGet", dcgm.handle, group) == C.HEALTH_WATCH_MEM
    assert dcgm.incidents(group) == (0, [])
    dcgm.inject(0, 395, 1)
    assert dcgm.incidents(group) == (20, [[0, 0x10, 20, C.FR_ROW_REMAP_FAILURE]])


def test_a_job(dcgm, join):
    join(TWO)
    dcgm.WatchJobFields(dcgm.handle, ALL_GPUS, 100000, 600.0, 0)
    dcgm.WatchPidFields(dcgm.handle, ALL_GPUS, 100000, 600.0, 0)
    assert dcgm.status("JobStartStats", dcgm.handle, ALL_GPUS, "x" * 64) == C.ST_BADPARAM
    dcgm.JobStartStats(dcgm.handle, dcgm.group([1]), "job")
    wait_for(lambda: dcgm.fetch("JobGetStats", "dcgmJobInfo_v3", "job")[
        "summary.powerUsage.maxValue"] == 431)
    dcgm.JobStopStats(dcgm.handle, "job")
    stats = dcgm.fetch("JobGetStats", "dcgmJobInfo_v3", "job")
    assert (stats["numGpus"], stats["gpus[0].gpuId"]) == (1, 1)
    dcgm.JobRemove(dcgm.handle, "job")
    assert dcgm.status("JobGetStats", dcgm.handle, "job", stats) == C.ST_NO_DATA
    dcgm.JobRemoveAll(dcgm.handle)
    assert dcgm.status("GetPidInfo", dcgm.handle, ALL_GPUS,
                       Struct("dcgmPidInfo_v2", pid=os.getpid())) == C.ST_NO_DATA


def register(dcgm, on_call):
    """For temperatures over 90, and Xids. The caller keeps the result while it is registered."""
    conditions = C.POLICY_COND_THERMAL | C.POLICY_COND_XID
    dcgm.PolicySet(dcgm.handle, ALL_GPUS, Struct("dcgmPolicy_v1", condition=conditions, **{
        "parms[3].tag": 1, "parms[3].val.llval": 90, "parms[6].val.boolean": 1}), 0)
    callback = POLICY_CALLBACK(
        lambda response, data: on_call(View("dcgmPolicyCallbackResponse_v2", response), data) or 0)
    dcgm.PolicyRegister_v2(dcgm.handle, ALL_GPUS, conditions, callback, ctypes.c_uint64(2**40))
    return callback


def test_an_injection_calls_back_on_the_injecting_thread(dcgm):
    calls, now = [], int(time.time() * 1e6)
    callback = register(dcgm.start(), lambda response, data: calls.append(
        (threading.get_ident(), data, response["gpuId"], response["val.thermal.thermalViolation"])))
    policies = Struct("dcgmPolicy_v1", 1)
    dcgm.PolicyGet(dcgm.handle, ALL_GPUS, 1, policies, 0)
    assert policies[0]["parms[3].val.llval"] == 90
    dcgm.inject(0, 150, 95, now)
    assert calls == [(threading.get_ident(), 2**40, 0, 95)]
    dcgm.PolicyUnregister(dcgm.handle, ALL_GPUS, 0)
    dcgm.inject(0, 150, 96, now + 10**7)
    dcgm.PolicyTrigger(dcgm.handle)
    assert len(calls) == 1 and callback


def test_a_callback_on_the_librarys_thread_may_call_the_library_and_stop_it(dcgm, join):
    engine, calls, threads = join(TWO), [], set(os.listdir("/proc/self/task"))

    def on_call(response, _):
        seen = threading.get_ident(), response["gpuId"], response["val.xid.errnum"], dcgm.gpus()
        calls.append((*seen, dcgm.status("Shutdown")))

    callback = register(dcgm, on_call)
    engine.settled()
    engine.inject("xid", "--gpu", 1, "--code", 48)
    [(thread, *rest)] = wait_for(lambda: calls)
    assert thread != threading.get_ident() and rest == [1, 48, [0, 1], 0] and callback
    wait_for(lambda: set(os.listdir("/proc/self/task")) <= threads)


def test_a_diagnostic_in_every_version(dcgm, join):
    join([{"profile": "h100"},
          {"profile": "h100", "defects": {"stuck_bit": {"offset": 4096, "bit": 3}}}])
    for versions in [(10, 12), (9, 11), (8, 10), (8, 9), (7, 8), (7, 7)]:
        assert_finds_the_stuck_bit(dcgm, *versions)


def assert_finds_the_stuck_bit(dcgm, request_version, response_version):
    request = Struct(f"dcgmRunDiag_v{request_version}", groupId=C.GROUP_NULL, **{
        "entityIds" if request_version > 8 else "gpuList": "1", "testNames[0]": "memory"})
    response = dcgm.fetch("ActionValidate_v2", f"dcgmDiagResponse_v{response_version}", request)
    if response_version > 10:
        errors = [response[f"errors[{i}]"] for i in range(response["numErrors"])]
        found = {(one["entity.entityId"], response[f"tests[{one['testId']}].name"], one["code"])
                 for one in errors}
        assert found == {(1, "memory", C.FR_MEMORY_MISMATCH)}
        return
    result = response[f"perGpuResponses[1].results[{C.MEMORY_INDEX}]"]
    error = result["error[0]" if response_version > 8 else "error"]
    assert (response["gpuCount"], response["perGpuResponses[1].gpuId"]) == (1, 1)
    assert (result["status"], error["code"]) == (C.DIAG_RESULT_FAIL, C.FR_MEMORY_MISMATCH)
    assert response["perGpuResponses[0].results[0].status"] == C.DIAG_RESULT_NOT_RUN


def test_a_diagnostic_by_its_level(dcgm):
    response = dcgm.start().fetch("RunDiagnostic", "dcgmDiagResponse_v12", ALL_GPUS, 10)
    assert (response["numTests"], response["tests[0].name"], response["tests[0].result"]) == (
        1, "software", C.DIAG_RESULT_PASS)
    assert dcgm.status("RunDiagnostic", dcgm.handle, ALL_GPUS, 15, response) == C.ST_BADPARAM
    dcgm.DiagSendHeartbeat(dcgm.handle)
    dcgm.StopDiagnostic(dcgm.handle)


def record(length=32, kind="i", value=bytes(8)):
    return struct.pack("HBBbBHqII", length, 1, ord(kind), 0, GPU, 150, 1, 0, 0) + value


@contextlib.contextmanager
def broken_engine(path, spoil):
    """It answers the greeting, and then one request with spoil(its frame, its body)."""
    def answer():
        with listener.accept()[0] as client:
            for turn in range(3):
                frame = client.recv(20, socket.MSG_WAITALL)
                body = client.recv(struct.unpack_from("i", frame, 8)[0], socket.MSG_WAITALL)
                client.sendall(frame + body if turn < 2 else spoil(frame, body))

    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(path))
        listener.listen()
        thread = threading.Thread(target=answer, daemon=True)
        thread.start()
        yield
        thread.join()


def framed(frame, body, length=None):
    return frame[:8] + struct.pack("i", length or len(body)) + frame[12:] + body


@pytest.mark.parametrize("spoil, status", [
    (lambda frame, body: framed(frame, body + record() * 9), 0),
    (lambda frame, body: framed(frame, body + record(4120, "s", b"x" * 4096)), 0),
    (lambda frame, body: framed(frame, body), C.ST_GENERIC_ERROR),
    (lambda frame, body: framed(frame, body[:30]), C.ST_GENERIC_ERROR),
    (lambda frame, body: framed(frame, body + record(0)), C.ST_GENERIC_ERROR),
    (lambda frame, body: framed(frame, body + record(9000, "b", bytes(9000))), C.ST_GENERIC_ERROR),
    (lambda frame, body: framed(frame, body, -1), C.ST_CONNECTION_NOT_VALID),
    (lambda frame, body: framed(frame, body, 2**30), C.ST_CONNECTION_NOT_VALID),
    (lambda frame, body: frame + body[:9], C.ST_CONNECTION_NOT_VALID),
    (lambda frame, body: b"HTTP/1.1 400 Bad Request\r\n\r\n", C.ST_CONNECTION_NOT_VALID)])
def test_a_broken_engine_cannot_write_beyond_the_callers_array(dcgm, tmp_path, spoil, status):
    with broken_engine(tmp_path / "socket", spoil):
        dcgm.start(f"unix://{tmp_path}/socket")
        assert dcgm.status("GetLatestValuesForFields", dcgm.handle, 0, ids([150]), 1,
                           Struct("dcgmFieldValue_v1")) == status
