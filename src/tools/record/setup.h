/* Everything that `record` does before it samples: finding the GPU, its counters and the sizes. */
#pragma once

#include "rpc/client/client.h"
#include "tools/record/gpu.h"
#include "tools/record/recorder.h"

struct record_options {
    int64_t gpu;                              /* or NO_GPU_GIVEN */
    int64_t rate_hz, duration_ns, buffer_mib; /* the last two are 0 if not given */
    const char *metrics, *output, *socket, *simulate;
    bool force, full_command;
    char **command;
};

struct recording {
    const char *program; /* for messages */
    struct record_options options;
    struct client lease; /* the engine leaves the counters alone while this is open */
    struct capture_header header;
    struct recorder recorder;
};

/* One line on standard error, with any text made printable. */
void record_say(const struct recording *recording, const char *format, ...) PRINTF_LIKE(2, 3);

/* Gets as far as recorder_open. A failure is printed. Whatever happens, release must follow. */
bool record_set_up(struct recording *recording);
void record_release(struct recording *recording); /* safe to repeat */
