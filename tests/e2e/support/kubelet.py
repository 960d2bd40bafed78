"""The kubelet's pod-resources service, as a real gRPC server on a Unix socket."""

import random
import threading
from concurrent.futures import ThreadPoolExecutor

import grpc


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, *parts):
    content = b"".join(part.encode() if isinstance(part, str) else part for part in parts)
    return varint(number << 3 | 2) + varint(len(content)) + content


def devices(*ids, resource="nvidia.com/gpu"):
    topology = field(3, field(1, b"\x08\x01"))
    return field(2, field(1, resource), *(field(2, one) for one in ids), topology)


def dra_claim(name, device, pool="node-1", driver="gpu.nvidia.com"):
    return field(5, field(2, name), field(3, "ml"),
                 field(4, field(2, driver), field(3, pool), field(4, device)))


def pod(name, *holdings):
    """A pod of the namespace ml, with one container named main."""
    cpu = varint(3 << 3) + varint(300)
    return field(1, field(1, name), field(2, "ml"), field(3, field(1, "main"), cpu, *holdings))


class Kubelet:
    """Lists `pods` in a new order each time, as the real one does; or answers with `mischief`."""

    def __init__(self, path):
        self.path, self.pods, self.mischief, self.calls = path, [], None, 0
        self.flags = ["-k", "--pod-resources-kubelet-socket", path]
        self.start()

    def start(self):
        self.server = grpc.server(ThreadPoolExecutor(4))
        self.server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(
            "v1.PodResourcesLister", {"List": grpc.unary_unary_rpc_method_handler(self._list)})])
        self.server.add_insecure_port(f"unix:{self.path}")
        self.server.start()

    def stop(self):
        self.server.stop(0).wait()

    def _list(self, request, context):
        self.calls += 1
        if self.mischief:
            return self.mischief(context)
        return b"".join(random.sample(self.pods, len(self.pods)))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


def hang(context):
    given_up = threading.Event()
    if context.add_callback(given_up.set):
        given_up.wait()
    return b""


def refuse(context):
    context.abort(grpc.StatusCode.RESOURCE_EXHAUSTED, "rejected by rate limit")
