"""The PyTorch programs that profiling.py measures. Each prints one line of JSON.

Usage: python3 tests/hardware/torch_programs.py PROGRAM STEPS [torch_profiler|ncu|graph|endless]
"""

import collections
import json
import os
import statistics
import sys
import time

import torch
from torch import nn
from torch.cuda import nvtx

WARM_UP = 5


class Block(nn.Module):
    def __init__(self, width=1024, heads=16):
        super().__init__()
        self.heads, self.norm = heads, nn.LayerNorm(width)
        self.inputs, self.output = nn.Linear(width, 3 * width), nn.Linear(width, width)
        self.wide = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(),
                                  nn.Linear(4 * width, width))

    def forward(self, x):
        parts = self.inputs(self.norm(x)).unflatten(2, (3, self.heads, -1)).permute(2, 0, 3, 1, 4)
        mixed = nn.functional.scaled_dot_product_attention(*parts, is_causal=True)
        x = x + self.output(mixed.transpose(1, 2).flatten(2))
        return x + self.wide(x)


def training(model, inputs, targets):
    """Momentum by hand, since torch.optim takes seconds to import."""
    weights = list(model.parameters())
    momenta = [torch.zeros_like(weight) for weight in weights]

    def step():
        with nvtx.range("forward"), torch.autocast("cuda", torch.bfloat16):
            loss = nn.functional.cross_entropy(model(inputs).flatten(0, -2), targets.flatten())
        with nvtx.range("backward"):
            loss.backward()
        with nvtx.range("optimizer"), torch.no_grad():
            torch._foreach_mul_(momenta, 0.9)
            torch._foreach_add_(momenta, [weight.grad for weight in weights])
            torch._foreach_add_(weights, momenta, alpha=-1e-4)
            model.zero_grad()

    return step


def transformer():
    model = nn.Sequential(nn.Embedding(16384, 1024), *(Block() for _ in range(4)),
                          nn.Linear(1024, 16384))
    tokens = torch.randint(16384, (16, 1024))
    return training(model, tokens, tokens)


def convnet():
    widths, layers = [8, 64, 128, 256, 512], []
    for narrow, wide in zip(widths, widths[1:]):
        for first, stride in (narrow, 2), (wide, 1), (wide, 1):
            layers += [nn.Conv2d(first, wide, 3, stride, 1, bias=False), nn.BatchNorm2d(wide),
                       nn.ReLU()]
    model = nn.Sequential(*layers, nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(512, 1000))
    images = torch.randn(256, 8, 192, 192).contiguous(memory_format=torch.channels_last)
    return training(model.to(memory_format=torch.channels_last), images,
                    torch.randint(1000, (256, )))


def tensor(side=8192):
    a, b, c = torch.randn(3, side, side, dtype=torch.bfloat16)
    return lambda: torch.mm(a, b, out=c)


def whole_tiles():
    """With a side of 8192, a kernel with tiles of 320 does the work of 8320."""
    return tensor(7680)


def memory():
    a = torch.zeros(1 << 28)
    return lambda: a.add_(1)


def launches():
    a = torch.zeros(64)
    return lambda: [a.add_(1) for _ in range(200)]


def copies():
    source, target = torch.zeros(1 << 26, device="cpu").pin_memory(), torch.zeros(1 << 26)
    return lambda: target.copy_(source, non_blocking=True)[:1024].add_(1)


class SlowData(torch.utils.data.Dataset):
    def __len__(self):
        return 1 << 20

    def __getitem__(self, index):
        time.sleep(0.04)
        return index


def loader():
    with torch.device("cpu"):
        batches = iter(torch.utils.data.DataLoader(SlowData(), num_workers=1, collate_fn=len))
    work = tensor()
    return lambda: [next(batches), *(work() for _ in range(5))]


def run(step, count):
    seconds = []
    for _ in range(count):
        began = time.perf_counter()
        with nvtx.range("step"):
            step()
        torch.cuda.synchronize()
        seconds.append(time.perf_counter() - began)
    return {"median_step": statistics.median(seconds), "seconds": sum(seconds)}


def under_torch_profiler(step, count):
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        result = run(step, count)
    kernels = collections.defaultdict(lambda: [0, 0])
    for event in profiler.profiler.kineto_results.events():
        if "CUDA" in str(event.device_type()) and not event.name().startswith(("Memcpy", "Memset")):
            kernels[event.name()][0] += 1
            kernels[event.name()][1] += event.duration_ns()
    return {**result, "kernels": kernels}


def main(program, count, mode=""):
    if "WAIT_FOR_INPUT" in os.environ:  # so that start-up can overlap another run
        sys.stdin.read()
    torch.manual_seed(1)
    if "LOCAL_RANK" in os.environ:
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]) % torch.cuda.device_count())
    with torch.device("cuda"):
        step = globals()[program]()
    run(step, WARM_UP)
    if mode == "graph":
        with torch.cuda.graph(graph := torch.cuda.CUDAGraph()):
            step()
        step = graph.replay
    if mode == "ncu":
        torch.cuda.profiler.start()
    if mode == "endless":  # it never waits, so CUPTI always has unfinished records
        print(os.getpid(), flush=True)
        while True:
            step()
    with nvtx.range("measured"):
        result = (under_torch_profiler if mode == "torch_profiler" else run)(step, int(count))
    if mode == "ncu":
        torch.cuda.profiler.stop()
    print(json.dumps(result))


if __name__ == "__main__":
    main(*sys.argv[1:])
