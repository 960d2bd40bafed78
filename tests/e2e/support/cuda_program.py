"""For Python programs that run on the simulated driver, to be profiled: CUDA, NVTX and CUPTI."""

import contextlib
import ctypes
import functools
import os
from ctypes import CFUNCTYPE, POINTER, byref, c_int, c_size_t, c_uint, c_uint64, c_void_p

cuda = ctypes.CDLL("libcuda.so.1")


def call(function, *arguments):
    result = function(*arguments)
    assert result == 0, f"{function.__name__} returned {result}"


def use(device=0):
    context = c_void_p()
    call(cuda.cuInit, 0)
    call(cuda.cuDevicePrimaryCtxRetain, byref(context), device)
    call(cuda.cuCtxSetCurrent, context)


def launch(name, us=1000, sm=0.9, tensor=0, dram=0, graph=0, blocks=132):
    name = name if isinstance(name, bytes) else name.encode()
    module, kernel = c_void_p(), c_void_p()
    work = f"( // us {us} sm {sm} tensor {tensor} dram {dram} graph {graph}"
    call(cuda.cuModuleLoadData, byref(module), b".target sm_30\n.entry " + name + work.encode())
    call(cuda.cuModuleGetFunction, byref(kernel), module, name)
    call(cuda.cuLaunchKernel, kernel, blocks, 1, 1, 256, 1, 1, 0, None, (c_void_p * 1)(), None)


def copy_to_gpu(size):
    address = c_uint64()
    call(cuda.cuMemAlloc_v2, byref(address), c_size_t(size))
    call(cuda.cuMemcpyHtoDAsync_v2, address, ctypes.create_string_buffer(size), c_size_t(size),
         None)


def wait():
    event = c_void_p()
    call(cuda.cuEventCreate, byref(event), 0)
    call(cuda.cuEventSynchronize, event)


@functools.cache
def push_and_pop():
    """Lets the tool in as NVTX's header does."""
    slots = (c_void_p * 12)()
    table = (c_void_p * 12)(*(ctypes.addressof(slots) + 8 * i for i in range(12)))

    @CFUNCTYPE(c_int, c_int, POINTER(c_void_p), POINTER(c_uint))
    def get_table(module, out, count):
        out[0], count[0] = ctypes.addressof(table), 12
        return module == 1

    exports = (c_void_p * 2)(16, ctypes.cast(get_table, c_void_p))
    tool = ctypes.CDLL(os.environ["NVTX_INJECTION64_PATH"])
    tool.InitializeInjectionNvtx2(CFUNCTYPE(c_void_p, c_uint)(lambda _: ctypes.addressof(exports)))
    return CFUNCTYPE(c_int, ctypes.c_char_p)(slots[9]), CFUNCTYPE(c_int)(slots[11])


@contextlib.contextmanager
def nvtx(name):
    push, pop = push_and_pop()
    push(name.encode())
    yield
    pop()


class OwnProfiler:
    """Counts kernels as torch.profiler does: with the one subscription, and buffers of its own."""

    def __init__(self, library="libcupti.so.13"):
        self.cupti, self.buffers, self.bytes = ctypes.CDLL(library), {}, 0

        def give(buffer, size, most):
            room = ctypes.create_string_buffer(4096)
            buffer[0], size[0], most[0] = ctypes.addressof(room), 4096, 0
            self.buffers[buffer[0]] = room

        def take(context, stream, buffer, size, used):
            self.bytes += used if buffer in self.buffers else 0

        self.callbacks = [
            CFUNCTYPE(None)(lambda: None),
            CFUNCTYPE(None, POINTER(c_void_p), POINTER(c_size_t), POINTER(c_size_t))(give),
            CFUNCTYPE(None, c_void_p, c_uint, c_void_p, c_size_t, c_size_t)(take)]
        call(self.cupti.cuptiSubscribe, byref(c_void_p()), self.callbacks[0], None)
        call(self.cupti.cuptiActivityRegisterCallbacks, *self.callbacks[1:])
        call(self.cupti.cuptiActivityEnable, 10)

    def kernels(self):
        call(self.cupti.cuptiActivityFlushAll, 1)
        return self.bytes // 216
