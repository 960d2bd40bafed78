/* The series that have labels of their own: XID_ERRORS and DCGM_EXP_*. */
#include "base/clock.h"
#include "outputs/prometheus/page.h"

#include <inttypes.h>

static const char *const by_bit[CLOCK_EVENT_KINDS] = {
    "gpu_idle",   "clocks_setting", "power_cap",      "hw_slowdown",   "sync_boost",
    "sw_thermal", "hw_thermal",     "hw_power_brake", "display_clocks"};

static void empty_window(struct page *page, const struct page_gpu *gpu, int64_t window_ns,
                         struct metric_family *family)
{
    labels_add_number(page_scratch(page), "window_size_in_ms", window_ns / MS);
    device_row(gpu, family, &page->scratch, "0");
}

static void clock_event_counts(struct page *page, const struct page_gpu *gpu,
                               struct metric_family *family)
{
    int64_t window_ns = page->input->options->clock_events_window_ns;
    const struct view_entry *entry = view_find(gpu->view, FIELD_CLOCK_EVENTS);
    struct interval_cursor cursor = entry_since(entry, page->now_ns - window_ns);
    struct stored_sample sample;
    size_t counts[ARRAY_LEN(by_bit)] = {0};
    bool any = false;

    while (entry_next(entry, &cursor, &sample)) {
        for (size_t bit = 0; bit < ARRAY_LEN(by_bit); bit++)
            counts[bit] += (uint64_t)sample.integer >> bit & 1;
    }
    for (size_t bit = 0; bit < ARRAY_LEN(by_bit); bit++) {
        if (counts[bit] == 0)
            continue;
        labels_add(page_scratch(page), "clock_event", by_bit[bit]);
        labels_add_number(&page->scratch, "window_size_in_ms", window_ns / MS);
        device_row(gpu, family, &page->scratch, "%zu", counts[bit]);
        any = true;
    }
    if (!any)
        empty_window(page, gpu, window_ns, family);
}

static void clock_event_totals(struct page *page, const struct page_gpu *gpu,
                               struct metric_family *family)
{
    for (unsigned bit = 0; bit < ARRAY_LEN(by_bit); bit++) {
        uint64_t count = clock_starts_of(&page->input->clock_starts, gpu->gpu, bit);
        if (count == 0)
            continue;
        labels_add(page_scratch(page), "clock_event", by_bit[bit]);
        device_row(gpu, family, &page->scratch, "%" PRIu64, count);
    }
}

static void peer_status(struct page *page, const struct page_gpu *gpu, const char *statuses,
                        struct metric_family *family)
{
    static const char *const names[] = {"OK",
                                        "ChipsetNotSupported",
                                        "GPUNotSupported",
                                        "TopologyNotSupported",
                                        "DisabledByRegKey",
                                        "NotSupported"};

    for (size_t peer = 0; statuses[peer] != '\0'; peer++) {
        unsigned status = (unsigned)(statuses[peer] - '0');
        if (status > 9)
            continue;
        labels_add(page_scratch(page), "link_status",
                   status < ARRAY_LEN(names) ? names[status] : "Unknown");
        labels_add_number(&page->scratch, "peer_gpu", (int64_t)peer);
        device_row(gpu, family, &page->scratch, "%u", status);
    }
}

void render_event_rows(struct page *page, struct page_gpu *gpu, size_t row,
                       struct metric_family *family)
{
    const struct view_entry *entry = view_at(gpu->view, row);

    switch (entry_field(entry)->id) {
    case FIELD_XID:
        render_latest_xid(page, gpu, family);
        break;
    case FIELD_EXP_XID_COUNT:
        render_xid_counts(page, gpu, family);
        break;
    case FIELD_EXP_CLOCK_EVENTS:
        clock_event_counts(page, gpu, family);
        break;
    case FIELD_EXP_XID_TOTAL:
        render_xid_totals(page, gpu, family);
        break;
    case FIELD_EXP_CLOCK_EVENTS_TOTAL:
        clock_event_totals(page, gpu, family);
        break;
    case FIELD_EXP_HEALTH:
        render_gpu_health(page, gpu, family);
        break;
    default:
        peer_status(page, gpu, entry_reading(entry)->value.text, family);
        break;
    }
}
