/* The DCGM_* series, with dcgm-exporter's names, labels and number formats. */
#include "outputs/prometheus/page.h"

#include "base/clock.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/*
 * A link has rows from when it is first seen up, and keeps them, since its state and its errors
 * matter most once it is down. With no link seen up, each one that answers has rows.
 */
static bool shows_link(const struct page_gpu *gpu, const struct field *field, unsigned link)
{
    uint32_t seen = gpu->gpu->monitor.links_seen;

    return seen != 0 ? (seen >> link & 1) != 0 : field->id != FIELD_LINKS_UP;
}

/* A valid reading if the field has a row, and else the reason why it has none. */
static struct reading any_link_reading(const struct page_gpu *gpu, const struct field *field)
{
    uint32_t seen = gpu->gpu->monitor.links_seen;
    struct reading first =
        view_read_link(gpu->view, field, seen != 0 ? (unsigned)__builtin_ctz(seen) : 0);

    for (unsigned link = 0; link < MAX_LINKS; link++) {
        if (!shows_link(gpu, field, link))
            continue;
        struct reading reading = view_read_link(gpu->view, field, link);
        if (reading.status == STATUS_OK)
            return reading;
    }
    if (first.status != STATUS_OK)
        return first;
    return reading_absent(reason_of(STATUS_UNSUPPORTED, "no NVLink is up"));
}

size_t page_helper_fields(const struct field *field, const struct field **out)
{
    const uint16_t *ids;
    size_t count = 0;

    for (; field->entity == ENTITY_LINK && count < MAX_LINKS; count++)
        out[count] = field_of_link(field, (unsigned)count);
    if (field->entity == ENTITY_LINK)
        out[count++] = field_by_id(FIELD_LINKS_UP);
    if (field->id == FIELD_EXP_CLOCK_EVENTS || field->id == FIELD_EXP_CLOCK_EVENTS_TOTAL)
        out[count++] = field_by_id(FIELD_CLOCK_EVENTS);
    if (field->id == FIELD_EXP_SYSTEM_HEALTH)
        out[count++] = field_by_id(FIELD_RECOVERY_ACTION);
    if (field->id == FIELD_EXP_HEALTH) {
        for (size_t i = health_fields(&ids); i-- > 0;) {
            if (ids[i] != FIELD_ENERGY) /* it is dear, and no rule's own */
                out[count++] = field_by_id(ids[i]);
        }
    }
    return count;
}

static struct reading read_row(const struct page_gpu *gpu, size_t row)
{
    const struct view_entry *entry = view_at(gpu->view, row);
    const struct field *field = entry_field(entry);

    if (gpu->instance != NULL && field_is_per_instance(field))
        return *entry_reading(view_at(gpu->instance_view, row));
    return field->entity == ENTITY_LINK ? any_link_reading(gpu, field) : *entry_reading(entry);
}

struct reading page_reading(const struct page_gpu *gpu, size_t row)
{
    struct reading reading = read_row(gpu, row);

    if (gpu->awaited != NULL && reading.status == STATUS_OK &&
        entry_field(view_at(gpu->view, row))->kind != KIND_DERIVED)
        return *gpu->awaited;
    return reading;
}

/* A new watch has others' readings at once, but pods may name a GPU by its minor number. */
static const struct reading *awaited_name(const struct page *page, const struct page_gpu *gpu)
{
    const struct view_entry *minor =
        page->input->options->has_claims ? view_find(gpu->view, FIELD_MINOR_NUMBER) : NULL;

    return minor != NULL && entry_reading(minor)->status == STATUS_PENDING ? entry_reading(minor)
                                                                           : NULL;
}

static bool is_ratio_in_percent(const struct page *page, const struct field *field)
{
    return field->id == FIELD_GPU_UTIL_RATIO && page->form->util_ratio_is_percent;
}

void page_format_value(const struct page *page, const struct field *field,
                       const struct value *value, char *text, size_t size)
{
    if (field->type == TYPE_TEXT)
        text_copy(text, size, value->text);
    else if (is_ratio_in_percent(page, field))
        snprintf(text, size, "%.0f", 100 * value->real);
    else if (field->nvml.call == CALL_ERROR_RATE)
        snprintf(text, size, "%g", value->real);
    else if (field->type == TYPE_REAL)
        snprintf(text, size, "%f", value->real);
    else if (field->kind == KIND_MEAN)
        snprintf(text, size, "%.0f", value->real);
    else
        snprintf(text, size, "%" PRId64, value->integer);
}

static void model_name(const struct page *page, const struct gpu *gpu, char *out)
{
    const char *name = gpu->monitor.identity.name;
    char *end = out;

    for (const char *c = name; *c != '\0'; c++) {
        if (!page->input->options->replace_blanks || !isspace((unsigned char)*c))
            *end++ = *c;
        else if (end > out && c[1] != '\0' && !isspace((unsigned char)c[1]))
            *end++ = '-';
    }
    *end = '\0';
}

