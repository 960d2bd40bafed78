#include "outputs/prometheus/claim_index.h"

#include "model/messages.h"
#include "outputs/prometheus/pod_labels.h"
#include "services/workloads/container_replies.h"

#include <stdlib.h>
#include <string.h>

struct parsed_claims {
    struct parsed_claim {
        const struct claim *claim;
        struct device_id id;
        bool by_processes; /* its id does not say which device it is on */
    } * items;
    size_t count;
    const char *failure; /* NULL if no claims have come */
};

struct entry {
    struct device_facts device;
    struct buffer own_labels;
    struct device_claims found;
    bool asked_about;
    struct entry *next;
};

struct claim_index {
    const struct serve_options *options;
    struct claim_set *claims[CLAIM_KINDS];
    struct parsed_claims parsed[CLAIM_KINDS];
    struct entry *entries[MAX_GPUS]; /* by the `gpu` label */
};

static struct parsed_claims parse_claims(const struct claim_set *claims)
{
    size_t count = claims != NULL ? claims->count : 0;
    struct parsed_claims parsed = {xcalloc(count, sizeof(*parsed.items)), 0,
                                   claims != NULL ? "" : NULL};

    for (size_t i = 0; i < count; i++) {
        struct parsed_claim *item = &parsed.items[parsed.count];
        item->claim = &claims->items[i];
        if (item->claim->failure[0] != '\0')
            parsed.failure = item->claim->failure;
        item->by_processes = !device_id_parse(item->claim->device, &item->id);
        if (item->by_processes)
            item->id.share = -1;
        parsed.count += !item->by_processes || item->claim->uid[0] != '\0';
    }
    return parsed;
}

static bool has_word(const struct buffer *list, const char *word)
{
    if (list->length == 0 || word[0] == '\0')
        return false;
    for (const char *at = list->data + 1; (at = strcasestr(at, word)) != NULL; at++) {
        if (at[-1] == ' ' && at[strlen(word)] == ' ')
            return true;
    }
    return false;
}

static bool is_on(const struct parsed_claim *item, const struct device_facts *device)
{
    if (item->by_processes)
        return has_word(&device->active, item->claim->uid);
    return device_id_names(&item->id, &device->names) ||
           has_word(&device->compute_instances, item->id.instance_uuid);
}

/* Of the device plugin's claims on one compute instance, or on a whole GPU, the last is the owner.
 */
static bool is_owner(const struct parsed_claim *const *matches, size_t count)
{
    const struct device_id *id = &matches[0]->id;

    for (size_t i = 1; i < count; i++) {
        if (matches[i]->claim->dra == NULL &&
            matches[i]->id.compute_instance == id->compute_instance &&
            strcasecmp(matches[i]->id.instance_uuid, id->instance_uuid) == 0)
            return false;
    }
    return true;
}

void device_pods_add(struct device_pods *pods, struct pod_holder pod,
                     const struct serve_options *options, struct text_map *seen)
{
    struct pod_naming naming = {options->old_namespace, true, pod.claim->show_uid, pod.share};

    pod_labels_identify(pod.claim, naming, &pod.identity);
    pod_labels_copy(pod.claim, options, &pod.copied);
    pod.labels_rows = pod.labels_rows && text_map_add(seen, pod.identity.text.data);
    pods->row_count += pod.labels_rows;
    pods->runtime_count += pod.labels_rows && pod.claim->is_of_runtime;
    pods->items = xrealloc(pods->items, pods->count + 1, sizeof(*pods->items));
    pods->items[pods->count++] = pod;
}

