/* The saved text that says who held a device at its Xids. */
#include "services/workloads/xid_runs.h"
#include "outputs/prometheus/holders.h"
#include "surroundings.h"

#include <string.h>

enum {
    LIMIT = 4096
};

static void walk(const struct xid_runs *runs, unsigned code)
{
    const struct serve_options options = {.hostname_label = "Hostname"};
    struct xid_run rest = {code, 1, INT64_MAX, NULL};

    for (unsigned steps = 0; rest.first <= rest.last; steps++) {
        struct xid_run run = xid_runs_newest(runs, rest);
        struct device_pods pods = {0};
        struct holders holders = holders_recall(run.holders, &options, &pods);
        REQUIRE(steps <= 2 * MAX_XID_RUNS && run.last == rest.last && run.first <= run.last);
        REQUIRE(holders.job_count * pods.row_count <= MAX_ROWS_PER_DEVICE);
        holders_free(&holders);
        device_pods_clear(&pods);
        rest.last = run.first - 1;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct xid_runs runs = {0}, again = {0};
    char *text = text_of(data, size);

    xid_runs_load(&runs, RUNS_OWN, text);
    REQUIRE(runs.count <= MAX_XID_RUNS);
    for (size_t i = 0; i < runs.count; i++)
        walk(&runs, runs.items[i].code);
    char *saved = xid_runs_save(&runs, RUNS_OWN, text, LIMIT);
    xid_runs_load(&again, RUNS_OWN, saved);
    REQUIRE(strlen(saved) <= LIMIT && again.count <= runs.count);
    REQUIRE(again.count == 0 || holder_list_equal(again.items[again.count - 1].holders,
                                                  runs.items[runs.count - 1].holders));
    xid_runs_clear(&runs);
    xid_runs_clear(&again);
    free(saved);
    free(text);
    return 0;
}