static void add_place(const struct page *page, const struct page_gpu *owner, bool for_link,
                      struct labels *labels)
{
    const struct serve_options *options = page->input->options;
    const struct gpu *gpu = owner->gpu;
    const struct identity *identity = &gpu->monitor.identity;
    char device[24], model[VALUE_TEXT_SIZE];

    snprintf(device, sizeof(device), "nvidia%u", gpu->id);
    model_name(page, gpu, model);
    labels_add_number(labels, "gpu", gpu->id);
    labels_add(labels,
               for_link                 ? "gpu_uuid"
               : options->old_namespace ? "uuid"
                                        : "UUID",
               identity->uuid);
    labels_add(labels, "pci_bus_id", identity->bus_id);
    labels_add(labels, "device", device);
    labels_add(labels, for_link ? "model_name" : "modelName", model);
    if (owner->instance != NULL) {
        labels_add(labels, "GPU_I_PROFILE", owner->instance->monitor.identity.instance.profile);
        labels_add_number(labels, "GPU_I_ID", owner->instance_id);
    }
    if (!options->no_hostname)
        labels_add(labels, for_link ? "hostname" : options->hostname_label, options->hostname);
}

static const struct counter *next_label(const struct counters *counters, const char *after)
{
    const struct counter *next = NULL;

    for (const struct counter *row = counters->rows; row < counters->rows + counters->count;
         row++) {
        if (row->type == NULL && strcmp(row->name, after) > 0 &&
            (next == NULL || strcmp(row->name, next->name) < 0))
            next = row;
    }
    return next;
}

/* As a label, the latest Xid is on every row. Those of a later job or pod must not have it. */
static int64_t xid_for_label(const struct page_input *input, const struct page_gpu *gpu)
{
    const struct xid *latest = xid_ledger_latest(health_xids(gpu->gpu), gpu->instance_id);

    if (latest == NULL)
        return 0;
    struct holder_list *now =
        input->xid_holders != NULL ? holders_describe(input, gpu, latest->pid) : NULL;
    bool is_theirs = now == NULL || holder_list_equal(now, xid_holders_of_latest(input, gpu));
    holder_list_free(now);
    return is_theirs ? latest->code : 0;
}

static void add_label_fields(const struct page *page, struct page_gpu *gpu)
{
    const struct counters *counters = page->input->counters;

    for (const struct counter *row = next_label(counters, ""); row != NULL;
         row = next_label(counters, row->name)) {
        struct reading reading = page_reading(gpu, (size_t)(row - counters->rows));
        char value[VALUE_TEXT_SIZE];
        if (row->field->id == FIELD_XID)
            reading.value.integer = xid_for_label(page->input, gpu);
        if (reading.status != STATUS_OK || (row->field->id == FIELD_XID && !reading.value.integer))
            continue;
        page_format_value(page, row->field, &reading.value, value, sizeof(value));
        labels_add(&gpu->labels, row->name, value);
        labels_add(&gpu->field_labels, row->name, value);
    }
}

struct page_gpu page_gpu_of(const struct page_input *input, const struct gpu *gpu,
                            const struct gpu *instance)
{
    struct page_gpu out = {.gpu = gpu, .view = watch_view(input->watch, gpu), .instance_id = -1};

    if (instance != NULL) {
        out.instance = instance;
        out.instance_view = watch_view(input->watch, instance);
        out.instance_id = (int)instance->monitor.identity.instance.id;
        out.instance_uuid = instance->monitor.identity.instance.uuid;
    }
    out.divided = instance == NULL && !page_shows_whole(input, gpu);
    return out;
}

void page_add_own_labels(const struct page_gpu *gpu, struct labels *labels)
{
    labels_add_number(labels, "gpu", gpu->gpu->id);
    labels_add(labels, "UUID", gpu->gpu->monitor.identity.uuid);
    if (gpu->instance != NULL)
        labels_add_number(labels, "GPU_I_ID", gpu->instance_id);
}

static bool has_instances_on_page(const struct page_input *input, const struct gpu *gpu)
{
    for (unsigned i = 0; i < gpu->instance_count; i++) {
        if (watch_view(input->watch, gpu->instances[i]) != NULL)
            return true;
    }
    return false;
}

bool page_shows_whole(const struct page_input *input, const struct gpu *gpu)
{
    const struct selector *devices = &input->options->devices;

    return !has_instances_on_page(input, gpu) ||
           (devices->kind == '+' && selector_has_gpu(devices, gpu->id));
}

static void prepare_gpu(struct page *page, struct page_gpu *out, const struct gpu *gpu,
                        const struct gpu *instance)
{
    *out = page_gpu_of(page->input, gpu, instance);
    add_place(page, out, false, &out->labels);
    out->place_length = out->labels.text.length;
    add_label_fields(page, out);
    out->awaited = awaited_name(page, out);
    page_add_own_labels(out, &out->own_labels);
    out->has_instances_on_page = has_instances_on_page(page->input, gpu);
    health_of_gpu(gpu, &out->health);
}

