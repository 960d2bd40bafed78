#include "outputs/prometheus/xid_holders.h"

#include "outputs/prometheus/page.h"

#include <stdlib.h>

struct device {
    int instance_id;
    const struct xid_ledger *ledger; /* only compared: another one has totals of its own */
    struct xid_tally *seen;
    size_t seen_count;
    struct xid_runs runs;
    bool on_page;
    struct device *next;
};

struct xid_holders {
    struct device *devices[MAX_GPUS];
};

struct xid_holders *xid_holders_new(void)
{
    return xcalloc(1, sizeof(struct xid_holders));
}

/* Forgets the devices that have left the page since the last call. */
static void sweep(struct xid_holders *all)
{
    for (size_t gpu = 0; gpu < MAX_GPUS; gpu++) {
        for (struct device **link = &all->devices[gpu], *device; (device = *link) != NULL;) {
            if (device->on_page) {
                device->on_page = false;
                link = &device->next;
                continue;
            }
            *link = device->next;
            xid_runs_clear(&device->runs);
            free(device->seen);
            free(device);
        }
    }
}

void xid_holders_free(struct xid_holders *all)
{
    if (all != NULL)
        sweep(all);
    free(all);
}

static struct device *find(const struct xid_holders *all, const struct page_gpu *gpu)
{
    struct device *device = all != NULL ? all->devices[gpu->gpu->id] : NULL;

    while (device != NULL && device->instance_id != gpu->instance_id)
        device = device->next;
    return device;
}

static uint64_t *seen_total(struct device *device, unsigned code)
{
    for (size_t i = 0; i < device->seen_count; i++) {
        if (device->seen[i].code == code)
            return &device->seen[i].total;
    }
    device->seen = xrealloc(device->seen, device->seen_count + 1, sizeof(*device->seen));
    device->seen[device->seen_count] = (struct xid_tally){.code = code};
    return &device->seen[device->seen_count++].total;
}

uint64_t xid_holders_total(const struct page_gpu *gpu, unsigned code)
{
    return xid_ledger_count_since(health_xids(gpu->gpu), code, gpu->instance_id, INT64_MIN);
}

static enum runs_owner saved_as(const struct page_input *input)
{
    return input->options->is_attached ? RUNS_ATTACHED : RUNS_OWN;
}

/* The Xids that are there already belong to whoever was saved with them, or to nobody. */
static void begin(const struct page_input *input, const struct page_gpu *gpu, struct device *device)
{
    const struct xid_tally *tallies;

    device->ledger = health_xids(gpu->gpu);
    device->seen_count = 0;
    for (size_t i = xid_ledger_tallies(device->ledger, &tallies); i-- > 0;)
        *seen_total(device, tallies[i].code) = xid_holders_total(gpu, tallies[i].code);
    xid_runs_clear(&device->runs);
    xid_runs_load(&device->runs, saved_as(input), health_xid_holders(gpu->gpu, gpu->instance_id));
}

static void save(const struct page_input *input, const struct page_gpu *gpu,
                 const struct device *device)
{
    /* What is saved serves every exporter, so a guest has no say in it. */
    if (input->options->is_guest)
        return;
    char *text =
        xid_runs_save(&device->runs, saved_as(input),
                      health_xid_holders(gpu->gpu, gpu->instance_id), XID_MAX_HOLDERS_BYTES);
    health_set_xid_holders(gpu->gpu, gpu->instance_id, text);
    free(text);
}

static void take_new_xids(const struct page_input *input, const struct page_gpu *gpu,
                          struct device *device)
{
    const struct xid_tally *tallies;
    struct holder_list *holders = NULL;
    bool changed = false;

    for (size_t i = xid_ledger_tallies(device->ledger, &tallies); i-- > 0;) {
        unsigned code = tallies[i].code;
        uint64_t total = xid_holders_total(gpu, code), *seen = seen_total(device, code);
        if (total == *seen)
            continue;
        const struct xid *latest = xid_ledger_latest(device->ledger, gpu->instance_id);
        if (!changed && latest != NULL && !latest->from_backlog)
            holders = holders_describe(input, gpu, latest->pid);
        /* A total falls when an Xid's second report names another instance. */
        if (total < *seen)
            xid_runs_cut(&device->runs, code, total + 1);
        else
            xid_runs_add(&device->runs, (struct xid_run){code, *seen + 1, total, holders});
        *seen = total;
        changed = true;
    }
    holder_list_free(holders);
    if (changed)
        save(input, gpu, device);
}

static void follow(const struct page_input *input, const struct gpu *whole,
                   const struct gpu *instance)
{
    struct page_gpu gpu = page_gpu_of(input, whole, instance);
    struct device *device = find(input->xid_holders, &gpu);

    if (device == NULL) {
        device = xcalloc(1, sizeof(*device));
        device->instance_id = gpu.instance_id;
        device->next = input->xid_holders->devices[whole->id];
        input->xid_holders->devices[whole->id] = device;
    }
    device->on_page = true;
    if (device->ledger != health_xids(whole))
        begin(input, &gpu, device);
    else
        take_new_xids(input, &gpu, device);
}

void xid_holders_follow(const struct page_input *input)
{
    if (input->xid_holders == NULL)
        return;
    FOR_EACH_GPU(gpu, input->engine) {
        if (watch_view(input->watch, gpu) == NULL)
            continue;
        for (unsigned i = 0; i < gpu->instance_count; i++) {
            if (watch_view(input->watch, gpu->instances[i]) != NULL)
                follow(input, gpu, gpu->instances[i]);
        }
        if (page_shows_whole(input, gpu) || input->options->container_labels)
            follow(input, gpu, NULL);
    }
    sweep(input->xid_holders);
}

const struct xid_runs *xid_holders_runs(const struct page_input *input, const struct page_gpu *gpu)
{
    static const struct xid_runs none;
    const struct device *device = find(input->xid_holders, gpu);

    return device != NULL ? &device->runs : &none;
}

const struct holder_list *xid_holders_of_latest(const struct page_input *input,
                                                const struct page_gpu *gpu)
{
    const struct xid *latest = xid_ledger_latest(health_xids(gpu->gpu), gpu->instance_id);

    if (latest == NULL)
        return NULL;
    uint64_t number = xid_holders_total(gpu, latest->code);
    struct xid_run wanted = {latest->code, number, number, NULL};
    return xid_runs_newest(xid_holders_runs(input, gpu), wanted).holders;
}
