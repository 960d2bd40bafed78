/* What a capture holds of the program: its kernels, copies, ranges and processes. */
#pragma once

#include "base/util.h"

enum {
    CAPTURE_MAX_NAMES = 1 << 18,
    CAPTURE_NAME_BYTES = 16384,       /* one name, with its NUL */
    CAPTURE_ALL_NAME_BYTES = 1 << 26, /* all of them */
    CAPTURE_MAX_PROCESSES = 4096,
    CAPTURE_MAX_NOTES = 256,
    CAPTURE_MAX_EXACT = 100000,
    CAPTURE_NO_GPU = -1,
};

enum event_kind {
    EVENT_KERNEL,
    EVENT_COPY,   /* its name gives the direction: one of COPY_... */
    EVENT_MEMSET, /* named "memset" */
    EVENT_RANGE,  /* of NVTX: the time that a thread of the host spent in it */
    EVENT_KIND_COUNT
};

#define COPY_TO_GPU "copy host to GPU"
#define COPY_TO_HOST "copy GPU to host"
#define COPY_WITHIN_GPU "copy within GPU"
#define COPY_TO_PEER "copy GPU to GPU"
#define COPY_OTHER "copy"
#define COPY_PAGEABLE " (pageable)" /* follows the first two if the host's memory is not pinned */

struct capture_event {
    int64_t start_ns, end_ns; /* on the samples' clock; end_ns >= start_ns >= 0 */
    uint64_t amount;          /* a kernel's blocks, or bytes */
    enum event_kind kind;
    int gpu;          /* its position in the capture; CAPTURE_NO_GPU for a range */
    uint32_t process; /* its position among the processes */
    uint32_t name;
    uint32_t range;  /* the name of the innermost range that it was launched in, or 0 */
    uint32_t stream; /* or a range's thread */
    uint32_t graph;  /* the CUDA graph that it is a node of, or 0 */
};

/* Name 0 is empty. A range has one name for each chain of ranges that it was opened in. */
struct capture_name {
    const char *text; /* as the driver gives it: a kernel's is mangled */
    uint32_t parent;  /* the enclosing range's name, which is a smaller number; or 0 */
};

struct capture_process {
    int64_t pid;
    int64_t rank; /* in a distributed job, or -1 */
    char name[64];
    int gpu; /* CAPTURE_NO_GPU if it was traced. Otherwise the driver lists it on this GPU. */
    int64_t seen_ns; /* when it was first seen */
};

/* The names are in the file. A reader must show a note whose topic it does not know. */
#define NOTE_COUNTERS "counters" /* there are no samples, or only GPM's */
#define NOTE_KERNELS "kernels"   /* from at_ns on, kernels may be missing */
#define NOTE_TRACING "tracing"   /* a warning; nothing is known to be missing */
#define NOTE_CLOCK "clock"       /* samples and kernels may be out of step */
#define NOTE_EXACT "exact"

/* What is missing, and why. */
struct capture_note {
    char topic[16];
    int gpu; /* or CAPTURE_NO_GPU for all */
    int64_t at_ns;
    char text[512];
};

/* One metric of one launch or range, from range profiling. Those of a launch follow each other. */
struct capture_exact {
    enum event_kind kind; /* a kernel or a range */
    int gpu;
    uint32_t process;
    uint32_t name, metric, unit; /* names */
    int64_t call;                /* counts the measured launches or ranges from 0 */
    int64_t passes;
    double value; /* NaN if it is undefined */
};

/* Every number that refers to a name or a process, here or in an event, has been checked. */
struct capture_trace {
    struct capture_name *names;
    struct capture_process *processes;
    struct capture_note *notes;
    struct capture_exact *exact;
    size_t name_count, process_count, note_count, exact_count;
};
