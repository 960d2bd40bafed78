"""A peer: the default fields of GPU 0 through pynvml and prometheus_client.

Usage: pynvml_exporter.py PORT INTERVAL_S
"""

import sys
import time

import pynvml as nvml
from prometheus_client import Gauge, start_http_server

VALUES = {"MEMORY_TEMP": 82, "TOTAL_ENERGY_CONSUMPTION": 83, "CORRECTABLE_REMAPPED_ROWS": 142,
          "UNCORRECTABLE_REMAPPED_ROWS": 143, "ROW_REMAP_FAILURE": 145}
GPM = {"GR_ENGINE_ACTIVE": 1, "PIPE_TENSOR_ACTIVE": 5, "DRAM_ACTIVE": 10, "PCIE_TX_BYTES": 20,
       "PCIE_RX_BYTES": 21}
GAUGES = {}


def publish(prefix, values):
    for name, value in values.items():
        if name not in GAUGES:
            GAUGES[name] = Gauge(prefix + name, name, ["gpu"])
        GAUGES[name].labels("0").set(value)


def device_fields(gpu):
    use, memory = nvml.nvmlDeviceGetUtilizationRates(gpu), nvml.nvmlDeviceGetMemoryInfo(gpu)
    answers = nvml.nvmlDeviceGetFieldValues(gpu, list(VALUES.values()))
    return {"SM_CLOCK": nvml.nvmlDeviceGetClockInfo(gpu, nvml.NVML_CLOCK_SM),
            "MEM_CLOCK": nvml.nvmlDeviceGetClockInfo(gpu, nvml.NVML_CLOCK_MEM),
            "GPU_TEMP": nvml.nvmlDeviceGetTemperature(gpu, nvml.NVML_TEMPERATURE_GPU),
            "POWER_USAGE": nvml.nvmlDeviceGetPowerUsage(gpu),
            "PCIE_REPLAY_COUNTER": nvml.nvmlDeviceGetPcieReplayCounter(gpu),
            "ENC_UTIL": nvml.nvmlDeviceGetEncoderUtilization(gpu)[0],
            "DEC_UTIL": nvml.nvmlDeviceGetDecoderUtilization(gpu)[0],
            "GPU_UTIL": use.gpu, "MEM_COPY_UTIL": use.memory,
            "FB_FREE": memory.free, "FB_USED": memory.used,
            **{name: answer.value.ullVal for name, answer in zip(VALUES, answers)}}


def profiling_fields(earlier, later):
    query = nvml.c_nvmlGpmMetricsGet_t(version=nvml.NVML_GPM_METRICS_GET_VERSION,
                                       numMetrics=len(GPM), sample1=earlier, sample2=later)
    for metric, number in zip(query.metrics, GPM.values()):
        metric.metricId = number
    nvml.nvmlGpmMetricsGet(query)
    return {name: metric.value for name, metric in zip(GPM, query.metrics)}


def main(port, interval_s):
    nvml.nvmlInit()
    gpu = nvml.nvmlDeviceGetHandleByIndex(0)
    earlier, later = nvml.nvmlGpmSampleAlloc(), nvml.nvmlGpmSampleAlloc()
    start_http_server(port, "127.0.0.1")
    publish("DCGM_FI_DEV_", device_fields(gpu))
    nvml.nvmlGpmSampleGet(gpu, earlier)
    due = time.monotonic() + 1
    while True:
        time.sleep(max(0, due - time.monotonic()))
        publish("DCGM_FI_DEV_", device_fields(gpu))
        nvml.nvmlGpmSampleGet(gpu, later)
        publish("DCGM_FI_PROF_", profiling_fields(earlier, later))
        earlier, later, due = later, earlier, due + interval_s


main(int(sys.argv[1]), float(sys.argv[2]))
