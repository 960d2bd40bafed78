"""Plays a conversation between DCGM's library and its engine against ours, and compares replies.

A conversation is a list of (direction, Message), where ">" is to the engine. The four that are
known were held on two made-up H100s, which SCENARIO and EVENTS imitate.
"""

import contextlib
import struct
import time

import wire
from faults import DEFAULTS, inject
from harness import Engine, World, wait_for
from wire import COMMAND, HEADER, POLICY_NOTICE, Client, Message

XID_METRIC, XID_CONDITION = "DCGM_FI_DEV_XID_ERRORS", 64

# The made-up driver failed these calls, and gave no topology.
FAILING = ["TemperatureThreshold", "EnforcedPowerLimit", "PowerManagementLimit", "VbiosVersion",
           "PowerManagementDefaultLimit", "PowerManagementLimitConstraints", "BAR1MemoryInfo",
           "InforomImageVersion", "PersistenceMode"]


def load(gpu, util=100):
    return {"like": "tensor", "util": util, "graphics": 0.98, "tensor": 0.92, "dram": 0.23,
            "power_w": 250.5 + gpu, "temperature_c": 40 + gpu, "memory_used_mib": 10240}


def scenario(reads_attributes):
    return {"gpus": [{"profile": "h100", "nvlink": False, "load": load(gpu),
                      "unsupported": ["nvmlDeviceGetTopologyCommonAncestor"]} for gpu in (0, 1)],
            "faults": [{"kind": "error", "call": "nvmlDeviceGet" + call}
                       for call in FAILING if reads_attributes]}


# No scenario sets these, so they are only required to be values, and texts to be as long.
OF_THE_CARD = {1, 53, 54, 57, 59, 140, 156, 204, 250, 251, 253}


def xid(code):
    """The Xid happens on GPU 1, and the engine counts it."""
    def happen(engine, _):
        inject(engine, "xid", 1, code=code)
        engine.until(lambda page: page.value(XID_METRIC, 1) == code)
    return happen


def profiling_begins(_, client):
    wait_for(lambda: all(each.value < 1 for each in client.latest([1], [1001, 1004, 1005])))


def gpu_1_rests(engine, client):
    engine.world.load(1, load(1, util=0))
    wait_for(lambda: client.value(1, 203).value == 0)


# What happened before the request of that id, or before a policy told of an Xid.
EVENTS = {
    "exporter": {25: profiling_begins, 48: xid(31), 124: xid(43)},
    "health": {28: xid(79)},
    "manual-poll": {12: gpu_1_rests},
    "policy": {"notice": xid(48)},
}

NAMES = {(each.module, each.sub_command, each.version): name for name, each in wire.LAYOUTS.items()}


def name_of(body):
    _, module, sub_command, _, _, version = HEADER.unpack_from(body)
    return NAMES[module, sub_command, version]


def blanked(body, *spans):
    body = bytearray(body)
    for start, length in spans:
        body[start:start + length] = bytes(length)
    return bytes(body)


def plain_record(value):
    content = value.value
    if value.field in OF_THE_CARD and value.type == "s":
        content = "a blank" if content.startswith("<<<") else len(content)
    elif value.field in OF_THE_CARD:
        content = content < wire.BLANK
    elif value.type == "d":
        content = round(content, 2)
    return value._replace(time=value.time != 0, value=content)


def essence(message):
    """All of a message but its times, the connection's id, and the differences in the manual."""
    body, head = message.body, (*message[:3], len(message.body))
    if message.type == POLICY_NOTICE:  # DCGM leaves what its padding held
        return head, blanked(body, (8, 8), (20, 4), (28, 4))
    if message.type != COMMAND:
        return head, body
    name, body = name_of(body), blanked(body, (12, 4))
    if name == "version":
        pairs = body[28:].rstrip(b"\0").decode().split(";")
        keys = [pair.split(":")[0] for pair in pairs if pair]
        return head, body[:28], pairs[0], keys
    if name == "latest":
        return head, body[:8500], [plain_record(each) for each in wire.records(body[8500:])]
    if name == "history":
        return (head, blanked(body[:72], (40, 16)),
                [plain_record(each) for each in wire.records(body[72:])])
    if name == "health_check":  # the incidents' messages are in our own words
        spans = [(68 + 1044 * i, 1024) for i in range(body[56])]
        return head, [body[at] != 0 for at, _ in spans], blanked(body, *spans)
    return head, blanked(body, *{"group_info": [(8488, 8)], "inject": [(48, 8)]}.get(name, []))


