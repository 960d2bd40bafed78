#include "exporter/holders.h"

#include "exporter/page.h"

#include <stdlib.h>
#include <string.h>

const struct process_list *page_processes(const struct page_gpu *gpu)
{
    const struct view_entry *entry = view_find(gpu->view, FIELD_PROCESSES);

    return entry != NULL && entry->reading.status == STATUS_OK ? &gpu->gpu->processes : NULL;
}

bool page_has_process(const struct page_gpu *gpu, const struct gpu_process *process)
{
    return gpu->instance_id < 0 || gpu->instance_id == process->instance_id;
}

static struct device_id names_of(const struct page_gpu *gpu)
{
    const struct view_entry *minor = view_find(gpu->view, FIELD_MINOR_NUMBER);
    struct device_id names = {.gpu = gpu->gpu->id, .minor = -1, .instance = gpu->instance_id};

    if (gpu->instance_uuid != NULL)
        TEXT_COPY(names.instance_uuid, gpu->instance_uuid);
    TEXT_COPY(names.uuid, gpu->gpu->monitor.identity.uuid);
    if (minor != NULL && minor->reading.status == STATUS_OK)
        names.minor = minor->reading.value.integer;
    return names;
}

static void list_compute_instances(const struct page_gpu *gpu, struct buffer *out)
{
    const struct compute_instances *all = &gpu->gpu->compute_instances;

    for (size_t i = 0; gpu->instance != NULL && i < all->count; i++) {
        if (all->items[i].instance_id == (unsigned)gpu->instance_id)
            buffer_printf(out, " %s ", all->items[i].uuid);
    }
}

static void list_active_pods(const struct page_gpu *gpu, struct buffer *out)
{
    const struct process_list *processes = page_processes(gpu);

    for (size_t i = 0; processes != NULL && i < processes->count; i++) {
        if (processes->items[i].pod_uid[0] != '\0' && page_has_process(gpu, &processes->items[i]))
            buffer_printf(out, " %s ", processes->items[i].pod_uid);
    }
}

/* Takes the label. Each pod's row is repeated for each job, so the two share the limit. */
static void add_job(struct holders *holders, struct buffer label, json_t *seen)
{
    size_t pod_rows = holders->pods->row_count > 0 ? holders->pods->row_count : 1;
    bool is_new = is_first_sight(seen, &label);

    if (is_new && (holders->job_count + 1) * pod_rows <= MAX_ROWS_PER_DEVICE) {
        holders->jobs = xrealloc(holders->jobs, holders->job_count + 1, sizeof(*holders->jobs));
        holders->jobs[holders->job_count++] = label;
        return;
    }
    holders->left_out += is_new;
    buffer_free(&label);
}

static void find_jobs(struct page_gpu *gpu, const struct device_claims *claims,
                      const struct serve_options *options)
{
    const struct process_list *processes = options->jobs_from_cgroups ? page_processes(gpu) : NULL;
    json_t *seen = json_object();

    for (size_t i = 0; i < claims->job_count; i++) {
        struct buffer label = {0};
        labels_add(&label, "hpc_job", claims->jobs[i]);
        add_job(&gpu->holders, label, seen);
    }
    for (size_t i = 0; processes != NULL && i < processes->count; i++) {
        struct buffer label = {0};
        if (processes->items[i].job[0] == '\0' || !page_has_process(gpu, &processes->items[i]))
            continue;
        labels_add(&label, "hpc_job", processes->items[i].job);
        add_job(&gpu->holders, label, seen);
    }
    json_decref(seen);
}

void holders_find(struct page *page)
{
    struct claim_index *index = page->input->claims;

    for (struct page_gpu *gpu = page->gpus; gpu < page->gpus + page->gpu_count; gpu++) {
        struct device_facts device = {.names = names_of(gpu)};
        list_compute_instances(gpu, &device.compute_instances);
        if (page->input->options->virtual_gpus)
            list_active_pods(gpu, &device.active_pods);
        const struct device_claims *claims = claim_index_find(index, &device, &gpu->own_labels);
        buffer_free(&device.compute_instances);
        buffer_free(&device.active_pods);
        gpu->holders.pods = &claims->pods;
        gpu->holders.left_out = gpu->holders.pods->left_out;
        find_jobs(gpu, claims, page->input->options);
        device_rows_prepare(page, gpu);
    }
    claim_index_sweep(index);
}

void holders_free(struct holders *holders)
{
    for (size_t i = 0; i < holders->job_count; i++)
        buffer_free(&holders->jobs[i]);
    free(holders->jobs);
    label_lists_free(&holders->rows);
}
