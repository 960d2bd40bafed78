/* XID_ERRORS and the counts of Xids, whose rows name who held the device at the time. */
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

/* Whether an Xid is shown only on the part that it names, and not on all that it concerns. */
static bool shows_own_xids(const struct page *page, const struct page_gpu *gpu)
{
    return page->form->has_mig_rows_by_level && gpu->has_instances_on_page;
}

static const struct holder_list *holders_at_last(const struct page *page,
                                                 const struct page_gpu *gpu, unsigned code)
{
    uint64_t number = xid_holders_total(gpu, code);

    return xid_runs_newest(xid_holders_runs(page->input, gpu),
                           (struct xid_run){code, number, number, NULL})
        .holders;
}

void render_latest_xid(struct page *page, const struct page_gpu *gpu, struct metric_family *family)
{
    const struct xid *xid = (shows_own_xids(page, gpu) ? xid_ledger_own_latest : xid_ledger_latest)(
        health_xids(gpu->gpu), gpu->instance_id);
    char value[24];

    if (xid == NULL)
        return;
    labels_add_number(page_scratch(page), "err_code", xid->code);
    labels_add(&page->scratch, "err_msg", xid_message(xid->code));
    struct label_lists lists =
        labels_under(page, gpu, holders_at_last(page, gpu, xid->code),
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

static uint64_t count_since(const struct page *page, const struct page_gpu *gpu, unsigned code,
                            int64_t since_ns)
{
    return (shows_own_xids(page, gpu) ? xid_ledger_own_count_since : xid_ledger_count_since)(
        health_xids(gpu->gpu), code, gpu->instance_id, since_ns);
}

/*
 * Adds up the Xids of a code: those in the window, which are its newest, or with no `hit` all.
 * `hit` gets their holders' rows of zero.
 */
static void count_code(struct page *page, const struct page_gpu *gpu, unsigned code,
                       struct text_map *sums, struct text_map *hit)
{
    int64_t since_ns = hit != NULL ? page->now_ns - page->input->options->xid_window_ns : INT64_MIN;
    uint64_t count = count_since(page, gpu, code, since_ns);
    uint64_t total = xid_holders_total(gpu, code);
    struct xid_run rest = {code, total - count + 1, total, NULL};
    struct further_labels more = {.with_copied = &page->scratch};

    while (rest.first <= rest.last) {
        struct xid_run run = xid_runs_newest(xid_holders_runs(page->input, gpu), rest);
        page_scratch(page);
        if (hit != NULL) {
            start_with_window(page);
            add_up(hit, labels_under(page, gpu, run.holders, more), 0);
        }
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

static void write_sums(struct metric_family *family, struct text_map *sums)
{
    char value[24];

    FOR_EACH_ENTRY(sum, *sums) {
        snprintf(value, sizeof(value), "%" PRIu64, *(const uint64_t *)sum->value);
        family_merged_row(family, sum->key, value);
    }
    text_map_free(sums);
}

void render_xid_totals(struct page *page, const struct page_gpu *gpu, struct metric_family *family)
{
    const struct xid_tally *tallies;
    size_t codes = xid_ledger_tallies(health_xids(gpu->gpu), &tallies);
    struct text_map sums = {0};

    for (size_t i = 0; i < codes; i++)
        count_code(page, gpu, tallies[i].code, &sums, NULL);
    write_sums(family, &sums);
}

void render_xid_counts(struct page *page, const struct page_gpu *gpu, struct metric_family *family)
{
    const struct xid_tally *tallies;
    size_t codes = xid_ledger_tallies(health_xids(gpu->gpu), &tallies);
    struct text_map sums = {0}, hit = {0}; /* of uint64_t, by a row's labels */

    for (size_t i = 0; i < codes; i++)
        count_code(page, gpu, tallies[i].code, &sums, &hit);
    if (gpu->holders.rows.count > 0) {
        add_zeros(page, gpu, &sums, &hit);
    } else if (sums.count == 0) {
        start_with_window(page);
        device_row(gpu, family, &page->scratch, "0");
    }
    write_sums(family, &sums);
    text_map_free(&hit);
}
