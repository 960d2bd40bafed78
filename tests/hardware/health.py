"""Health under a training load for three minutes, and what the engine costs without its recorder.

Usage: python3 tests/hardware/health.py [SECONDS]
Needs a sound, idle Hopper or later as the only GPU, and a python3 with PyTorch.
"""

import json
import subprocess
import sys
import time

from rig import check, engine, finish, harness

MOST_CPU_MS_PER_S, MOST_PSS_MIB, INTERVAL_S = 0.45, 24, 30
TRAINING = """
import torch
layer = torch.nn.TransformerEncoderLayer(1024, 16, 4096, batch_first=True)
model = torch.nn.TransformerEncoder(layer, 8).cuda()
optimizer = torch.optim.AdamW(model.parameters(), 1e-5)
batch = torch.randn(32, 512, 1024, device="cuda")
for step in range(10 ** 9):
    with torch.autocast("cuda", torch.bfloat16):
        loss = (model(batch) - batch).square().mean()
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    loss.item()
    if step == 0:
        print("training", flush=True)
"""


def cpu_s(node):
    return sum(time.clock_gettime(~pid << 3 | 2) for pid in node.processes())


def start():
    return engine("--kmsg", "/dev/kmsg", "--no-recorder")


def is_well(page):
    return page.value("warpgauge_gpu_health") == 0 == page.value("warpgauge_node_health", None)


def check_rules(node):
    done = node.command("health", "--json")
    print(node.command("health", "--rules").stdout)
    document = json.loads(done.stdout)
    check(done.returncode == 0 and document["level"] == "well", done.stdout)
    check(document["gpus_expected"] == 1 and not document["troubles"], done.stdout)
    for rule in document["gpus"][0]["rules"]:
        check(rule["state"] in ("fed", "unsupported"), rule)


def check_memory(node, when):
    pss = node.pss_mib()
    print(f"PSS {when}: {pss:.2f} MiB")
    check(pss <= MOST_PSS_MIB, f"PSS {when}")


def watch(node, seconds):
    """An incident lasts a minute at least, so a scrape in each interval misses none."""
    began, before = time.monotonic(), cpu_s(node)
    for turn in range(1, seconds // INTERVAL_S + 1):
        time.sleep(max(0, began + turn * INTERVAL_S - time.monotonic()))
        page = node.scrape()
        check(is_well(page), page.text)
        check(turn == 1 or page.value(harness.UTIL) > 50, "the GPU is busy")
    cpu = 1000 * (cpu_s(node) - before) / (time.monotonic() - began)
    print(f"CPU over {seconds} s: {cpu:.3f} ms/s")
    check(cpu <= MOST_CPU_MS_PER_S, "CPU")


def main():
    with start() as node:
        node.settled()
        node.until(is_well)
        check_memory(node, "alone on the GPU")
    training = subprocess.Popen([sys.executable, "-c", TRAINING], stdout=subprocess.PIPE)
    try:
        assert training.stdout.readline()
        with start() as node:
            node.settled()
            node.until(is_well)
            time.sleep(2)
            watch(node, int(sys.argv[1]) if sys.argv[1:] else 180)
            check_memory(node, "under the load")
            check_rules(node)
            check("LEVEL=WARN" not in node.log().upper(), node.log())
        alone = harness.run("health", "--socket", "none", "--state-dir", "none")
        print(alone.stdout)
        check(alone.returncode == 0, "well with no engine")
    finally:
        training.terminate()
        training.wait()
    finish()


if __name__ == "__main__":
    main()
