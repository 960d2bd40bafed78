#include "outputs/prometheus/holders.h"

#include "outputs/prometheus/page.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

const struct process_list *page_processes(const struct page_gpu *gpu)
{
    const struct view_entry *entry = view_find(gpu->view, FIELD_PROCESSES);

    return entry != NULL && entry_reading(entry)->status == STATUS_OK ? &gpu->gpu->processes : NULL;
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
    if (minor != NULL && entry_reading(minor)->status == STATUS_OK)
        names.minor = entry_reading(minor)->value.integer;
    return names;
}

static void list_compute_instances(const struct page_gpu *gpu, struct buffer *out)
{
    if (gpu->instance == NULL)
        return;
    FOR_EACH_CHILD(part, &gpu->instance->entity)
        buffer_printf(out, " %s ", entity_uuid(part));
}

static void list_active_pods(const struct page_gpu *gpu, struct buffer *out)
{
    const struct process_list *processes = page_processes(gpu);

    for (size_t i = 0; processes != NULL && i < processes->count; i++) {
        if (processes->items[i].pod_uid[0] != '\0' && page_has_process(gpu, &processes->items[i]))
            buffer_printf(out, " %s ", processes->items[i].pod_uid);
    }
}

static const struct device_claims *find_claims(const struct page_input *input,
                                               const struct page_gpu *gpu)
{
    struct device_facts device = {.names = names_of(gpu)};
    struct buffer own_labels = {0};

    list_compute_instances(gpu, &device.compute_instances);
    if (input->options->virtual_gpus)
        list_active_pods(gpu, &device.active_pods);
    page_add_own_labels(gpu, &own_labels);
    const struct device_claims *claims = claim_index_find(input->claims, &device, &own_labels);
    buffer_free(&own_labels);
    buffer_free(&device.compute_instances);
    buffer_free(&device.active_pods);
    return claims;
}

/* Each pod's row is repeated for each job, so the two share the limit. */
static void add_job(struct holders *holders, const char *job, json_t *seen)
{
    size_t pod_rows = holders->pods->row_count > 0 ? holders->pods->row_count : 1;
    struct buffer label = {0};

    labels_add(&label, "hpc_job", job);
    bool is_new = is_first_sight(seen, &label);
    if (is_new && (holders->job_count + 1) * pod_rows <= MAX_ROWS_PER_DEVICE) {
        holders->jobs = xrealloc(holders->jobs, holders->job_count + 1, sizeof(*holders->jobs));
        holders->jobs[holders->job_count++] = label;
        return;
    }
    holders->left_out += is_new;
    buffer_free(&label);
}

static bool is_jobs_process(const struct page_gpu *gpu, const struct gpu_process *process)
{
    return process->job[0] != '\0' && page_has_process(gpu, process);
}

static void find_jobs(struct page_gpu *gpu, const struct device_claims *claims,
                      const struct serve_options *options)
{
    const struct process_list *processes = options->jobs_from_cgroups ? page_processes(gpu) : NULL;
    json_t *seen = json_object();

    for (size_t i = 0; i < claims->job_count; i++)
        add_job(&gpu->holders, claims->jobs[i], seen);
    for (size_t i = 0; processes != NULL && i < processes->count; i++) {
        if (is_jobs_process(gpu, &processes->items[i]))
            add_job(&gpu->holders, processes->items[i].job, seen);
    }
    json_decref(seen);
}

void holders_find(struct page *page)
{
    for (struct page_gpu *gpu = page->gpus; gpu < page->gpus + page->gpu_count; gpu++) {
        const struct device_claims *claims = find_claims(page->input, gpu);
        gpu->holders.pods = &claims->pods;
        gpu->holders.left_out = gpu->holders.pods->left_out;
        find_jobs(gpu, claims, page->input->options);
        device_rows_prepare(page, gpu);
    }
    claim_index_sweep(page->input->claims);
}

/* The list of processes is up to an interval old, so a job in it may have ended. */
static bool is_running(const struct gpu_process *process)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/%u", processes_root(), process->pid);
    return access(path, F_OK) == 0;
}

json_t *holders_describe(const struct page_input *input, const struct page_gpu *gpu, int pid)
{
    const struct device_claims *claims = find_claims(input, gpu);
    const struct process_list *processes =
        input->options->jobs_from_cgroups ? page_processes(gpu) : NULL;
    json_t *pods = json_array(), *jobs = json_object();

    for (size_t i = 0; i < claims->pods.count; i++) {
        const struct pod_holder *pod = &claims->pods.items[i];
        if (pod->labels_rows)
            json_array_append_new(
                pods, json_pack("{sO sI}", "claim", pod->claim, "share", (json_int_t)pod->share));
    }
    for (size_t i = 0; i < claims->job_count; i++)
        json_object_set_new(jobs, claims->jobs[i], json_true());
    for (size_t i = 0; processes != NULL && i < processes->count; i++) {
        const struct gpu_process *process = &processes->items[i];
        if (is_jobs_process(gpu, process) && ((int64_t)process->pid == pid || is_running(process)))
            json_object_set_new(jobs, process->job, json_true());
    }
    bool any = json_array_size(pods) + json_object_size(jobs) > 0;
    json_t *described = any ? json_pack("{sO sO}", "pods", pods, "jobs", jobs) : NULL;
    json_decref(pods);
    json_decref(jobs);
    return described;
}

struct holders holders_recall(const json_t *described, const struct serve_options *options,
                              struct device_pods *pods)
{
    const json_t *listed = json_object_get(described, "pods"), *value;
    struct holders holders = {.pods = pods};
    json_t *seen = json_object();
    const char *job;

    for (size_t i = 0; i < json_array_size(listed) && i < MAX_ROWS_PER_DEVICE; i++) {
        const json_t *item = json_array_get(listed, i);
        struct pod_holder pod = {.claim = json_object_get(item, "claim"),
                                 .share = json_integer_value(json_object_get(item, "share")),
                                 .labels_rows = true};
        device_pods_add(pods, pod, options, seen);
    }
    json_object_foreach(json_object_get(described, "jobs"), job, value)
        add_job(&holders, job, seen);
    json_decref(seen);
    return holders;
}

void holders_free(struct holders *holders)
{
    for (size_t i = 0; i < holders->job_count; i++)
        buffer_free(&holders->jobs[i]);
    free(holders->jobs);
    label_lists_free(&holders->rows);
}
