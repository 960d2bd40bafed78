"""A client of DCGM's wire protocol, with layouts that owe nothing to the product's headers."""

import contextlib
import re
import resource
import socket
import struct
from collections import namedtuple

from harness import wait_for

MAGIC, COMMAND, POLICY_NOTICE, REQUEST_OVER = 0xadbcbcad, 0x300, 0x400, 0x500
FRAME, HEADER, RECORD = struct.Struct("IIiii"), struct.Struct("6I"), struct.Struct("HBBbBHqII")
OWN = 0x5747
GPU, SWITCH, INSTANCE, COMPUTE_INSTANCE, LINK, CPU = 1, 3, 4, 5, 6, 7
ALL_GPUS, ALL_INSTANCES, ALL_ENTITIES = 0x7fffffff, 0x7ffffffd, 0x7ffffffb
BLANK, REAL_BLANK = 0x7ffffffffffffff0, 2.0 ** 47
NOT_SUPPORTED_BLANK, NO_PERMISSION_BLANK = BLANK + 2, BLANK + 3
BAD_PARAMETER, NOT_CONFIGURED, NOT_SUPPORTED, VERSION_MISMATCH, NO_DATA = -1, -5, -6, -12, -14
NOT_WATCHED, NO_PERMISSION, NO_FUNCTION, LIMIT, DUPLICATE, NO_MODULE = -16, -17, -20, -24, -26, -33

# `result` is the offset of cmdRet in the struct, or None if the frame has the result.
Layout = namedtuple("Layout", "module sub_command version size result")


def layout(module, sub_command, version, result=None, size=None):
    return Layout(module, sub_command, version, size or version & 0xffffff, result)


LAYOUTS = {
    "login": layout(0, 36, 0x01000020, 28),
    "version": layout(0, 10, 0x0100021c),
    "engine_health": layout(0, 48, 0x01000020, 28),
    "module_status": layout(0, 47, 0x010000a4, 160),
    "devices": layout(0, 34, 0x010000a4, 160),
    "gpu_status": layout(0, 9, 0x01000020),
    "architecture": layout(0, 70, 0x01000024, 32),
    "entities": layout(0, 14, 0x02001028, 4132),
    "hierarchy": layout(0, 50, 0x01011f24, 73504),
    "metric_groups": layout(0, 51, 0x01000578),
    "group_create": layout(0, 11, 0x01000430, 1064),
    "group_destroy": layout(0, 13, 0x01000020, 28),
    "group_add": layout(0, 35, 0x01000028, 36),
    "group_remove": layout(0, 12, 0x01000028, 36),
    "group_info": layout(0, 16, 0x02002138, 8496),
    "group_ids": layout(0, 15, 0x01000120, 284),
    "field_group_create": layout(0, 38, 0x01000230, 552),
    "field_group_destroy": layout(0, 39, 0x01000230, 552),
    "field_group_info": layout(0, 40, 0x01000230, 552),
    "field_groups": layout(0, 49, 0x01008428, 33824),
    "watch": layout(0, 29, 0x01000038, 52),
    "unwatch": layout(0, 30, 0x01000038, 52),
    "update": layout(0, 25, 0x01000020, 28),
    "latest_v2": layout(0, 52, 0x023fe334, 812, size=820),
    "latest_v3": layout(0, 63, 0x03400134, 8492, size=8500),
    "latest": layout(0, 79, 0x04400000, 8492, size=8500),
    "history": layout(0, 54, 0x023fe048, 64, size=72),
    "inject": layout(0, 27, 0x01001040, 4152),
    "pause": layout(8, 4, 0x0100001c),
    "topology_v1": layout(0, 31, 0x010026e8, 9956),
    "topology": layout(0, 31, 0x02003e30, 15912),
    "affinity": layout(0, 32, 0x01000930, 2344),
    "links_v3": layout(0, 43, 0x030039d8, 14804),
    "links": layout(0, 43, 0x040042d8, 17108),
    "peer_links": layout(0, 71, 0x010010a4, 4256),
    "watch_predefined": layout(0, 45, 0x01000048, 64),
    "job_start": layout(0, 17, 0x01000060, 92),
    "job_stop": layout(0, 18, 0x01000060, 92),
    "job_remove": layout(0, 20, 0x01000060, 92),
    "job_remove_all": layout(0, 21, 0x01000060, 92),
    "job_stats": layout(0, 19, 0x01009908, 39168),
    "pid_info": layout(0, 41, 0x01004550, 17736),
    "health_get": layout(4, 1, 0x01000028),
    "health_set": layout(4, 8, 0x02000040),
    "health_check": layout(4, 9, 0x05105040),
    "policy_get": layout(5, 1, 0x02001228),
    "policy_set": layout(5, 2, 0x010000b0),
    "policy_register": layout(5, 3, 0x01000028),
    "policy_unregister": layout(5, 4, 0x01000028),
    "diag_run_v11": layout(7, 1, 0x0b172cc8),
    "diag_run": layout(7, 1, 0x0c172cc8),
    "diag_stop": layout(7, 2, 0x01000018),
    "diag_heartbeat": layout(7, 3, 0x01000018),
    "mode": layout(OWN, 1, 0x0100001c),
    "fake_entities": layout(OWN, 2, 0x01002320),
    "listen": layout(OWN, 3, 0x01000018),
}

