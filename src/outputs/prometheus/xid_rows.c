/* XID_ERRORS and DCGM_EXP_XID_ERRORS_COUNT, whose rows name who held the device at the time. */
#include "base/clock.h"
#include "outputs/prometheus/page.h"

/* The labels of a row with `more`, once for each of the holders that were described. */
static struct label_lists labels_under(const struct page *page, const struct page_gpu *gpu,
                                       const json_t *described, const struct buffer *more)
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

    if (xid == NULL)
        return;
    labels_add_number(page_scratch(page), "err_code", xid->code);
    labels_add(&page->scratch, "err_msg", xid_message(xid->code));
    struct label_lists lists =
        labels_under(page, gpu, xid_holders_of_latest(page->input, gpu), &page->scratch);
    for (size_t i = 0; i < lists.count; i++)
        family_row(family, &lists.items[i], NULL, "%u", xid->code);
    label_lists_free(&lists);
}

/* Takes the lists. A holder may be in several runs, and has one row for them all. */
static void add_up(json_t *sums, struct label_lists lists, uint64_t count)
{
    for (size_t i = 0; i < lists.count; i++) {
        json_int_t before = json_integer_value(json_object_get(sums, lists.items[i].data));
        json_object_set_new_nocheck(sums, lists.items[i].data,
                                    json_integer(before + (json_int_t)count));
    }
    label_lists_free(&lists);
}

static void start_with_window(struct page *page)
{
    labels_add_number(page_scratch(page), "window_size_in_ms",
                      page->input->options->xid_window_ns / MS);
}

/* The Xids in the window are the newest of their code. `hit` gets their holders' rows of zero. */
static void count_code(struct page *page, const struct page_gpu *gpu, unsigned code, json_t *sums,
                       json_t *hit)
{
    uint64_t count = xid_ledger_count_since(health_xids(gpu->gpu), code, gpu->instance_id,
                                            page->now_ns - page->input->options->xid_window_ns);
    uint64_t total = xid_holders_total(gpu, code);
    struct xid_run rest = {code, total - count + 1, total, NULL};

    while (rest.first <= rest.last) {
        struct xid_run run = xid_runs_newest(xid_holders_runs(page->input, gpu), rest);
        start_with_window(page);
        add_up(hit, labels_under(page, gpu, run.holders, &page->scratch), 0);
        labels_add_number(&page->scratch, "xid", code);
        add_up(sums, labels_under(page, gpu, run.holders, &page->scratch),
               run.last - run.first + 1);
        rest.last = run.first - 1;
    }
}

/* Each present holder that has had no Xid in the window reads 0. */
static void add_zeros(struct page *page, const struct page_gpu *gpu, json_t *sums,
                      const json_t *hit)
{
    start_with_window(page);
    struct label_lists lists = device_row_labels(gpu, &gpu->holders, &page->scratch);
    for (size_t i = 0; i < lists.count; i++) {
        if (json_object_get(hit, lists.items[i].data) == NULL)
            json_object_set_new_nocheck(sums, lists.items[i].data, json_integer(0));
    }
    label_lists_free(&lists);
}

void render_xid_counts(struct page *page, const struct page_gpu *gpu, struct metric_family *family)
{
    const struct xid_tally *tallies;
    size_t codes = xid_ledger_tallies(health_xids(gpu->gpu), &tallies);
    json_t *sums = json_object(), *hit = json_object(), *sum;
    const char *labels;

    for (size_t i = 0; i < codes; i++)
        count_code(page, gpu, tallies[i].code, sums, hit);
    if (gpu->holders.rows.count > 0) {
        add_zeros(page, gpu, sums, hit);
    } else if (json_object_size(sums) == 0) {
        start_with_window(page);
        device_row(gpu, family, &page->scratch, "0");
    }
    json_object_foreach(sums, labels, sum) {
        buffer_add(page_scratch(page), labels);
        family_row(family, &page->scratch, NULL, "%" JSON_INTEGER_FORMAT, json_integer_value(sum));
    }
    json_decref(sums);
    json_decref(hit);
}
