/* The warpgauge_* series of pods, jobs and processes. */
#include "outputs/prometheus/page.h"

#include <inttypes.h>
#include <stdlib.h>

struct shown_process {
    const struct page_gpu *gpu;
    const struct gpu_process *process;
};

static void pod_rows(struct page *page, const struct page_gpu *gpu, struct metric_family *family)
{
    (void)page;
    family_add_rows(family, &gpu->holders.pods->info_rows);
}

static void container_rows(struct page *page, const struct page_gpu *gpu,
                           struct metric_family *family)
{
    (void)page;
    FOR_EACH(holder, *gpu->holders.pods) {
        if (holder->claim->is_of_runtime)
            family_row(family, &gpu->own_labels, &holder->identity, "1");
    }
}

static void job_rows(struct page *page, const struct page_gpu *gpu, struct metric_family *family)
{
    (void)page;
    for (size_t i = 0; i < gpu->holders.job_count; i++)
        family_row(family, &gpu->own_labels, &gpu->holders.jobs[i], "1");
}

static void left_out_row(struct page *page, const struct page_gpu *gpu,
                         struct metric_family *family)
{
    (void)page;
    if (gpu->holders.left_out > 0)
        family_row(family, &gpu->own_labels, NULL, "%zu", gpu->holders.left_out);
}

static void render_holders(struct page *page)
{
    static const struct {
        const char *name, *help;
        void (*rows)(struct page *page, const struct page_gpu *gpu, struct metric_family *family);
    } families[] = {
        {POD_INFO_NAME, "1 for each container that holds the device.", pod_rows},
        {"warpgauge_container_info",
         "1 for each container of Docker or Podman that holds the device.", container_rows},
        {"warpgauge_job_info", "1 for each job that holds the device.", job_rows},
        {"warpgauge_workloads_omitted", "Claims of pods and jobs beyond the device's row limit.",
         left_out_row},
    };

    for (size_t i = 0; i < ARRAY_LEN(families); i++) {
        struct metric_family family = {page->text, families[i].name, "gauge", families[i].help,
                                       false};
        for (size_t gpu = 0; gpu < page->gpu_count; gpu++)
            families[i].rows(page, &page->gpus[gpu], &family);
        for (size_t gpu = 0; gpu < page->divided_count; gpu++)
            families[i].rows(page, &page->divided[gpu], &family);
    }
}

static int by_memory(const void *left, const void *right)
{
    const struct shown_process *a = left, *b = right;

    if (a->process->memory_bytes != b->process->memory_bytes)
        return a->process->memory_bytes > b->process->memory_bytes ? -1 : 1;
    if (a->gpu != b->gpu)
        return a->gpu < b->gpu ? -1 : 1;
    return (a->process->pid > b->process->pid) - (a->process->pid < b->process->pid);
}

/* Largest first. A GPU's rows and its instances' may all be on the page; a process is on one. */
static size_t gather_processes(const struct page *page, struct shown_process *out, size_t *total)
{
    size_t count = 0;

    for (size_t first = 0, end = 0; first < page->gpu_count; first = end) {
        const struct process_list *list = NULL;
        for (; end < page->gpu_count && page->gpus[end].gpu == page->gpus[first].gpu; end++)
            list = page_processes(&page->gpus[end]);
        for (size_t i = 0; list != NULL && i < list->count; i++) {
            size_t row = end;
            while (row > first && !page_has_process(&page->gpus[row - 1], &list->items[i]))
                row--;
            if (row > first)
                out[count++] = (struct shown_process){&page->gpus[row - 1], &list->items[i]};
        }
        *total += list != NULL ? list->total - list->count : 0;
    }
    *total += count;
    qsort(out, count, sizeof(*out), by_memory);
    return count;
}

static const struct labels *process_labels(struct page *page, const struct gpu_process *process)
{
    labels_add_number(page_scratch(page), "pid", process->pid);
    if (process->name[0] != '\0')
        labels_add(&page->scratch, "name", process->name);
    return &page->scratch;
}

static void render_processes(struct page *page)
{
    struct metric_family memory = {page->text, "warpgauge_process_memory_bytes", "gauge",
                                   "GPU memory that the process holds.", false};
    struct metric_family busy = {page->text, "warpgauge_process_utilization_ratio", "gauge",
                                 "Share of recent time in which the process ran kernels.", false};
    struct metric_family omitted = {page->text, "warpgauge_processes_omitted", "gauge",
                                    "Processes that have no series because of a limit.", false};
    struct shown_process *shown = xcalloc(page->gpu_count * MAX_LISTED_PROCESSES, sizeof(*shown));
    size_t total = 0, count = gather_processes(page, shown, &total);

    count = (size_t)min_i64((int64_t)count, page->input->options->process_metrics);
    for (const struct shown_process *at = shown; at < shown + count; at++) {
        if (at->process->memory_bytes >= 0)
            family_row(&memory, &at->gpu->own_labels, process_labels(page, at->process), "%" PRId64,
                       at->process->memory_bytes);
    }
    for (const struct shown_process *at = shown; at < shown + count; at++) {
        if (at->process->utilization >= 0)
            family_row(&busy, &at->gpu->own_labels, process_labels(page, at->process), "%g",
                       at->process->utilization / 100.0);
    }
    family_row(&omitted, NULL, NULL, "%zu", total - count);
    free(shown);
}

static void render_runtime(struct page *page)
{
    struct metric_family up = {page->text, "warpgauge_container_runtime_up", "gauge",
                               "1 if the container runtime's last answer was complete.", false};
    struct metric_family failed = {
        page->text, "warpgauge_container_runtime_failure", "gauge",
        "1 while container labels may be old or missing. The label says why.", false};
    const char *reason = claim_index_runtime_failure(page->input->claims);

    if (reason == NULL)
        return;
    family_row(&up, NULL, NULL, "%d", reason[0] == '\0');
    if (reason[0] != '\0') {
        labels_add(page_scratch(page), "reason", reason);
        family_row(&failed, &page->scratch, NULL, "1");
    }
}

void render_workload_metrics(struct page *page)
{
    render_holders(page);
    render_runtime(page);
    if (page->input->options->process_metrics > 0)
        render_processes(page);
}
