"""libdcgm.so.4 through ctypes, with DCGM's recorded layouts and nothing from our headers.

Like DCGM's own bindings it declares no argument types, so an id goes as a 32-bit integer.
"""

import collections
import ctypes
import re
import struct
import types
import uuid

import dcgm_abi

LAYOUTS = {name: (int(size), version, {path: (int(offset), kind) for path, offset, kind in
                                       (re.split("[@:]", member) for member in members)})
           for name, size, version, *members in dcgm_abi.records("struct")}
C = types.SimpleNamespace(**{name.removeprefix("DCGM_"): int(value, 0) for name, value in
                             dcgm_abi.pairs("constants").items() if not re.search('[."]', value)})
FORMATS = {"u8": "B", "u16": "H", "u32": "I", "u64": "Q", "i16": "h", "i32": "i", "i64": "q",
           "f64": "d", "char": "c", "dcgmReturn_t": "i", "DcgmLoggingSeverity_t": "i"}
FP64_BLANK = float(dcgm_abi.pairs("constants")["DCGM_FP64_BLANK"])
FENCE = b"\xa5" * 64
AUTO, MANUAL, GPU, ALL_GPUS = 1, 2, C.FE_GPU, C.GROUP_ALL_GPUS

# A blank value is None.
Value = collections.namedtuple("Value", "entity field status time value")


def format_of(kind):
    return "Q" if kind.endswith("*") else FORMATS.get(kind, "I")  # the rest are enums


def size_of(kind):
    if found := re.fullmatch(r"(.+?)\[(\d+)\](.*)", kind):
        return int(found[2]) * size_of(found[1] + found[3])
    return LAYOUTS[kind][0] if kind in LAYOUTS else struct.calcsize(format_of(kind))


