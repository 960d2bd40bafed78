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
    return gpu->instance_id < 0 ? !gpu->divided : gpu->instance_id == process->instance_id;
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

static void list_active(const struct page_gpu *gpu, const struct serve_options *options,
                        struct buffer *out)
{
    const struct process_list *processes = page_processes(gpu);

    for (size_t i = 0; processes != NULL && i < processes->count; i++) {
        const struct gpu_process *process = &processes->items[i];
        if (!page_has_process(gpu, process))
            continue;
        if (options->virtual_gpus && process->pod_uid[0] != '\0')
            buffer_printf(out, " %s ", process->pod_uid);
        if (options->container_labels && process->container_id[0] != '\0')
            buffer_printf(out, " %s ", process->container_id);
    }
}

static const struct device_claims *find_claims(const struct page_input *input,
                                               const struct page_gpu *gpu)
{
    struct device_facts device = {.names = names_of(gpu), .is_divided = gpu->divided};
    struct labels own_labels = {0};

    list_compute_instances(gpu, &device.compute_instances);
    list_active(gpu, input->options, &device.active);
    page_add_own_labels(gpu, &own_labels);
    const struct device_claims *claims = claim_index_find(input->claims, &device, &own_labels);
    labels_free(&own_labels);
    buffer_free(&device.compute_instances);
    buffer_free(&device.active);
    return claims;
}

/* Each pod's row is repeated for each job, so the two share the limit. */
static void add_job(struct holders *holders, const char *job, struct text_map *seen)
{
    size_t pod_rows = holders->pods->row_count + device_pods_keep_plain_row(holders->pods);
    struct labels label = {0};

    labels_add(&label, "hpc_job", job);
    bool is_new = text_map_add(seen, label.text.data);
    if (is_new && (holders->job_count + 1) * pod_rows <= MAX_ROWS_PER_DEVICE) {
        holders->jobs = xrealloc(holders->jobs, holders->job_count + 1, sizeof(*holders->jobs));
        holders->jobs[holders->job_count++] = label;
        return;
    }
    holders->left_out += is_new;
    labels_free(&label);
}

static bool is_jobs_process(const struct page_gpu *gpu, const struct gpu_process *process)
{
    return process->job[0] != '\0' && page_has_process(gpu, process);
}

static void find_jobs(struct page_gpu *gpu, const struct device_claims *claims,
                      const struct serve_options *options)
{
    const struct process_list *processes = options->jobs_from_cgroups ? page_processes(gpu) : NULL;
    struct text_map seen = {0};

    for (size_t i = 0; i < claims->job_count; i++)
        add_job(&gpu->holders, claims->jobs[i], &seen);
    for (size_t i = 0; processes != NULL && i < processes->count; i++) {
        if (is_jobs_process(gpu, &processes->items[i]))
            add_job(&gpu->holders, processes->items[i].job, &seen);
    }
    text_map_free(&seen);
}

static void find_holders(struct page *page, struct page_gpu *gpu)
{
    const struct device_claims *claims = find_claims(page->input, gpu);

    gpu->holders.pods = &claims->pods;
    gpu->holders.left_out = gpu->holders.pods->left_out;
    find_jobs(gpu, claims, page->input->options);
    device_rows_prepare(page, gpu);
}

void holders_find(struct page *page)
{
    for (size_t i = 0; i < page->gpu_count; i++)
        find_holders(page, &page->gpus[i]);
    for (size_t i = 0; i < page->divided_count; i++)
        find_holders(page, &page->divided[i]);
    claim_index_sweep(page->input->claims);
}

/* The list of processes is up to an interval old, so a job in it may have ended. */
static bool is_running(const struct gpu_process *process)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s/%u", processes_root(), process->pid);
    return access(path, F_OK) == 0;
}

static void list_job(struct holder_list *list, const char *job, struct text_map *seen)
{
    if (text_map_add(seen, job))
        *ARRAY_ADD(&list->arena, &list->jobs) = job;
}

struct holder_list *holders_describe(const struct page_input *input, const struct page_gpu *gpu,
                                     int pid)
{
    const struct device_claims *claims = find_claims(input, gpu);
    const struct process_list *processes =
        input->options->jobs_from_cgroups ? page_processes(gpu) : NULL;
    struct holder_list *list = xcalloc(1, sizeof(*list));
    struct text_map seen = {0};

    for (size_t i = 0; i < claims->pods.count; i++) {
        const struct pod_holder *pod = &claims->pods.items[i];
        if (pod->labels_rows)
            *ARRAY_ADD(&list->arena, &list->pods) = (struct pod_share){*pod->claim, pod->share};
    }
    for (size_t i = 0; i < claims->job_count; i++)
        list_job(list, claims->jobs[i], &seen);
    for (size_t i = 0; processes != NULL && i < processes->count; i++) {
        const struct gpu_process *process = &processes->items[i];
        if (is_jobs_process(gpu, process) && ((int64_t)process->pid == pid || is_running(process)))
            list_job(list, process->job, &seen);
    }
    text_map_free(&seen);
    if (list->pods.count + list->jobs.count > 0)
        return list;
    holder_list_free(list);
    return NULL;
}

struct holders holders_recall(const struct holder_list *described,
                              const struct serve_options *options, struct device_pods *pods)
{
    struct holders holders = {.pods = pods};
    struct text_map seen = {0};

    if (described == NULL)
        return holders;
    for (size_t i = 0; i < described->pods.count && i < MAX_ROWS_PER_DEVICE; i++) {
        const struct pod_share *item = &described->pods.items[i];
        struct pod_holder pod = {.claim = &item->claim, .share = item->share, .labels_rows = true};
        device_pods_add(pods, pod, options, &seen);
    }
    FOR_EACH(job, described->jobs)
        add_job(&holders, *job, &seen);
    text_map_free(&seen);
    return holders;
}

void holders_free(struct holders *holders)
{
    for (size_t i = 0; i < holders->job_count; i++)
        labels_free(&holders->jobs[i]);
    free(holders->jobs);
    label_lists_free(&holders->rows);
}
