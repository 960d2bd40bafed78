/* The state of one run: the real code, the model around it, and what is known to be true. */
#pragma once

#include "engine/supervision/supervisor.h"
#include "model_worker.h"
#include "store/internal.h"

#include <stdarg.h>
#include <stdio.h>

#define DRIVER_TIMEOUT_NS (3 * SECOND)

/* False values that nothing the monitor is told could reveal. */
enum blind_spot {
    BLIND_NOWHERE,
    /* The counters came back, by themselves or with the next set, before the window was judged. */
    BLIND_THAWED,
    /* Even a fresh session was flat, while utilisation read idle. */
    BLIND_FRESH_AND_IDLE,
    /* The engines' counters never moved in a fresh session, just as under tiny copies. */
    BLIND_ENGINES_FRESH,
    /* They stood still while utilisation was unknown or under 10%; 50% if the window had work. */
    BLIND_ENGINES_QUIET,
    /* They stood still during copies, or before any work that followed tiny copies. */
    BLIND_ENGINES_COPYING,
    BLIND_SPOTS
};

/* Measured time, with the true sum over it. */
struct stretch {
    double sum, seconds;
    int64_t from_ns, to_ns;
    enum blind_spot blind;
};

enum {
    MAX_UNJUDGED = 128,
    MOST_PROCESSES = 8,
};

struct field_truth {
    struct stretch unjudged[MAX_UNJUDGED];
    bool frozen[MAX_UNJUDGED];
    size_t unjudged_count;
    struct stretch latest;
    struct totals totals; /* the cell's, when last seen */
};

struct entry_truth {
    struct stretch interval; /* believed since the entry's interval began */
    struct stretch next;     /* believed together with its last window, but measured after it */
    double start_seconds;
    int64_t at_ns, measured_ns;
};

struct statistics {
    uint64_t readings, excused[BLIND_SPOTS], timed_stalls, actions, blamed;
    int64_t slowest_stall_ns, slowest_cure_ns;
};

struct model_process {
    struct worker *worker; /* NULL if there is no such process */
    struct call_trace *traces;
    int64_t speaks_ns; /* to say that it has started, or to answer a ping */
    int64_t exit_ns;
    int64_t returned_ns; /* its latest call */
    int wait_status;
    bool is_hung, is_locked; /* one of its threads; and that holds a lock which every call needs */
};

struct run {
    struct schedule schedule;
    struct monitor monitor;
    struct supervisor supervisor;
    struct supervised gpu;
    struct view *views[MAX_WATCHERS];
    struct model_lane lanes[SOURCE_COUNT];
    struct model_process processes[MOST_PROCESSES];
    int64_t now_ns;
    int64_t outside_ns, supervisor_ns; /* when the schedule and the supervisor next act */
    bool has_changed;                  /* the supervisor has touched a lane */
    unsigned deaths;                   /* calls that have hung or crashed */
    bool was_blamed;

    struct field_truth fields[ENGINE_CHANNELS];
    struct entry_truth entries[MAX_WATCHERS][ENGINE_CHANNELS];
    int64_t worked_ns;  /* when a window last showed the engines working */
    int64_t replied_ns; /* when the profiling source last answered */
    int64_t flat_idle_session_ns, busy_session_ns; /* the last sessions that began so */
    int64_t detected_ns, healed_ns, well_since_ns, withheld_since_ns;
    int64_t second_ns;
    unsigned actions_this_second, notes;
    struct statistics *statistics;
    bool trace;
    char violation[200]; /* the first; empty if there is none */
};

PRINTF_LIKE(2, 3)
static inline void violate(struct run *run, const char *format, ...)
{
    va_list arguments;

    if (run->violation[0] != '\0')
        return;
    va_start(arguments, format);
    vsnprintf(run->violation, sizeof(run->violation), format, arguments);
    va_end(arguments);
}

#define TRACE(run, format, ...)                                                   \
    do {                                                                          \
        if ((run)->trace)                                                         \
            printf("%8.3f " format "\n", to_seconds((run)->now_ns), __VA_ARGS__); \
    } while (0)