static void find_pods(struct device_pods *pods, const struct parsed_claims *claims,
                      const struct device_facts *device, const struct serve_options *options)
{
    const struct parsed_claim *matches[MAX_ROWS_PER_DEVICE];
    size_t count = 0;

    for (size_t i = 0; i < claims->count; i++) {
        if (!is_on(&claims->items[i], device))
            continue;
        if (count == ARRAY_LEN(matches)) {
            pods->left_out++;
            continue;
        }
        matches[count++] = &claims->items[i];
    }
    struct text_map seen = {0};
    for (size_t i = 0; i < count; i++) {
        bool is_dra = matches[i]->claim->dra != NULL;
        struct pod_holder pod = {.claim = matches[i]->claim,
                                 .share = options->virtual_gpus ? matches[i]->id.share : -1,
                                 .labels_rows = options->virtual_gpus || is_dra ||
                                                is_owner(matches + i, count - i)};
        device_pods_add(pods, pod, options, &seen);
    }
    text_map_free(&seen);
}

/*
 * A container that was given a GPU has its MIG instances too. That does not follow from the GPU's
 * device file, which comes with any one of them.
 */
static bool has_container(const struct parsed_claim *item, const struct device_facts *device)
{
    if (is_on(item, device) || strcmp(item->claim->device, EVERY_GPU) == 0)
        return true;
    if (item->by_processes || item->id.minor >= 0 || device->names.instance < 0)
        return false;
    struct device_id gpu = device->names;
    gpu.instance = -1;
    return device_id_names(&item->id, &gpu);
}

static void find_containers(struct device_pods *pods, const struct parsed_claims *claims,
                            const struct device_facts *device, const struct serve_options *options)
{
    struct text_map names = {0}, seen = {0};

    for (const struct parsed_claim *item = claims->items; item < claims->items + claims->count;
         item++) {
        if (!item->claim->is_of_runtime || !has_container(item, device) ||
            !text_map_add(&names, item->claim->container))
            continue;
        struct pod_holder container = {.claim = item->claim, .share = -1, .labels_rows = true};
        if (pods->row_count + device_pods_keep_plain_row(pods) < MAX_ROWS_PER_DEVICE)
            device_pods_add(pods, container, options, &seen);
        else
            pods->left_out++;
    }
    text_map_free(&names);
    text_map_free(&seen);
}

static void write_info_rows(struct device_pods *pods, const struct buffer *own_labels)
{
    struct metric_family rows = {.page = &pods->info_rows, .name = POD_INFO_NAME, .begun = true};
    struct labels identity = {0};
    struct buffer labels = {0};
    struct text_map seen = {0};

    for (size_t i = 0; i < pods->count; i++) {
        const struct pod_holder *pod = &pods->items[i];
        struct pod_naming naming = {.with_uid = pod->claim->uid[0] != '\0', .share = -1};
        labels_clear(&identity);
        pod_labels_identify(pod->claim, naming, &identity);
        if (!text_map_add(&seen, identity.text.data))
            continue;
        buffer_clear(&labels);
        buffer_add(&labels, own_labels->data);
        labels_merge(&labels, &identity, &pod->copied, NULL);
        family_merged_row(&rows, labels.data, "1");
    }
    labels_free(&identity);
    buffer_free(&labels);
    text_map_free(&seen);
}

void device_pods_clear(struct device_pods *pods)
{
    for (size_t i = 0; i < pods->count; i++) {
        labels_free(&pods->items[i].copied);
        labels_free(&pods->items[i].identity);
    }
    free(pods->items);
    buffer_free(&pods->info_rows);
    *pods = (struct device_pods){0};
}

static void find_jobs(struct device_claims *found, const struct parsed_claims *claims,
                      const struct device_facts *device)
{
    found->job_count = 0;
    for (size_t i = 0; i < claims->count; i++) {
        if (!is_on(&claims->items[i], device))
            continue;
        const char *job = claims->items[i].claim->job;
        if (job[0] == '\0')
            continue;
        found->jobs = xrealloc(found->jobs, found->job_count + 1, sizeof(*found->jobs));
        found->jobs[found->job_count++] = job;
    }
}

static void match(const struct claim_index *index, struct entry *entry, enum claim_kind kind)
{
    static const struct parsed_claims none;
    const struct device_facts *device = &entry->device;
    struct device_pods *pods = &entry->found.pods;

    if (kind == CLAIMS_JOBS) {
        find_jobs(&entry->found, device->is_divided ? &none : &index->parsed[kind], device);
        return;
    }
    device_pods_clear(pods);
    find_pods(pods, device->is_divided ? &none : &index->parsed[CLAIMS_PODS], device,
              index->options);
    write_info_rows(pods, &entry->own_labels);
    find_containers(pods, &index->parsed[CLAIMS_CONTAINERS], device, index->options);
}

