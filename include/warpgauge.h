/*
 * libwarpgauge: the hardware counters of NVIDIA chips, and live values from a warpgauge engine.
 *
 * Any function may be called from any thread; calls take turns. Every argument is checked. No
 * function prints, ends the process or raises a signal. Names are at most 255 bytes long.
 */
#ifndef WARPGAUGE_H
#define WARPGAUGE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* A catalog, range, engine or table. It is never 0 and never reused. A call that fails gives 0. */
typedef uint64_t warpgauge_handle;

/* Later versions may add results, all of them failures. */
typedef int warpgauge_result;
enum {
    WARPGAUGE_OK = 0,
    WARPGAUGE_BAD_ARGUMENT = 1, /* NULL, too long or out of range */
    WARPGAUGE_BAD_HANDLE = 2,   /* never opened, closed, or of another kind */
    WARPGAUGE_REFUSED =
        3, /* no such chip, metric, field or column; a chip too old; or a call out of turn */
    WARPGAUGE_UNAVAILABLE = 4, /* CUPTI or the engine is missing, or has failed */
    WARPGAUGE_NO_VALUE = 5,    /* the cell is empty, or the engine has no GPU */
    WARPGAUGE_NO_ROOM = 6      /* out of memory or of handles, or a buffer is too small */
};

/* The library's version, such as "0.2.0". */
const char *warpgauge_version(void);

/* Why this thread's last call failed, or "" if it did not. It lasts until the next call. */
const char *warpgauge_error(void);

/* Closes a handle of any kind. A table outlives the handle that it came from. */
warpgauge_result warpgauge_close(warpgauge_handle handle);

/* Every answer is a table with named columns. Later versions may add columns. */

warpgauge_result warpgauge_rows(warpgauge_handle table, size_t *rows);

/* Copies a cell of text. On failure `text` is empty. Any text fits in WARPGAUGE_TEXT_SIZE. */
#define WARPGAUGE_TEXT_SIZE 1024
warpgauge_result warpgauge_text(warpgauge_handle table, size_t row, const char *column, char *text,
                                size_t size);

/* Gives a cell's number. On failure *number is NaN. */
warpgauge_result warpgauge_number(warpgauge_handle table, size_t row, const char *column,
                                  double *number);

/* The catalog needs CUPTI, but no GPU. */

/* A row for each chip that CUPTI names. Text: name. */
warpgauge_result warpgauge_chips(warpgauge_handle *table);

/* The metrics that can be sampled on a chip ("tu106") or a product ("RTX 2070"). */
warpgauge_result warpgauge_open_catalog(const char *chip, warpgauge_handle *catalog);

/* The same for the metrics of range profiling. */
warpgauge_result warpgauge_open_range_catalog(const char *chip, warpgauge_handle *catalog);

/* A row for each base metric, in order of name. Text: name, type. */
warpgauge_result warpgauge_metrics(warpgauge_handle catalog, warpgauge_handle *table);

/*
 * A row for each sub-metric of a metric; the first is the one named, or else the default one.
 * Text: name, type, unit, hardware_unit, description.
 */
warpgauge_result warpgauge_describe(warpgauge_handle catalog, const char *metric,
                                    warpgauge_handle *table);

/*
 * Splits 1 to 64 metrics into sets that each take one pass. A row for each, in the order given.
 * Text: name. Numbers: passes_alone, passes_together, set (from 0; empty if passes_alone > 1).
 */
warpgauge_result warpgauge_plan(warpgauge_handle catalog, const char *const *metrics, size_t count,
                                warpgauge_handle *table);

/* A range counts this process's own GPU work exactly. It needs CUPTI, and the right to the
 * counters. */

/*
 * For 1 to 64 metrics of range profiling, in this thread's CUDA context. It has the GPU's counters
 * until it is complete or closed.
 */
warpgauge_result warpgauge_open_range(const char *const *metrics, size_t count,
                                      warpgauge_handle *range);

/* Launch the same work between these two, again and again, until *is_complete is 1. */
warpgauge_result warpgauge_begin_round(warpgauge_handle range);
warpgauge_result warpgauge_end_round(warpgauge_handle range, int *is_complete);

/* Of a complete range: a row for each metric, in the order given. Text: name. Numbers: value,
 * passes. */
warpgauge_result warpgauge_counts(warpgauge_handle range, warpgauge_handle *table);

/* Live values need a running `warpgauge serve`, but not CUPTI. */

/* With a NULL path it looks where the warpgauge commands do. */
warpgauge_result warpgauge_connect(const char *socket_path, warpgauge_handle *engine);

/* Asks for 1 to 768 fields, by name or id, in place of the last watch or the engine's own. */
warpgauge_result warpgauge_watch(warpgauge_handle engine, const char *const *fields, size_t count,
                                 uint32_t interval_ms);

/*
 * The same for 1 to 512 GPUs, MIG instances and links, such as "gpu:0", "instance:1",
 * "compute_instance:1", "gpu_link:0:2" or "instance:*". One that is not there has no rows until it
 * is. The GPU and the GPU instance that an entity is part of have rows too.
 */
warpgauge_result warpgauge_watch_entities(warpgauge_handle engine, const char *const *entities,
                                          size_t entity_count, const char *const *fields,
                                          size_t count, uint32_t interval_ms);

/*
 * The latest readings: a row for each GPU and field, or after warpgauge_watch_entities for each
 * entity and each field that it has a value of its own for. Unless status is "ok", value is empty.
 * Text: uuid (the GPU's), entity, entity_uuid, field, status, source, reason, remedy.
 * Numbers: gpu, id, age_seconds, simulated.
 * The column value is a number for most fields, and text for the others.
 */
warpgauge_result warpgauge_read(warpgauge_handle engine, warpgauge_handle *table);

#ifdef __cplusplus
}
#endif

#endif