static void prepare_owners(struct page *page, const struct gpu *gpu)
{
    if (page_shows_whole(page->input, gpu))
        prepare_gpu(page, &page->gpus[page->gpu_count++], gpu, NULL);
    else
        prepare_gpu(page, &page->divided[page->divided_count++], gpu, NULL);
    for (unsigned i = 0; i < gpu->instance_count; i++) {
        if (watch_view(page->input->watch, gpu->instances[i]) != NULL)
            prepare_gpu(page, &page->gpus[page->gpu_count++], gpu, gpu->instances[i]);
    }
}

static void free_owners(struct page_gpu *owners, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        labels_free(&owners[i].labels);
        labels_free(&owners[i].field_labels);
        labels_free(&owners[i].own_labels);
        holders_free(&owners[i].holders);
    }
    free(owners);
}

static void render_links(struct page *page, const struct page_gpu *gpu, const struct field *field,
                         struct metric_family *family)
{
    for (unsigned link = 0; field->entity == ENTITY_LINK && link < MAX_LINKS; link++) {
        struct reading reading = view_read_link(gpu->view, field, link);
        if (!shows_link(gpu, field, link) || reading.status != STATUS_OK)
            continue;
        labels_add_number(page_scratch(page), "nvlink", link + 1);
        add_place(page, gpu, true, &page->scratch);
        family_row(family, &page->scratch, NULL, "%.0f", reading.value.real);
    }
}

static bool is_of_xids(const struct field *field)
{
    return field->id == FIELD_XID || field->id == FIELD_EXP_XID_COUNT ||
           field->id == FIELD_EXP_XID_TOTAL;
}

/* Before 4.9.0, each instance repeats its GPU's values, and the GPU has no rows beside them. */
static bool has_rows_of(const struct page *page, const struct page_gpu *gpu,
                        const struct field *field)
{
    if (field->entity == ENTITY_LINK)
        return gpu->instance == NULL;
    if (!page->form->has_mig_rows_by_level)
        return !gpu->divided;
    if (is_of_xids(field))
        return true;
    return field_is_per_instance(field) ? !gpu->divided : gpu->instance == NULL;
}

static void render_device(struct page *page, struct page_gpu *gpu, size_t row,
                          struct metric_family *family)
{
    const struct field *field = page->input->counters->rows[row].field;

    if (!has_rows_of(page, gpu, field))
        return;
    if (field->entity == ENTITY_LINK) {
        render_links(page, gpu, field, family);
        return;
    }
    struct reading reading = page_reading(gpu, row);
    if (reading.status != STATUS_OK || !monitor_is_identified(&gpu->gpu->monitor))
        return;
    if (field->kind == KIND_DERIVED)
        render_event_rows(page, gpu, row, family);
    else
        device_field_rows(page, gpu, family, field, &reading);
}

static void render_counter(struct page *page, size_t row)
{
    const struct counter *counter = &page->input->counters->rows[row];
    struct metric_family family = {page->text, counter->name, counter->type, counter->help, false};

    if (is_ratio_in_percent(page, counter->field) && strcmp(family.help, counter->field->help) == 0)
        family.help = field_by_id(FIELD_GPU_UTIL)->help;
    if (counter->field->id == FIELD_EXP_SYSTEM_HEALTH) {
        render_system_health(page, row, &family);
        return;
    }
    if (field_is_of_policies(counter->field)) {
        render_policies(page, counter->field, &family);
        return;
    }
    for (size_t i = 0; i < page->gpu_count; i++)
        render_device(page, &page->gpus[i], row, &family);
    for (size_t i = 0; i < page->divided_count; i++)
        render_device(page, &page->divided[i], row, &family);
}

void page_render(const struct page_input *input, struct buffer *text)
{
    struct page page = {.input = input,
                        .form = release_form(input->options->release),
                        .text = text,
                        .now_ns = clock_now_ns()};
    size_t count = 0, with_instances = 0;

    FOR_EACH_GPU(gpu, input->engine) {
        count += 1 + gpu->instance_count;
        with_instances += gpu->instance_count > 0;
    }
    page.divided = xcalloc(with_instances, sizeof(*page.divided));
    page.gpus = xcalloc(count, sizeof(*page.gpus));
    FOR_EACH_GPU(gpu, input->engine) {
        if (watch_view(input->watch, gpu) != NULL)
            prepare_owners(&page, gpu);
    }
    holders_find(&page);
    for (size_t row = 0; row < input->counters->count; row++) {
        if (input->counters->rows[row].type != NULL)
            render_counter(&page, row);
    }
    render_own_metrics(&page);
    render_workload_metrics(&page);
    free_owners(page.gpus, page.gpu_count);
    free_owners(page.divided, page.divided_count);
    labels_free(&page.scratch);
}
