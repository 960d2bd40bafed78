"""Known GPU loads, run in a process of their own so that the sampler sees another process's work.

Needs PyTorch and CuPy. Use `Loads` from a test; the module is also the child's program.
"""

import json
import os
import select
import subprocess
import sys
import time

KERNELS = r"""
#include <cuda_fp16.h>
#define CHAINS(type, seed, step, total) \
    type v[8]; \
    for (int i = 0; i < 8; i++) v[i] = seed; \
    for (int n = 0; n < rounds; n++) { \
        _Pragma("unroll") for (int u = 0; u < 32; u++) \
        _Pragma("unroll") for (int i = 0; i < 8; i++) v[i] = step; \
    } \
    for (int i = 0; i < 8; i++) out[threadIdx.x] += total;
extern "C" {
__global__ void ffma(float *out, float k, int rounds) {
    CHAINS(float, k + i + threadIdx.x, fmaf(v[i], k, 0.5f), v[i])
}
__global__ void dfma(float *out, float k, int rounds) {
    double d = k;
    CHAINS(double, d + i + threadIdx.x, fma(v[i], d, 0.5), v[i])
}
__global__ void hfma2(float *out, float k, int rounds) {
    __half2 h = __float2half2_rn(k);
    CHAINS(__half2, __float2half2_rn(k + i + threadIdx.x), __hfma2(v[i], h, h), __low2float(v[i]))
}
__global__ void hfma2_mixed(float *out, float k, int rounds) {
    __half2 h = __floats2half2_rn(k, k * k), c = __floats2half2_rn(out[1], out[2]);
    CHAINS(__half2, __floats2half2_rn(k + i, threadIdx.x), __hfma2(v[i], h, c),
           __low2float(v[i]) + __high2float(v[i]))
}
__global__ void integer(float *out, float k, int rounds) {
    unsigned m = __float_as_uint(k);
    CHAINS(unsigned, m + i + threadIdx.x, __funnelshift_l(v[i], v[(i + 3) % 8], m), v[i])
}
__global__ void empty() {}
__global__ void spin(unsigned long long ns) {
    unsigned long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now)); while (now - start < ns);
}
}
"""

GIB = 1 << 30


def make_loads():
    """Returns the GPU's facts and, by name, a step that returns the bytes it moved."""
    import cupy
    import numpy
    import torch

    module = cupy.RawModule(code=KERNELS)
    props = cupy.cuda.runtime.getDeviceProperties(0)
    sms = props["multiProcessorCount"]
    out = cupy.zeros(1024, "float32")
    half = torch.randn(8192, 8192, device="cuda", dtype=torch.bfloat16)
    single = torch.randn(4096, 4096, device="cuda")
    double = single.double()
    small = torch.randint(-9, 9, (8192, 8192), device="cuda", dtype=torch.int8)
    big = torch.zeros(GIB // 4, device="cuda")
    host = torch.zeros(GIB // 16).pin_memory()

    def repeat(count, work, moved=0):
        def step():
            for _ in range(count):
                work()
            torch.cuda.synchronize()
            return count * moved
        return step

    def saturate(name):
        kernel = module.get_function(name)
        args = (out, numpy.float32(0.999), numpy.int32(1000))
        return repeat(4, lambda: kernel((sms * 8,), (256,), args))

    def spin(on_s, off_s=0.0):
        kernel = module.get_function("spin")

        def step():
            end = time.perf_counter() + on_s + off_s
            kernel((1,), (1,), (numpy.uint64(on_s * 1e9),))
            torch.cuda.synchronize()
            while time.perf_counter() < end:
                pass
            return 0
        return step

    empty = module.get_function("empty")
    part = big[:len(host)]
    device = cupy.cuda.Device(0).attributes
    peak = device["MemoryClockRate"] * 1000 * 2 * device["GlobalMemoryBusWidth"] / 8
    facts = {"name": props["name"].decode(), "sms": sms, "dram_bytes_per_s": peak}
    return facts, {
        "idle": lambda: time.sleep(0.02) or 0,
        "bf16 matmul": repeat(20, lambda: half @ half),
        "fp32 matmul": repeat(10, lambda: single @ single),
        "fp64 matmul": repeat(10, lambda: double @ double),
        "int8 matmul": repeat(10, lambda: torch._int_mm(small, small.t())),
        "add over 1 GiB": repeat(40, lambda: big.add_(1), 2 * GIB),
        "one thread": spin(0.05),
        "one thread, half the time": spin(0.005, 0.005),
        "copy to device": repeat(6, lambda: part.copy_(host, non_blocking=True), GIB // 4),
        "copy to host": repeat(6, lambda: host.copy_(part, non_blocking=True), GIB // 4),
        "tiny copies": repeat(2000, lambda: part[:1].copy_(host[:1], non_blocking=True), 4),
        "empty kernels": repeat(2000, lambda: empty((1,), (1,), ())),
        "bursts": spin(0.05, 0.65),
        "1 ms on, 1 ms off": spin(0.001, 0.001),
        "FFMA": saturate("ffma"),
        "DFMA": saturate("dfma"),
        "HFMA2": saturate("hfma2"),
        "HFMA2, both halves": saturate("hfma2_mixed"),
        "integer": saturate("integer"),
    }


def serve():
    facts, loads = make_loads()
    for step in loads.values():
        step()
    print(json.dumps(facts), flush=True)
    step, moved, steps, start = loads["idle"], 0, 0, time.perf_counter()
    while True:
        moved += step()
        steps += 1
        if not select.select([0], [], [], 0)[0]:
            continue
        name = os.read(0, 256).decode().strip()
        if not name:
            return
        took = time.perf_counter() - start
        print(json.dumps({"bytes_per_s": moved / took, "steps_per_s": steps / took}), flush=True)
        step, moved, steps, start = loads[name], 0, 0, time.perf_counter()


class Loads:
    def __enter__(self):
        self.child = subprocess.Popen([sys.executable, __file__], text=True, bufsize=1,
                                      stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.facts = json.loads(self.child.stdout.readline())
        return self

    def switch(self, name):
        """Starts a load and returns the rates of the one that it replaces."""
        self.child.stdin.write(name + "\n")
        return json.loads(self.child.stdout.readline())

    def __exit__(self, *_):
        self.child.stdin.close()
        self.child.wait()


if __name__ == "__main__":
    serve()
