/* The public functions that count the calling program's own GPU work. */
#include "lib/catalog_calls.h"
#include "lib/table.h"
#include "sources/nvidia/abi/cuda.h"
#include "sources/nvidia/catalog/complete.h"
#include "sources/nvidia/sampler/range_session.h"

#include <math.h>

static const char *const count_columns[] = {"name", "value", "passes", NULL};

enum range_state {
    BETWEEN_ROUNDS,
    IN_ROUND,
    ALL_COUNTED,
    HAS_FAILED
};

struct counted_range {
    struct metric_list metrics;
    size_t asked;                  /* names, with repeats */
    struct range_session *session; /* NULL once the counters have been given back */
    enum range_state state;
    size_t passes;
    double values[SPLIT_MAX_METRICS];
};

static void release(void *object)
{
    struct counted_range *range = object;

    range_close(range->session);
    free(range);
}

static const struct handle_kind range_kind = {"a range", release};

static enum status find_context(struct cuda_context **context, struct reason *why)
{
    int version = 0;

    if (cuda_load(&version, why) != STATUS_OK)
        return why->status;
    if (CUDA(cuCtxGetCurrent, (context)) != CUDA_OK || *context == NULL)
        return reason_set(why, STATUS_ERROR, "this thread has no CUDA context");
    if (cupti_path()[0] == '\0' && cupti_load(version, why) != STATUS_OK)
        return why->status;
    return range_start(why);
}

static warpgauge_result open_range(const struct library_call *call)
{
    struct suggestions similar = {0};
    struct cuda_context *context = NULL;
    struct catalog *catalog;
    struct reason why;
    struct chip chip;

    if (guard_names(call->names, call->count, SPLIT_MAX_METRICS, "metric") != WARPGAUGE_OK)
        return WARPGAUGE_BAD_ARGUMENT;
    if (find_context(&context, &why) != STATUS_OK ||
        range_chip(context, &chip, &why) != STATUS_OK ||
        catalog_open(&chip, &catalog, &why) != STATUS_OK)
        return catalog_explain(&why, NULL);

    struct counted_range *range = xcalloc(1, sizeof(*range));
    struct metric_list *list = &range->metrics;
    if (catalog_complete_list(catalog, call->names, call->count, list, &similar, &why) ==
        STATUS_OK) {
        similar.count = 0;
        range->session = range_open(context, list->names, list->count, RANGE_REPEATED, &why);
    }
    catalog_free(catalog);
    if (range->session == NULL) {
        free(range);
        return catalog_explain(&why, &similar);
    }
    range->asked = call->count;
    range->passes = range_passes(range->session);
    return handle_issue(&range_kind, range, call);
}

static warpgauge_result refuse_order(const struct counted_range *range)
{
    static const char *const states[] = {[BETWEEN_ROUNDS] = "needs a round to begin",
                                         [IN_ROUND] = "is in a round",
                                         [ALL_COUNTED] = "is complete",
                                         [HAS_FAILED] = "has failed"};

    return guard_fail(WARPGAUGE_REFUSED, "the range %s", states[range->state]);
}

static void give_back(struct counted_range *range, enum range_state state)
{
    range_close(range->session);
    range->session = NULL;
    range->state = state;
}

static warpgauge_result begin_round(const struct library_call *call)
{
    struct counted_range *range = handle_object(&range_kind, call);
    struct reason why;

    if (range == NULL)
        return WARPGAUGE_BAD_HANDLE;
    if (range->state != BETWEEN_ROUNDS)
        return refuse_order(range);
    range->state = IN_ROUND;
    if (range_begin_round(range->session, &why) == STATUS_OK)
        return WARPGAUGE_OK;
    give_back(range, HAS_FAILED);
    return catalog_explain(&why, NULL);
}

static warpgauge_result end_round(const struct library_call *call)
{
    struct counted_range *range = handle_object(&range_kind, call);
    bool is_complete = false;
    struct reason why;

    if (call->out == NULL)
        return guard_fail(WARPGAUGE_BAD_ARGUMENT, "is_complete is NULL");
    *(int *)call->out = 0;
    if (range == NULL)
        return WARPGAUGE_BAD_HANDLE;
    if (range->state != IN_ROUND)
        return refuse_order(range);
    if (range_end_round(range->session, &is_complete, &why) != STATUS_OK ||
        (is_complete && range_read(range->session, range->values, &why) != STATUS_OK)) {
        give_back(range, HAS_FAILED);
        return catalog_explain(&why, NULL);
    }
    range->state = BETWEEN_ROUNDS;
    if (is_complete)
        give_back(range, ALL_COUNTED);
    *(int *)call->out = is_complete;
    return WARPGAUGE_OK;
}

static warpgauge_result list_counts(const struct library_call *call)
{
    const struct counted_range *range = handle_object(&range_kind, call);

    if (range == NULL)
        return WARPGAUGE_BAD_HANDLE;
    if (range->state != ALL_COUNTED)
        return refuse_order(range);

    struct table *table = table_new(count_columns);
    for (size_t i = 0; i < range->asked; i++) {
        size_t at = range->metrics.place[i];
        double value = range->values[at];
        table_add(table,
                  (struct scalar[]){scalar_text(range->metrics.names[at]),
                                    isfinite(value) ? scalar_real(value) : (struct scalar){0},
                                    scalar_integer((int64_t)range->passes)});
    }
    return table_issue(table, call);
}

warpgauge_result warpgauge_open_range(const char *const *metrics, size_t count,
                                      warpgauge_handle *range)
{
    return guard_open(open_range,
                      &(struct library_call){.names = metrics, .count = count, .out = range});
}

warpgauge_result warpgauge_begin_round(warpgauge_handle range)
{
    return guard_run(begin_round, &(struct library_call){.handle = range});
}

warpgauge_result warpgauge_end_round(warpgauge_handle range, int *is_complete)
{
    return guard_run(end_round, &(struct library_call){.handle = range, .out = is_complete});
}

warpgauge_result warpgauge_counts(warpgauge_handle range, warpgauge_handle *table)
{
    return guard_open(list_counts, &(struct library_call){.handle = range, .out = table});
}
