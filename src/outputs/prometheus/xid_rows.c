/* XID_ERRORS and DCGM_EXP_XID_ERRORS_COUNT, whose rows name who held the device at the time. */
#include "base/clock.h"
#include "outputs/prometheus/page.h"

#include <inttypes.h>

/* The labels of a row with `more`, once for each of the holders that were described. */
static struct label_lists labels_under(const struct page *page, const struct page_gpu *gpu,
                                       const struct holder_list *described,
                                       struct further_labels more)
{
    struct device_pods pods = {0};
    struct holders holders = holders_recall(described, page->input->options, &pods);
    struct label_lists lists = device_row_labels(gpu, &holders, more);

    holders_free(&holders);
    device_pods_clear(&pods);
    return lists;
}

void render_latest_xid(struct page *page, const struct page_gpu *gpu, struct metric_family *family)
{
    const struct xid *xid = xid_ledger_latest(health_xids(gpu->gpu), gpu->instance_id);
    char value[24];

    if (xid == NULL)
        return;
    labels_add_number(page_scratch(page), "err_code", xid->code);
    labels_add(&page->scratch, "err_msg", xid_message(xid->code));
    struct label_lists lists =
        labels_under(page, gpu, xid_holders_of_latest(page->input, gpu),
                     (struct further_labels){.with_identity = &page->scratch});
    snprintf(value, sizeof(value), "%u", xid->code);
    for (size_t i = 0; i < lists.count; i++)
        family_merged_row(family, lists.items[i].data, value);
    label_lists_free(&lists);
}

/* Takes the lists. A holder may be in several runs, and has one row for them all. */
static void add_up(struct text_map *sums, struct label_lists lists, uint64_t count)
{
    for (size_t i = 0; i < lists.count; i++)
        *(uint64_t *)text_map_put(sums, lists.items[i].data, sizeof(uint64_t)) += count;
    label_lists_free(&lists);
}

static void start_with_window(struct page *page)
{
    labels_add_number(page_scratch(page), "window_size_in_ms",
                      page->input->options->xid_window_ns / MS);
}

/* The Xids in the window are the newest of their code. `hit` gets their holders' rows of zero. */
static void count_code(struct page *page, const struct page_gpu *gpu, unsigned code,
                       struct text_map *sums, struct text_map *hit)
{
    uint64_t count = xid_ledger_count_since(health_xids(gpu->gpu), code, gpu->instance_id,
                                            page->now_ns - page->input->options->xid_window_ns);
    uint64_t total = xid_holders_total(gpu, code);
    struct xid_run rest = {code, total - count + 1, total, NULL};
    struct further_labels more = {.with_copied = &page->scratch};

    while (rest.first <= rest.last) {
        struct xid_run run = xid_runs_newest(xid_holders_runs(page->input, gpu), rest);
        start_with_window(page);
        add_up(hit, labels_under(page, gpu, run.holders, more), 0);
        labels_add_number(&page->scratch, "xid", code);
        add_up(sums, labels_under(page, gpu, run.holders, more), run.last - run.first + 1);
        rest.last = run.first - 1;
    }
}

/* Each present holder that has had no Xid in the window reads 0. */
static void add_zeros(struct page *page, const struct page_gpu *gpu, struct text_map *sums,
                      const struct text_map *hit)
{
    start_with_window(page);
    struct label_lists lists = device_row_labels(
        gpu, &gpu->holders, (struct further_labels){.with_copied = &page->scratch});
    for (size_t i = 0; i < lists.count; i++) {
        if (text_map_get(hit, lists.items[i].data) == NULL)
            text_map_put(sums, lists.items[i].data, sizeof(uint64_t));
    }
    label_lists_free(&lists);
}

void render_xid_counts(struct page *page, const struct page_gpu *gpu, struct metric_family *family)
{
    const struct xid_tally *tallies;
    size_t codes = xid_ledger_tallies(health_xids(gpu->gpu), &tallies);
    struct text_map sums = {0}, hit = {0}; /* of uint64_t, by a row's labels */
    char value[24];

    for (size_t i = 0; i < codes; i++)
        count_code(page, gpu, tallies[i].code, &sums, &hit);
    if (gpu->holders.rows.count > 0) {
        add_zeros(page, gpu, &sums, &hit);
    } else if (sums.count == 0) {
        start_with_window(page);
        device_row(gpu, family, &page->scratch, "0");
    }
    FOR_EACH_ENTRY(sum, sums) {
        snprintf(value, sizeof(value), "%" PRIu64, *(const uint64_t *)sum->value);
        family_merged_row(family, sum->key, value);
    }
    text_map_free(&sums);
    text_map_free(&hit);
}
