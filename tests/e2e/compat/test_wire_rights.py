"""Where DCGM's wire protocol is served, who may do what through it, and the limits on clients."""

import contextlib
import os
import re
import socket
import struct
import subprocess

import pytest

import wire
from faults import DEFAULTS
from harness import BUILD, SM, UTIL, ask, run, wait_for
from rpc.test_control import GUEST, acting_as, needs_root
from wire import GPU, LIMIT, NO_PERMISSION, REAL_BLANK, Client, status_of, tcp_address

POWER, SM_ACTIVE = 155, 1002
LISTENS = ["--dcgm-address", "127.0.0.1:0"]
A100 = [{"profile": "a100", "load": "tensor"}]


def is_closed(connection):
    """Waits for the engine to hang up, whatever it sends first."""
    with contextlib.suppress(ConnectionResetError):
        while connection.recv(1 << 20):
            pass
    return True


def tcp_ports_of(pid):
    inodes = set()
    for name in os.listdir(f"/proc/{pid}/fd"):
        with contextlib.suppress(FileNotFoundError):
            inodes.add(os.readlink(f"/proc/{pid}/fd/{name}"))
    with open(f"/proc/{pid}/net/tcp") as table:
        rows = [line.split() for line in table]
    return {int(row[1].split(":")[1], 16) for row in rows[1:]
            if row[3] == "0A" and f"socket:[{row[9]}]" in inodes}