def difference(ours, theirs):
    if isinstance(ours, bytes) and isinstance(theirs, bytes):
        at = next((i for i, (a, b) in enumerate(zip(ours, theirs)) if a != b), len(theirs))
        return f"at byte {at}: {ours[at:at + 24].hex()}, where DCGM has {theirs[at:at + 24].hex()}"
    if isinstance(ours, (list, tuple)) and type(ours) is type(theirs) and \
            len(ours) == len(theirs) and not isinstance(ours, wire.Value):
        return "; ".join(difference(a, b) for a, b in zip(ours, theirs) if a != b)
    return f"{ours}, where DCGM has {theirs}"


class Player:
    """Sends the requests, with their times moved to the present."""

    def __init__(self, client):
        self.client, self.start_us, self.told_us, self.shift_us = client, now_us(), 0, None

    def with_our_times(self, body):
        if name_of(body) == "history":
            return body[:40] + struct.pack("qq", self.start_us, self.told_us) + body[56:]
        if name_of(body) == "inject":
            time_us, = struct.unpack_from("q", body, 48)
            self.shift_us = self.shift_us or now_us() - time_us
            return body[:48] + struct.pack("q", time_us + self.shift_us) + body[56:]
        return body

    def send(self, message):
        self.client.socket.sendall(wire.frame(self.with_our_times(message.body), message[0]))

    def receive(self):
        """The next message, whether it came now or while an event was being awaited."""
        client = self.client
        message = client.notices.pop(0) if client.notices else client.receive()
        if message.type == COMMAND and name_of(message.body) == "group_info":
            self.told_us, = struct.unpack_from("q", message.body, 8488)
        return message


def now_us():
    return time.time_ns() // 1000


@contextlib.contextmanager
def stage(folder, name):
    world = World(folder / "world", scenario(name in ("exporter", "manual-poll")))
    with Engine(folder / "engine", *DEFAULTS, "--allow-injection", "--dcgm-address", "127.0.0.1:0",
                "--dcgm-trust", "127.0.0.1", world=world, fields=[XID_METRIC]) as engine:
        engine.settled()
        yield engine
        assert engine.stop() == 0, engine.log()


def replay(folder, name, conversation):
    """Returns a line for each message of ours that differs."""
    differences, events = [], dict(EVENTS[name])
    with stage(folder, name) as engine, \
            Client(wire.tcp_address(engine), logs_in=False) as client:
        player = Player(client)
        client.last_id = 1 << 20  # for the requests with which events are awaited
        for direction, message in conversation:
            if direction == ">":
                if event := events.pop(message.request_id, None):
                    event(engine, client)
                player.send(message)
                continue
            if message.type == POLICY_NOTICE and message.body[4] == XID_CONDITION:
                events.pop("notice")(engine, client)
            ours, theirs = essence(player.receive()), essence(message)
            if ours != theirs:
                differences.append(f"{name} {message.request_id}: {difference(ours, theirs)}")
    return differences


def read_recording(path):
    """A line is a direction, an id, a type, a status, a length, and hex with zN for N zeros."""
    conversation = []
    for line in path.read_text().splitlines():
        direction, request_id, kind, status, length, words = line.split("\t")
        body = b"".join(bytes(int(word[1:])) if word[0] == "z" else bytes.fromhex(word)
                        for word in words.split())
        assert len(body) == int(length)
        conversation.append((direction, Message(int(request_id), int(kind, 0), int(status), body)))
    return conversation