static struct entry *free_entry(struct entry *entry)
{
    struct entry *next = entry->next;

    device_pods_clear(&entry->found.pods);
    free(entry->found.jobs);
    buffer_free(&entry->own_labels);
    buffer_free(&entry->device.compute_instances);
    buffer_free(&entry->device.active);
    free(entry);
    return next;
}

struct claim_index *claim_index_new(const struct serve_options *options)
{
    struct claim_index *index = xcalloc(1, sizeof(*index));

    index->options = options;
    return index;
}

void claim_index_free(struct claim_index *index)
{
    if (index == NULL)
        return;
    for (size_t gpu = 0; gpu < MAX_GPUS; gpu++) {
        while (index->entries[gpu] != NULL)
            index->entries[gpu] = free_entry(index->entries[gpu]);
    }
    for (enum claim_kind kind = 0; kind < CLAIM_KINDS; kind++) {
        claim_set_release(index->claims[kind]);
        free(index->parsed[kind].items);
    }
    free(index);
}

void claim_index_set(struct claim_index *index, enum claim_kind kind, struct claim_set *claims)
{
    claim_set_retain(claims);
    claim_set_release(index->claims[kind]);
    index->claims[kind] = claims;
    free(index->parsed[kind].items);
    index->parsed[kind] = parse_claims(claims);
    for (size_t gpu = 0; gpu < MAX_GPUS; gpu++) {
        for (struct entry *entry = index->entries[gpu]; entry != NULL; entry = entry->next)
            match(index, entry, kind);
    }
}

const char *claim_index_runtime_failure(const struct claim_index *index)
{
    return index->parsed[CLAIMS_CONTAINERS].failure;
}

static bool same_names(const struct device_id *a, const struct device_id *b)
{
    return a->minor == b->minor && a->instance == b->instance && strcmp(a->uuid, b->uuid) == 0 &&
           strcmp(a->instance_uuid, b->instance_uuid) == 0;
}

/* Returns whether that changed it. */
static bool update_list(struct buffer *list, const struct buffer *now)
{
    if (list->length == now->length && (now->length == 0 || strcmp(list->data, now->data) == 0))
        return false;
    buffer_clear(list);
    buffer_add(list, now->length > 0 ? now->data : "");
    return true;
}

const struct device_claims *claim_index_find(struct claim_index *index,
                                             const struct device_facts *device,
                                             const struct labels *own_labels)
{
    struct entry **first = &index->entries[device->names.gpu], *entry = *first;

    while (entry != NULL && !same_names(&entry->device.names, &device->names))
        entry = entry->next;
    bool changed = entry == NULL || entry->device.is_divided != device->is_divided;
    if (entry == NULL) {
        entry = xcalloc(1, sizeof(*entry));
        entry->device.names = device->names;
        buffer_add(&entry->own_labels, own_labels->text.data);
        entry->next = *first;
        *first = entry;
    }
    entry->device.is_divided = device->is_divided;
    changed |= update_list(&entry->device.compute_instances, &device->compute_instances);
    changed |= update_list(&entry->device.active, &device->active);
    if (changed) {
        match(index, entry, CLAIMS_JOBS);
        match(index, entry, CLAIMS_PODS); /* and the containers with them */
    }
    entry->asked_about = true;
    return &entry->found;
}

static void sweep(struct entry **link)
{
    while (*link != NULL) {
        if ((*link)->asked_about) {
            (*link)->asked_about = false;
            link = &(*link)->next;
        } else {
            *link = free_entry(*link);
        }
    }
}

void claim_index_sweep(struct claim_index *index)
{
    for (size_t gpu = 0; gpu < MAX_GPUS; gpu++)
        sweep(&index->entries[gpu]);
}