@contextlib.contextmanager
def host_engine(tmp_path, world, *flags):
    line = [BUILD / "nv-hostengine", "-n", "-f", "-", *map(str, flags)]
    env = {**os.environ, "WARPGAUGE_SIMULATE": str(world.path), "WARPGAUGE_KMSG": "none",
           "WARPGAUGE_SOCKET": str(tmp_path / "usual"), "WARPGAUGE_STATE_DIR": "none"}
    with subprocess.Popen(line, env=env, text=True, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.terminate()


def test_nv_hostengine_listens_where_its_flags_say(tmp_path, make_world):
    world, path = make_world("h100"), tmp_path / "reserved"
    with host_engine(tmp_path, world, "-p", 0, "-b", "127.0.0.3") as host:
        port = int(re.search(r"using port number: (\d+)", host.stdout.readline())[1])
        for address in (("127.0.0.3", port), tmp_path / "usual"):
            with Client(address) as client:
                assert client.devices() == [0]
        with host_engine(tmp_path, world, "-d", path, "-p", port, "-b", "127.0.0.3") as second:
            assert second.wait(60) == 255 and "Address already in use" in second.stderr.read()
    assert host.returncode == 0

    path.touch()  # as go-dcgm does
    with host_engine(tmp_path, world, "--domain-socket", path) as host:
        assert host.stdout.readline().endswith(f" using socket path: {path}\n")
        with Client(path) as client:
            path.unlink()
            assert client.devices() == [0] and tcp_ports_of(host.pid) == set()
            assert status_of(client.inject, 0, POWER, 1.0) == status_of(client.fake) == -17
    assert host.returncode == 0


def test_serve_listens_only_when_asked_or_lent_a_socket(serve):
    engine = serve("h100", fields=[UTIL])
    http_port = int(engine.address.split(":")[1])
    assert tcp_ports_of(engine.process.pid) == {http_port}
    with Client(engine.socket) as lender, socket.create_server(("127.0.0.1", 0)) as listener:
        assert status_of(lender.call, "listen") == wire.BAD_PARAMETER
        socket.send_fds(lender.socket, [wire.frame(wire.request("listen"))], [listener.fileno()])
        assert lender.receive().status == 0
        with Client(listener.getsockname()) as client:
            assert client.devices() == [0] and status_of(client.call, "pause") == NO_PERMISSION
    wait_for(lambda: tcp_ports_of(engine.process.pid) == {http_port})


@pytest.mark.parametrize("flag, value, words", [
    ("--dcgm-trust", "127.0.0.1,node7", "item 2 is not an IP address"),
    ("--dcgm-trust", "127.0.0.0/33", "item 1 is not an IP address"),
    ("--dcgm-trust", "::1," * 65, "64 addresses or ranges at most"),
    ("--dcgm-address", "localhost", "write HOST:PORT"),
], ids=["name", "bits", "many", "no port"])
def test_a_mistake_in_a_flag_is_named(flag, value, words):
    done = run("serve", "--check", flag, value)
    assert done.returncode == 1 and words in done.stderr


def test_a_remote_peer_keeps_to_its_own_unless_it_is_trusted(serve):
    engine = serve(A100, *DEFAULTS, *LISTENS, "--allow-injection", "--dcgm-trust",
                   " ::1,\r\n127.0.0.4/31", fields=[UTIL])
    address = tcp_address(engine)
    with (Client(address) as peer, Client(address) as neighbour, Client(engine.socket) as operator,
          Client(address, True, "127.0.0.3") as keeper, Client(address, 0, "127.0.0.5") as boss):
        peer.watch([SM_ACTIVE])
        wait_for(lambda: peer.value(0, SM_ACTIVE).value == pytest.approx(0.943, abs=0.02))
        assert {status_of(peer.call, "pause", b"\1"), status_of(peer.inject, 0, POWER, 1.0),
                status_of(peer.fake), status_of(peer.call, "listen")} == {NO_PERMISSION}
        neighbour.watch([SM_ACTIVE], name="unwatch")
        assert peer.value(0, SM_ACTIVE).status == 0

        for owner in (neighbour, keeper, operator):
            group, fields = owner.group([0]), owner.field_group([POWER])
            assert peer.group_info(group)[1] == [(GPU, 0)]
            assert {status_of(peer.call, "group_destroy", struct.pack("I", group)),
                    status_of(peer.call, "group_remove", struct.pack("3I", group, GPU, 0)),
                    status_of(peer.destroy_field_group, fields)} == {NO_PERMISSION}
            boss.call("group_destroy", struct.pack("I", group))
            boss.destroy_field_group(fields)
        with Client(address, source="127.0.0.3") as returner:
            returner.call("group_destroy", struct.pack("I", keeper.group()))
        boss.inject(0, POWER, 1.0)
        boss.call("pause", b"\1")
        assert ask(engine, "status")["status"]["gpus"][0]["hold"] == "paused"


@needs_root
def test_on_the_socket_a_peer_has_the_rights_of_its_user(serve):
    engine = serve(A100, *DEFAULTS, "--allow-injection", fields=[UTIL])
    folder = os.open(engine.socket.parent, os.O_PATH)
    with acting_as(GUEST, GUEST, []):
        guest = Client(f"/proc/self/fd/{folder}/{engine.socket.name}")
    os.close(folder)
    with guest:
        assert {status_of(guest.call, "pause"), status_of(guest.fake)} == {NO_PERMISSION}
        guest.group()
        assert ask(engine, "group_list")["groups"][2]["owner"] == GUEST
        guest.watch([POWER, SM_ACTIVE], seconds=0.01)
        assert guest.value(0, SM_ACTIVE).value == REAL_BLANK + 3
        assert [worker["kind"] for worker in engine.status()["workers"]] == ["nvml"]
        samples = wait_for(lambda: len(kept := guest.history(0, POWER)) >= 4 and kept)
        assert samples[3].time - samples[0].time > 1e6  # a second apart, and not 10 ms


def test_a_remote_peer_has_quotas_that_leave_the_operators_room(serve):
    engine = serve([{"profile": "t4", "count": 4}], *DEFAULTS, *LISTENS, fields=[UTIL])
    with Client(tcp_address(engine)) as peer, Client(engine.socket) as operator:
        assert status_of(peer.latest, [0] * 1024, [POWER] * 9) == LIMIT
        assert len(operator.latest([0] * 1024, [POWER] * 9)) == 9216
        assert status_of(operator.latest, [0] * 1024, [POWER] * 128) == -31
        for make, most in ((peer.group, 32), (lambda: peer.field_group([POWER]), 24)):
            assert [status_of(make) for _ in range(most + 1)] == [0] * most + [LIMIT]
        operator.watch([POWER], group=operator.group([0]))


def test_watches_have_quotas_for_each_peer_and_for_all_together(serve):
    engine = serve([{"profile": "t4", "count": 32}], *DEFAULTS, *LISTENS, fields=[UTIL])
    address = tcp_address(engine)
    with (Client(address) as first, Client(address) as second, Client(address) as third,
          Client(engine.socket) as operator):
        fields = [field for field in range(999, 300, -1)
                  if not status_of(operator.latest, [0], [field])][:129]
        for peer in (first, second):  # 4,096 pairs each
            peer.watch(fields[:127], seconds=3600)
            for _ in range(2):
                peer.watch(fields[127:128], seconds=3600)
            assert status_of(peer.watch, fields[128:]) == LIMIT
        assert status_of(third.watch, [POWER]) == LIMIT
        operator.watch([POWER])
        first.close()
        wait_for(lambda: status_of(third.watch, [POWER]) == 0)


def test_a_stream_that_is_not_the_protocol_is_closed(serve):
    engine = serve("h100", *DEFAULTS, *LISTENS, fields=[UTIL])
    login = wire.request("login")
    for head in ((0xadbcbcae, 1, 32, 0x300, 0), (wire.MAGIC, 1, 32, 0x100, 0),
                 (wire.MAGIC, 1, -1, 0x300, 0), (wire.MAGIC, 1, 23, 0x300, 0),
                 (wire.MAGIC, 1, (4 << 20) + 1, 0x300, 0)):
        with wire.connect(tcp_address(engine)) as connection:
            connection.sendall(wire.FRAME.pack(*head) + login)
            with contextlib.suppress(ConnectionResetError):
                assert connection.recv(100) == b""
    with Client(engine.socket, logs_in=False) as client:
        many = b"".join(wire.frame(wire.request("hierarchy"), number) for number in range(3))
        for byte in wire.frame(login, 9):
            client.socket.sendall(bytes([byte]))
        client.socket.sendall(wire.frame(wire.request("devices"), 8) * 40 + many[:1000])
        assert [client.receive().request_id for _ in range(41)] == [9] + [8] * 40
        client.socket.sendall(many[1000:])
        assert {client.receive().request_id for _ in range(3)} == {0, 1, 2}


def test_a_thousand_bad_connections_stop_no_scrape_and_no_client(serve):
    engine = serve("h100", *DEFAULTS, *LISTENS, "-c", 200, fields=[SM])
    address = tcp_address(engine)
    engine.settled()
    descriptors = len(os.listdir(f"/proc/{engine.process.pid}/fd"))
    wire.allow_many_files()
    with Client(address) as early, contextlib.ExitStack() as stack:
        early.watch([POWER])
        crowd = []
        for number in range(1000):
            crowd.append(stack.enter_context(wire.misbehave(address, number)))
            if number % 100 == 99:
                assert engine.scrape().rows("warpgauge_build_info")
                assert early.value(0, POWER).status == 0
        with Client(address) as late:
            assert late.devices() == [0]
        engine.until(lambda page: page.value(SM))
        assert all(is_closed(connection) for connection in crowd)
        assert early.devices() == [0]
    wait_for(lambda: len(os.listdir(f"/proc/{engine.process.pid}/fd")) <= descriptors)


def test_peers_that_hold_memory_give_way(serve):
    engine = serve("h100", *DEFAULTS, *LISTENS, "--debug", fields=[UTIL])
    address, almost = tcp_address(engine), wire.frame(bytes(4 << 20))[:-1]
    with contextlib.ExitStack() as stack:
        early = stack.enter_context(Client(address))
        hoarders = [stack.enter_context(Client(address)) for _ in range(9)]
        for hoarder in hoarders:
            hoarder.socket.sendall(almost)
        wait_for(lambda: "too much memory" in engine.log(), what=engine.log)
        assert early.devices() == [0]
