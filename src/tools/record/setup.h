/* The steps of a recording that `record` and `profile` share. */
#pragma once

#include "rpc/client/client.h"
#include "tools/record/gpu.h"
#include "tools/record/recorder.h"

struct record_options {
    int64_t rate_hz, duration_ns, buffer_mib; /* the last two are 0 if not given */
    const char *gpus, *metrics, *output, *socket, *simulate;
    bool force, full_command;
    bool traces; /* it is a profile */
    char **command;
};

struct recording {
    const char *program; /* for messages */
    struct record_options options;
    struct recording_target target;
};

struct recorded_gpu {
    struct client lease; /* the engine leaves the counters alone while this is open */
    struct capture_header header;
    struct recorder recorder;
};

/* Rows for a command's table of flags. */
/* clang-format off */
#define CAPTURE_FLAGS(options, output_help) \
    {"output", "o", NULL, FLAG_TEXT, &(options)->output, "FILE", output_help, 0, 0}, \
    {"force", NULL, NULL, FLAG_BOOL, &(options)->force, NULL, \
     "Replace an existing file, once there are samples.", 0, 0}, \
    {"full-command", NULL, NULL, FLAG_BOOL, &(options)->full_command, NULL, \
     "Store the command's arguments too, in a file that only you can read.", 0, 0}
/* clang-format on */

/* One line on standard error, with any text made printable. */
void record_say(const struct recording *recording, const char *format, ...) PRINTF_LIKE(2, 3);
void record_say_lines(const struct recording *recording, char *text); /* it cuts `text` up */

/* False, after printing why, if the flags name a list that is none or a file that exists. */
bool record_check_options(const struct recording *recording);

/* Makes the capture, whose time starts now. */
enum status record_create(struct recording *recording, const char *path, struct reason *why);

/* For a zeroed GPU. Whatever happens, record_release must follow. */
enum status record_identify(struct recorded_gpu *gpu, unsigned index, struct reason *why);

/* Gets as far as recorder_open, once CUDA and CUPTI have been started. */
enum status record_take_counters(const struct recording *recording, struct recorded_gpu *gpu,
                                 struct reason *why);
bool record_borrow_counters(const struct recording *recording, struct recorded_gpu *gpu);
void record_release(struct recorded_gpu *gpu); /* safe to repeat */