class View:
    """A struct at an address. view["a.b[2].c"] reads a member, and assigning to it writes one."""

    def __init__(self, kind, address, owner=None):
        self.kind, self.address, self.owner = kind, address, owner
        self._as_parameter_ = ctypes.c_void_p(address)

    def locate(self, path):
        kind, address = self.kind, self.address
        while path := path.lstrip("."):
            if found := re.match(r"\[(\d+)\]", path):
                kind = re.sub(r"\[\d+\]", "", kind, count=1)
                address += int(found[1]) * size_of(kind)
                path = path[found.end():]
                continue
            members = LAYOUTS[kind][2]
            # An array of unnamed structs is recorded by its first element, and ends its struct.
            found = re.fullmatch(r"(\w+)\[(\d+)\](\..+)", path)
            if found and (name := f"{found[1]}[0]{found[3]}") in members:
                first = min(at for key, (at, _) in members.items()
                            if key.startswith(found[1] + "["))
                count = {"gpuPaths": 31, "values": 7, "systems": 10}[found[1]]
                address += int(found[2]) * ((LAYOUTS[kind][0] - first) // count)
                path = name
            name = next(name for name in members if re.match(re.escape(name) + r"\b", path))
            address, kind, path = address + members[name][0], members[name][1], path[len(name):]
        return kind, address

    def __getitem__(self, path):
        kind, address = self.locate(f"[{path}]" if isinstance(path, int) else path)
        if kind in LAYOUTS:
            return View(kind, address, self)
        data = ctypes.string_at(address, size_of(kind))
        if kind.startswith("char["):
            return data.split(b"\0")[0].decode()
        numbers = [one for one, in struct.iter_unpack(format_of(kind.split("[")[0]), data)]
        return numbers if "[" in kind else numbers[0]

    def __setitem__(self, path, value):
        kind, address = self.locate(path)
        data = (value.encode() + b"\0" if isinstance(value, str)
                else struct.pack(format_of(kind), value))
        ctypes.memmove(address, data, len(data))


class Struct(View):
    """One or several, with their version words set, and a fence behind them."""

    def __init__(self, name, count=None, **members):
        size, version, _ = LAYOUTS[name]
        first = struct.pack("I", 0 if version == "-" else int(version, 16))
        self.memory = ctypes.create_string_buffer(first.ljust(size, b"\0") * (count or 1) + FENCE)
        super().__init__(f"{name}[{count}]" if count else name, ctypes.addressof(self.memory))
        for path, value in members.items():
            self[path] = value

    def check_fence(self):
        assert ctypes.string_at(self.address + size_of(self.kind), len(FENCE)) == FENCE, self.kind


def value_of(view, entity):
    kind = chr(view["fieldType"])
    value = view[{"d": "value.dbl", "s": "value.str"}.get(kind, "value.i64")]
    is_blank = (value.startswith("<<<") if kind == "s"
                else value >= (FP64_BLANK if kind == "d" else C.INT64_BLANK))
    return Value(entity, view["fieldId"], view["status"], view["ts"], None if is_blank else value)


def ids(fields):
    return (ctypes.c_uint16 * len(fields))(*fields)


class Library:
    """library.Name(...) calls dcgmName, which must succeed. library.status gives its result."""

    def __init__(self, path):
        self.symbols = ctypes.CDLL(str(path))
        self.handle = None

    def status(self, name, *arguments):
        result = getattr(self.symbols, "dcgm" + name)(*[
            ctypes.c_double(one) if isinstance(one, float) else
            one.encode() if isinstance(one, str) else one for one in arguments])
        for one in arguments:
            if isinstance(one, Struct):
                one.check_fence()
        return result

    def __getattr__(self, name):
        def call(*arguments):
            result = self.status(name, *arguments)
            assert result == 0, f"dcgm{name} gave {result}"
        return call

    def pointer(self, name, *arguments):
        function = self.symbols[name]
        function.restype = ctypes.c_void_p
        return function(*arguments)

    def out(self, name, *arguments):
        """The number that the function's last argument gets."""
        number = ctypes.c_uint64()
        getattr(self, name)(*arguments, ctypes.byref(number))
        return number.value

    def fetch(self, name, kind, *arguments, **members):
        """The struct that is the function's last argument. The handle is its first."""
        result = Struct(kind, **members)
        getattr(self, name)(self.handle, *arguments, result)
        return result

    def start(self, address=None, mode=AUTO, version=3):
        """Embedded, or connected by that version of dcgmConnect."""
        self.Init()
        if address is None:
            self.handle = self.out("StartEmbedded", mode)
        elif version == 1:
            self.handle = self.out("Connect", address)
        else:
            params = Struct("dcgmConnectV2Params_v2" if version == 2 else "dcgmConnectV3Params_v1")
            self.handle = self.out(f"Connect_v{version}", address, params)
        return self

    def stop(self):
        (self.StopEmbedded if self.handle == C.EMBEDDED_HANDLE else self.Disconnect)(self.handle)
        self.Shutdown()

    def gpus(self, name="GetAllDevices"):
        found = (ctypes.c_uint32 * 32)()
        return found[:self.out(name, self.handle, found)]

    def entities(self, kind):
        found, count = (ctypes.c_uint32 * 1024)(), ctypes.c_int(1024)
        self.GetEntityGroupEntities(self.handle, kind, found, ctypes.byref(count), 0)
        return found[:count.value]

    def attributes(self, gpu):
        return self.fetch("GetDeviceAttributes", "dcgmDeviceAttributes_v3", gpu)

    def group(self, gpus=(), kind=C.GROUP_EMPTY):
        group = self.out("GroupCreate", self.handle, kind, "test")
        for gpu in gpus:
            self.GroupAddEntity(self.handle, group, GPU, gpu)
        return group

    def members(self, group):
        info = self.fetch("GroupGetInfo", "dcgmGroupInfo_v3", group)
        return [info[f"entityList[{i}].entityId"] for i in range(info["count"])]

    def field_group(self, fields, name=None):
        return self.out("FieldGroupCreate", self.handle, len(fields), ids(fields),
                        name or uuid.uuid4().hex)

    def watch(self, group, fields, seconds, age=600.0, samples=0):
        """Gives the field group."""
        field_group = self.field_group(fields)
        self.WatchFields(self.handle, group, field_group, ctypes.c_int64(int(seconds * 1e6)), age,
                         samples)
        return field_group

    def latest(self, gpu, fields, kind=None):
        values = Struct("dcgmFieldValue_v1", len(fields))
        if kind is None:
            self.GetLatestValuesForFields(self.handle, gpu, ids(fields), len(fields), values)
        else:
            self.EntityGetLatestValues(self.handle, kind, gpu, ids(fields), len(fields), values)
        return [value_of(values[i], gpu) for i in range(len(fields))]

    def of_entities(self, gpus, fields, flags=0):
        pairs = (ctypes.c_uint32 * (2 * len(gpus)))(*[n for gpu in gpus for n in (GPU, gpu)])
        values = Struct("dcgmFieldValue_v2", count := len(gpus) * len(fields))
        self.EntitiesGetLatestValues(self.handle, pairs, len(gpus), ids(fields), len(fields), flags,
                                     values)
        return [value_of(values[i], values[i]["entityId"]) for i in range(count)]

    def collect(self, name, *arguments, most=None):
        """What the function calls back with. It is told to stop after `most`."""
        found = []

        def take(*given):
            entity, values, count, _ = given[-4:]
            found.extend(value_of(View(f"dcgmFieldValue_v1[{count}]", values)[i], entity)
                         for i in range(count))
            return len(found) == most

        numbers = [ctypes.c_uint32] * (2 if name.endswith("_v2") else 1)
        callback = ctypes.CFUNCTYPE(ctypes.c_int, *numbers, ctypes.c_void_p, ctypes.c_int,
                                    ctypes.c_void_p)(take)
        getattr(self, name)(self.handle, *arguments, callback, None)
        return found

    def since(self, group, field_group, cursor=0, name="GetValuesSince_v2", most=None):
        """The values, and the next cursor."""
        following = ctypes.c_int64()
        return self.collect(name, group, field_group, ctypes.c_int64(cursor),
                            ctypes.byref(following), most=most), following.value

    def inject(self, gpu, field, value, time=0):
        is_real = isinstance(value, float)
        sample = Struct("dcgmFieldValue_v1", fieldId=field, ts=time,
                        fieldType=ord("d" if is_real else "i"))
        sample["value.dbl" if is_real else "value.i64"] = value
        self.InjectFieldValue(self.handle, gpu, sample)

    def incidents(self, group):
        """The overall result, and each incident's GPU, system, result and code."""
        health = self.fetch("HealthCheck", "dcgmHealthResponse_v5", group)
        return health["overallHealth"], [
            [health[f"incidents[{i}].{member}"]
             for member in ("entityInfo.entityId", "system", "health", "error.code")]
            for i in range(health["incidentCount"])]

    def profiling_fields(self, gpu):
        groups = self.fetch("ProfGetSupportedMetricGroups", "dcgmProfGetMetricGroups_v3", gpuId=gpu)
        return [field for i in range(groups["numMetricGroups"]) for field in
                groups[f"metricGroups[{i}].fieldIds"][:groups[f"metricGroups[{i}].numFieldIds"]]]

    def meta(self, field):
        address = self.pointer("DcgmFieldGetById", field)
        return address and View("dcgm_field_meta_t", address)
