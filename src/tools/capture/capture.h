/* What a capture holds. docs/reference/capture.md describes the file. */
#pragma once

#include "base/reason.h"
#include "tools/capture/trace.h"

#define LONGEST_CAPTURE_NS (INT64_C(1) << 58) /* a little over nine years */

enum {
    CAPTURE_APPLICATION_ID = 0x57475543, /* "WGUC" */
    CAPTURE_VERSION = 2,
    CAPTURE_MAX_GPUS = 32,
    CAPTURE_MAX_METRICS = 48,
    CAPTURE_BLOCK_SAMPLES = 4096,
    /* A stored sample: the time since the last one ended, its length, then its values. */
    CAPTURE_WORD_BYTES = 4,
    CAPTURE_TIME_WORDS = 2,
};

#define UNIT_RATIO "ratio" /* of the peak, from 0 to 1 */
#define UNIT_BYTES_PER_S "bytes/s"
#define UNIT_HERTZ "Hz"

/* Where a GPU's samples come from. */
#define SAMPLES_PM "pm"
#define SAMPLES_GPM "gpm"   /* means over long windows */
#define SAMPLES_NONE "none" /* it has no metrics either */

struct capture_metric {
    char name[256];
    char unit[104]; /* one of the above, or any other for a catalog metric; may be empty */
    /*
     * What it stands for, or empty: clock, graphics, sm, occupancy, tensor, dram, dram_read,
     * dram_write, pcie_tx (out of the GPU), pcie_rx, nvlink_tx, nvlink_rx, fp64, fp32, fp16,
     * integer, sm_clock (the cycles that an SM counted), and so on. A capture has either dram or
     * its two parts, as a rule.
     */
    char role[32];
};

/* The run and one of its GPUs. After reading, every text is printable UTF-8, but a stranger's. */
struct capture_header {
    char gpu_name[96], gpu_uuid[96], chip[16], driver[32], host[72], recorder[32];
    char command[1024];       /* empty if there was none */
    char omitted[512];        /* what the preset wanted and the chip lacks; or empty */
    int64_t command_is_short; /* 1 if `command` names only the program and its script */
    int64_t gpu_index;        /* as in nvidia-smi; -1 in a capture that has no GPU */
    int64_t version;          /* of the file that was read */
    int64_t started_ns; /* since 1970; times in the capture count from here (version 1: about) */
    int64_t period_ns;  /* as asked for: each sample has its true length */
    int64_t simulated;  /* 1 if the data did not come from a real, untouched driver */
    int64_t traced;     /* 1 if kernels were to be traced */
    char source[8];     /* one of SAMPLES_... */
    /* For the chip's peaks. Each is 0 if it is not known, as in version 1. */
    int64_t sm_count, max_sm_hz, dram_bytes_per_s;
    int64_t compute_capability; /* 90 for 9.0 */
    size_t metric_count;
    struct capture_metric metrics[CAPTURE_MAX_METRICS];
};

struct capture_ending {
    bool clean;      /* false if the recorder was killed, failed, or is still running */
    char cause[256]; /* why it ended; empty if the recorder could not say */
    int exit_status; /* the command's, or -1 */
};

/* A sample or a gap. Entries are in time order and never overlap. */
struct capture_entry {
    int64_t start_ns, end_ns; /* from the start of the capture; end_ns > start_ns */
    const char *gap;          /* NULL for a sample; else overflow, image_full, silence, ... */
    const double *values;     /* of a sample: one for each metric, NaN where it is undefined */
};
