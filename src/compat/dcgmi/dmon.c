/* dcgmi dmon. */
#include "codec/json_text.h"
#include "compat/dcgmi/dmon_table.h"
#include "compat/dcgmi/entities.h"
#include "compat/dcgmi/readings.h"
#include "compat/dcgmi/remote.h"
#include "outputs/status/status.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>

enum {
    MIN_DELAY_MS = 10,
    MAX_DELAY_MS = 86400000,
};

struct dmon {
    json_t *gpus, *ids;
    json_t *told; /* for explain_missing */
    int64_t delay_ms, rounds;
};

static bool is_profiling_id(const json_t *id)
{
    const struct field *field = field_by_id((unsigned)json_integer_value(id));

    return field != NULL && field_is_profiling(field);
}

/* Where DCGM's profiling module would not load, as against a pause or one absent metric. */
static bool cannot_be_profiled(const json_t *gpu, const json_t *field)
{
    const json_t *source =
        json_object_get(json_object_get(gpu, "sources"), member_text(field, "source"));

    return is_profiling_id(json_object_get(field, "id")) &&
           (source == NULL || json_object_get(source, "reason") != NULL) &&
           (member_is(field, "status", "unsupported") || member_is(field, "status", "no_library") ||
            member_is(field, "status", "no_permission"));
}

static bool is_hopeless(const json_t *status)
{
    const json_t *gpu, *field;
    size_t i, j, count = 0;

    json_array_foreach(json_object_get(status, "gpus"), i, gpu) {
        json_array_foreach(json_object_get(gpu, "fields"), j, field) {
            if (!cannot_be_profiled(gpu, field))
                return false;
            count++;
        }
    }
    return count > 0;
}

static int print_round(struct invocation *run, struct dmon *dmon, int64_t round)
{
    const json_t *gpu;
    json_t *status;
    size_t i;
    int outcome = readings_next(run, &status);

    json_array_foreach(json_object_get(status, "gpus"), i, gpu)
        explain_missing(gpu, dmon->told);
    if (outcome == OUTCOME_OK && is_hopeless(status))
        outcome =
            fail_with(OUTCOME_NOT_LOADED,
                      "Unable to set the watches. Profiling is not supported for these fields");
    if (outcome == OUTCOME_OK)
        dmon_print_round(status, dmon->gpus, dmon->ids, round);
    json_decref(status);
    return outcome == OUTCOME_OK && fflush(stdout) != 0 ? OUTCOME_GENERIC : outcome;
}

static bool is_signalled_before(const sigset_t *signals, int64_t deadline_ns)
{
    int got;

    do {
        int64_t left_ns = max_i64(deadline_ns - clock_now_ns(), 0);
        got = sigtimedwait(signals, NULL, &(struct timespec){left_ns / SECOND, left_ns % SECOND});
    } while (got < 0 && errno == EINTR);
    return got > 0;
}

static int print_rounds(struct invocation *run, struct dmon *dmon)
{
    int64_t delay_ns = dmon->delay_ms * MS, due_ns = clock_now_ns();
    sigset_t interrupt;

    sigemptyset(&interrupt);
    sigaddset(&interrupt, SIGINT);
    sigprocmask(SIG_BLOCK, &interrupt, NULL);
    for (int64_t round = 0;; round++) {
        /* A late round is not made up for by a short one. */
        due_ns = max_i64(due_ns + delay_ns, clock_now_ns() + delay_ns * 3 / 4);
        int outcome = print_round(run, dmon, round);
        if (outcome != OUTCOME_OK || round + 1 == dmon->rounds)
            return outcome;
        if (is_signalled_before(&interrupt, due_ns)) {
            puts("\n\ndmon was stopped due to receiving a signal");
            return OUTCOME_OK;
        }
    }
}

static int add_fieldgroup(struct invocation *run, json_t *ids)
{
    json_t *fieldgroup = NULL;
    int64_t id = 0;
    int outcome = option_number(run, "field-group-id", 0, INT32_MAX, &id);

    if (outcome == OUTCOME_OK)
        outcome = reach_engine(run, FALLBACK_NONE);
    if (outcome == OUTCOME_OK)
        outcome = fieldgroup_fetch(run, id, &fieldgroup);
    json_array_extend(ids, json_object_get(fieldgroup, "fields"));
    json_decref(fieldgroup);
    return outcome;
}

/* Reaches the engine too. */
static int choose_fields(struct invocation *run, json_t *ids)
{
    if (option_given(run, "field-group-id"))
        return add_fieldgroup(run, ids);
    int outcome = field_ids_parse(option_text(run, "field-id"), ids);
    return outcome == OUTCOME_OK ? reach_engine(run, FALLBACK_PRIVATE) : outcome;
}

static int start_watch(struct invocation *run, struct dmon *dmon)
{
    int64_t asked_ms = dmon->delay_ms;
    json_t *status;
    int outcome = ask_status(run, &status);

    dmon->delay_ms = max_i64(asked_ms, MIN_DELAY_MS);
    if (outcome == OUTCOME_OK)
        outcome = option_gpus(run, "entity-id", "group-id", status, dmon->gpus);
    if (outcome == OUTCOME_OK && json_array_size(dmon->gpus) == 0)
        outcome = fail_without_gpus(status, OUTCOME_GROUP_IS_EMPTY);
    if (outcome == OUTCOME_OK)
        outcome = readings_watch(run, dmon->gpus, dmon->ids, &dmon->delay_ms);
    if (outcome == OUTCOME_OK && dmon->delay_ms != asked_ms)
        remark("the delay is %" PRId64 " ms, the shortest that the engine allows you",
               dmon->delay_ms);
    json_decref(status);
    return outcome;
}

static int list_fields(const struct invocation *run)
{
    if (option_given(run, "entity-id") || option_given(run, "group-id") ||
        option_given(run, "delay") || option_given(run, "count"))
        return fail_usage("--list takes no other flag");
    dmon_print_fields();
    return OUTCOME_OK;
}

static int run_dmon(struct invocation *run)
{
    if (option_given(run, "list"))
        return list_fields(run);

    struct dmon dmon = {json_array(), json_array(), json_object(), .delay_ms = 1000};
    int outcome = option_number(run, "delay", 1, MAX_DELAY_MS, &dmon.delay_ms);
    if (outcome == OUTCOME_OK)
        outcome = option_number(run, "count", 0, INT32_MAX, &dmon.rounds);
    if (outcome == OUTCOME_OK)
        outcome = choose_fields(run, dmon.ids);
    if (outcome == OUTCOME_OK)
        outcome = start_watch(run, &dmon);
    if (outcome == OUTCOME_OK)
        outcome = print_rounds(run, &dmon);
    json_decref(dmon.gpus);
    json_decref(dmon.ids);
    json_decref(dmon.told);
    return outcome;
}

const struct verb dmon_verb = {
    "dmon",
    "Print fields as they are read",
    "dcgmi dmon -e 150,155,1002 -c 5",
    run_dmon,
    {{'e', "field-id", "ID,ID,...", true, "Watch these fields."},
     {'f', "field-group-id", "ID", true, "Watch a field group."},
     {'l', "list", NULL, true, "List the fields."},
     {'i', "entity-id", "LIST", false, "The GPUs (default: all)."},
     {'g', "group-id", "ID", false, "The GPUs of a group."},
     {'d', "delay", "MS", false, "The time between rounds (default: 1000)."},
     {'c', "count", "ROUNDS", false, "When to stop (default: 0, never)."}},
};