Message = namedtuple("Message", "request_id type status body")
Value = namedtuple("Value", "entity field type status time value marks")


def request(name, payload=b""):
    """A request's body. The payload follows the header, and zeros fill the rest."""
    module, sub_command, version, size, _ = LAYOUTS[name]
    return (HEADER.pack(size, module, sub_command, 0, 0, version) + payload).ljust(size, b"\0")


def frame(body, request_id=1):
    return FRAME.pack(MAGIC, request_id, len(body), COMMAND, 0) + body


def records(data):
    values, at = [], 0
    while at < len(data):
        length, version, kind, status, group, field, time, entity, marks = \
            RECORD.unpack_from(data, at)
        assert version == 1 and at + length <= len(data)
        raw, kind = data[at + RECORD.size:at + length], chr(kind)
        value = (struct.unpack("q" if kind == "i" else "d", raw)[0] if kind in "id" else
                 raw[:-1].decode() if kind == "s" else raw)
        values.append(Value((group, entity), field, kind, status, time, value, marks))
        at += length
    return values


def pairs(entities):
    """A bare number is a GPU."""
    return [(GPU, entity) if isinstance(entity, int) else entity for entity in entities]


def latest_payload(entities, fields, live=False, group=0, field_group=0, room=1024):
    listed = b"".join(struct.pack("II", *entity) for entity in pairs(entities))
    return (struct.pack("I", group) + listed.ljust(8 * room, b"\0") +
            struct.pack("II", len(entities), field_group) +
            struct.pack(f"{len(fields)}H", *fields).ljust(256, b"\0") +
            struct.pack("II", len(fields), live))


def tcp_address(engine):
    """Of an engine that was given --dcgm-address 127.0.0.1:0."""
    found = wait_for(lambda: re.search(r"DCGM's protocol.*?127\.0\.0\.1:(\d+)", engine.log()))
    return "127.0.0.1", int(found[1])


def connect(address, source=None):
    """The address is a path, or a host and a port."""
    if isinstance(address, tuple):
        return socket.create_connection(address, 60, source and (source, 0))
    connection = socket.socket(socket.AF_UNIX)
    connection.settimeout(60)
    connection.connect(str(address))
    return connection


def allow_many_files():
    most = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most, 65536), most))


def misbehave(address, number):
    """A connection that is idle, stops within a request, or announces one that is too long."""
    connection = connect(address, f"127.0.0.{1 + number % 4}")
    with contextlib.suppress(ConnectionError):
        connection.sendall([b"", frame(request("latest"))[:4000],
                            FRAME.pack(MAGIC, 1, 1 << 30, COMMAND, 0) + bytes(4000)][number % 3])
    return connection


class Refused(Exception):
    def __init__(self, status):
        super().__init__(status)
        self.status = status


def status_of(function, *arguments, **options):
    try:
        function(*arguments, **options)
    except Refused as refusal:
        return refusal.status
    return 0


