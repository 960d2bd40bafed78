#include "exporter/holders.h"

#include "exporter/page.h"
#include "exporter/pod_labels.h"
#include "labels/device_id.h"
#include "status/json_text.h"

#include <stdlib.h>
#include <string.h>

/* Claims of one kind, with each device id parsed once for all devices. */
struct parsed_claims {
    struct parsed_claim {
        const json_t *claim;
        struct device_id id;
    } * items;
    size_t count;
};

bool is_first_sight(json_t *seen, const struct buffer *labels)
{
    return json_object_get(seen, labels->data) == NULL &&
           json_object_set_new_nocheck(seen, labels->data, json_true()) == 0;
}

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

static struct parsed_claims parse_claims(const json_t *claims)
{
    struct parsed_claims parsed = {xcalloc(json_array_size(claims), sizeof(*parsed.items)), 0};

    for (size_t i = 0; i < json_array_size(claims); i++) {
        struct parsed_claim *item = &parsed.items[parsed.count];
        item->claim = json_array_get(claims, i);
        parsed.count += device_id_parse(member_text(item->claim, "device"), &item->id);
    }
    return parsed;
}

static void add_pod(struct holders *holders, const struct parsed_claim *item, bool labels_rows,
                    const struct serve_options *options, json_t *seen)
{
    struct pod_holder pod = {.claim = item->claim,
                             .share = options->virtual_gpus ? item->id.share : -1};
    struct pod_naming naming = {options->old_namespace, true,
                                json_is_true(json_object_get(item->claim, "show_uid")), pod.share};

    pod_labels_identify(pod.claim, naming, &pod.identity);
    pod_labels_copy(pod.claim, options, &pod.copied);
    pod.labels_rows = labels_rows && is_first_sight(seen, &pod.identity);
    holders->pod_rows += pod.labels_rows;
    holders->pods[holders->pod_count++] = pod;
}

/* Of the device plugin's claims the last is the owner, unless shares have rows of their own. */
static void find_pods(struct holders *holders, const struct parsed_claims *claims,
                      const struct device_id *device, const struct serve_options *options)
{
    const struct parsed_claim *matches[MAX_ROWS_PER_DEVICE], *owner = NULL;
    size_t count = 0;

    for (size_t i = 0; i < claims->count; i++) {
        if (!device_id_names(&claims->items[i].id, device))
            continue;
        if (count == ARRAY_LEN(matches)) {
            holders->left_out++;
            continue;
        }
        matches[count++] = &claims->items[i];
        if (json_object_get(claims->items[i].claim, "dra") == NULL)
            owner = &claims->items[i];
    }
    json_t *seen = json_object();
    holders->pods = xcalloc(count, sizeof(*holders->pods));
    for (size_t i = 0; i < count; i++) {
        bool is_dra = json_object_get(matches[i]->claim, "dra") != NULL;
        add_pod(holders, matches[i], options->virtual_gpus || is_dra || matches[i] == owner,
                options, seen);
    }
    json_decref(seen);
}

/* Takes the label. Each pod's row is repeated for each job, so the two share the limit. */
static void add_job(struct holders *holders, struct buffer label, json_t *seen)
{
    bool is_new = is_first_sight(seen, &label);

    if (is_new && (holders->job_count + 1) * (holders->pod_rows ? holders->pod_rows : 1) <=
                      MAX_ROWS_PER_DEVICE) {
        holders->jobs = xrealloc(holders->jobs, holders->job_count + 1, sizeof(*holders->jobs));
        holders->jobs[holders->job_count++] = label;
        return;
    }
    holders->left_out += is_new;
    buffer_free(&label);
}

static void find_jobs(struct page_gpu *gpu, const struct parsed_claims *claims,
                      const struct device_id *device, const struct serve_options *options)
{
    const struct process_list *processes = options->jobs_from_cgroups ? page_processes(gpu) : NULL;
    json_t *seen = json_object();

    for (size_t i = 0; i < claims->count; i++) {
        const char *job = member_text(claims->items[i].claim, "job");
        struct buffer label = {0};
        if (job[0] == '\0' || !device_id_names(&claims->items[i].id, device))
            continue;
        labels_add(&label, "hpc_job", job);
        add_job(&gpu->holders, label, seen);
    }
    for (size_t i = 0; processes != NULL && i < processes->count; i++) {
        struct buffer label = {0};
        if (processes->items[i].job == 0 || !page_has_process(gpu, &processes->items[i]))
            continue;
        labels_add_number(&label, "hpc_job", processes->items[i].job);
        add_job(&gpu->holders, label, seen);
    }
    json_decref(seen);
}

void holders_find(struct page *page)
{
    struct parsed_claims pods = parse_claims(page->input->claims[CLAIMS_PODS]);
    struct parsed_claims jobs = parse_claims(page->input->claims[CLAIMS_JOBS]);

    for (struct page_gpu *gpu = page->gpus; gpu < page->gpus + page->gpu_count; gpu++) {
        struct device_id device = names_of(gpu);
        find_pods(&gpu->holders, &pods, &device, page->input->options);
        find_jobs(gpu, &jobs, &device, page->input->options);
    }
    free(pods.items);
    free(jobs.items);
}

void holders_free(struct holders *holders)
{
    for (size_t i = 0; i < holders->pod_count; i++) {
        buffer_free(&holders->pods[i].copied);
        buffer_free(&holders->pods[i].identity);
    }
    for (size_t i = 0; i < holders->job_count; i++)
        buffer_free(&holders->jobs[i]);
    free(holders->pods);
    free(holders->jobs);
}
