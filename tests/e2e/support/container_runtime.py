"""A stand-in for Docker's or Podman's socket, which answers the two requests that we make."""

import hashlib
import http.server
import json
import socketserver
import threading

SECRET = "hunter2-do-not-tell"


def container_id(name):
    return hashlib.sha256(name.encode()).hexdigest()


def container(name, *requests, visible=None, files=()):
    """What the runtime gives for /containers/ID/json."""
    environment = [f"TOKEN={SECRET}", f"NOT_NVIDIA_VISIBLE_DEVICES=all,{SECRET}"]
    if visible is not None:
        environment.append(f"NVIDIA_VISIBLE_DEVICES={visible}")
    return {"Id": container_id(name), "Name": "/" + name, "Config": {"Env": environment},
            "HostConfig": {"DeviceRequests": list(requests) or None,
                           "Devices": [{"PathOnHost": path} for path in files],
                           "Ulimits": [{"Name": "memlock", "Hard": 2 ** 64 - 1}]}}


def gpus(*ids, count=0):
    """The request of `docker run --gpus`."""
    return {"Driver": "", "Count": count, "DeviceIDs": list(ids) or None,
            "Capabilities": [["gpu"]], "Options": {}}


def cdi(*names):
    return {"Driver": "cdi", "Count": 0, "DeviceIDs": list(names), "Capabilities": None}


def reply(body, status=200):
    """Chunked, as Go sends all but the shortest."""
    body = body if isinstance(body, bytes) else json.dumps(body).encode()
    return b"HTTP/1.1 %d -\r\nTransfer-Encoding: chunked\r\n\r\n%x\r\n%s\r\n0\r\n\r\n" % (
        status, len(body), body)


class Handler(http.server.BaseHTTPRequestHandler):
    def handle(self):
        try:
            super().handle()
        except ConnectionError:
            pass  # the client gives up on a reply that is over a limit

    def do_GET(self):
        runtime = self.server.runtime
        runtime.asked.append(self.path)
        if self.path in runtime.stalled:
            runtime.waiting.set()
            runtime.released.wait()
        self.wfile.write(runtime.replies.get(self.path) or runtime.answer(self.path))


class Server(socketserver.ThreadingUnixStreamServer):
    daemon_threads = True


class Runtime:
    LIST = "/containers/json"

    def __init__(self, path):
        self.path, self.containers, self.asked, self.server = path, [], [], None
        self.replies = {}  # by path: bytes to send in place of the true answer
        self.stalled, self.waiting, self.released = set(), threading.Event(), threading.Event()

    @staticmethod
    def inspection(name):
        return f"/containers/{container_id(name)}/json"

    def answer(self, path):
        if path == self.LIST:
            return reply([{"Id": each["Id"], "Names": ["/other/alias", each["Name"]]}
                          for each in self.containers])
        found = [each for each in self.containers if path == f"/containers/{each['Id']}/json"]
        return reply(found[0]) if found else reply({"message": "No such container"}, 404)

    def start(self):
        self.server = Server(str(self.path), Handler)
        self.server.runtime = self
        threading.Thread(target=self.server.serve_forever, args=[0.02], daemon=True).start()

    def stop(self):
        self.released.set()
        if self.server:
            self.server.shutdown()
            self.server.server_close()
            self.path.unlink()
        self.server = None