class Client:
    def __init__(self, address, persists=False, source=None, logs_in=True):
        self.socket = connect(address, source)
        self.stream = self.socket.makefile("rb")
        self.last_id, self.notices = 0, []
        if logs_in:
            self.call("version", struct.pack("I", 0x02000204))
            self.call("login", struct.pack("i", persists))

    def close(self):
        self.stream.close()
        self.socket.close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def send(self, body):
        self.last_id += 1
        self.socket.sendall(frame(body, self.last_id))
        return self.last_id

    def receive(self):
        head = self.stream.read(FRAME.size)
        if not head:
            raise ConnectionResetError("the engine has closed the connection")
        magic, request_id, length, kind, status = FRAME.unpack(head)
        assert magic == MAGIC
        return Message(request_id, kind, status, self.stream.read(length))

    def exchange(self, body):
        """The reply. What comes before it is kept in `notices`."""
        request_id = self.send(body)
        while (message := self.receive())[:2] != (request_id, COMMAND):
            self.notices.append(message)
        return message

    def call(self, name, payload=b""):
        """What follows the reply's header. Raises Refused unless the result is 0."""
        reply, at = self.exchange(request(name, payload)), LAYOUTS[name].result
        status = reply.status or (at and struct.unpack_from("i", reply.body, at)[0])
        if status:
            raise Refused(status)
        return reply.body[HEADER.size:]

    def devices(self):
        *ids, count = struct.unpack_from("32Ii", self.call("devices"), 4)
        return ids[:count]

    def entities(self, group):
        *ids, count = struct.unpack_from("1025I", self.call("entities", struct.pack("I", group)), 4)
        return ids[:count]

    def group(self, members=(), name="test", kind=1):
        reply = self.call("group_create", struct.pack("I", kind) + name.encode())
        group = struct.unpack_from("Q", reply, 1032)[0]
        for member in pairs(members):
            self.call("group_add", struct.pack("3I", group, *member))
        return group

    def group_info(self, group):
        """Its name, its members and the engine's time."""
        reply = self.call("group_info", struct.pack("I", group))
        count, name = struct.unpack_from("I256s", reply, 8)
        return (name.rstrip(b"\0").decode(),
                list(struct.iter_unpack("II", reply[268:268 + 8 * count])),
                struct.unpack_from("q", reply, 8464)[0])

    def group_ids(self):
        *ids, count = struct.unpack_from("65I", self.call("group_ids"))
        return ids[:count]

    def field_group(self, fields, name=None):
        name = name or f"fields {id(self)} {self.last_id}"
        payload = struct.pack(f"IIQ256s{len(fields)}H", 0x01000210, len(fields), 0, name.encode(),
                              *fields)
        return struct.unpack_from("Q", self.call("field_group_create", payload), 8)[0]

    def destroy_field_group(self, field_group):
        self.call("field_group_destroy", struct.pack("IIQ", 0x01000210, 0, field_group))

    def watch(self, fields, seconds=0.1, group=ALL_GPUS, keep=600, samples=0, name="watch"):
        """The watch outlives the field group that it is made with."""
        field_group = self.field_group(fields)
        try:
            self.call(name, struct.pack("IIqdi", group, field_group, round(seconds * 1e6), keep,
                                        samples))
        finally:
            self.destroy_field_group(field_group)

    def update(self):
        self.call("update", struct.pack("i", 1))

    def latest(self, entities, fields, **options):
        return records(self.call("latest", latest_payload(entities, fields, **options))[8476:])

    def value(self, entity, field, **options):
        return self.latest([entity], [field], **options)[0]

    def history(self, entity, field, since=0, until=0, order=1, count=130816):
        payload = struct.pack("IIIqqII", *pairs([entity])[0], field, since, until, order, count)
        try:
            return records(self.call("history", payload)[48:])
        except Refused as refusal:
            if refusal.status != NO_DATA:
                raise
            return []

    def inject(self, entity, field, value, time=0):
        kind, raw = (("s", value.encode()) if isinstance(value, str) else
                     ("d", struct.pack("d", value)) if isinstance(value, float) else
                     ("i", struct.pack("q", value)))
        self.call("inject", struct.pack("IIIHHiq", *pairs([entity])[0], 0x01001018, field,
                                        ord(kind), 0, time) + raw)

    def fake(self, group=GPU, parent=(0, 0)):
        payload = struct.pack("7I", 0x02002308, 1, group, 0, *parent, 0)
        return group, struct.unpack_from("I", self.call("fake_entities", payload), 12)[0]
