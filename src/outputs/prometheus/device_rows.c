/* A device's DCGM_* row, repeated for the pods and jobs that hold it. */
#include "outputs/prometheus/pod_labels.h"
#include "outputs/prometheus/pod_use.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct device_row {
    const struct page_gpu *gpu;
    const struct holders *holders;
    struct further_labels more;
    size_t job_count;
};

/* One list for each job. */
static void add_lists(const struct device_row *row, const struct labels *copied,
                      const struct labels *identity, struct label_lists *lists)
{
    const struct page_gpu *gpu = row->gpu;
    size_t count = row->job_count > 0 ? row->job_count : 1;

    lists->items = xrealloc(lists->items, lists->count + count, sizeof(*lists->items));
    for (size_t i = 0; i < count; i++) {
        struct buffer labels = {0};
        buffer_append(&labels, gpu->labels.text.data, gpu->place_length);
        labels_merge(&labels, &gpu->field_labels, row->more.with_copied, copied);
        labels_merge(&labels, row->more.with_identity, identity,
                     i < row->job_count ? &row->holders->jobs[i] : NULL);
        lists->items[lists->count++] = labels;
    }
}

static void add_holders_lists(const struct device_row *row, struct label_lists *lists)
{
    const struct device_pods *pods = row->holders->pods;

    if (device_pods_keep_plain_row(pods))
        add_lists(row, NULL, NULL, lists);
    for (size_t i = 0; i < pods->count; i++) {
        if (pods->items[i].labels_rows)
            add_lists(row, &pods->items[i].copied, &pods->items[i].identity, lists);
    }
}

static void write_lists(struct metric_family *family, const struct label_lists *lists,
                        const char *value)
{
    for (size_t i = 0; i < lists->count; i++)
        family_merged_row(family, lists->items[i].data, value);
}

static void write_rows(const struct device_row *row, struct metric_family *family,
                       const struct labels *copied, const struct labels *identity,
                       const char *value)
{
    struct label_lists lists = {0};

    add_lists(row, copied, identity, &lists);
    write_lists(family, &lists, value);
    label_lists_free(&lists);
}

static struct device_row begin_row(const struct page *page, const struct page_gpu *gpu)
{
    return (struct device_row){.gpu = gpu,
                               .holders = &gpu->holders,
                               .job_count =
                                   page->input->options->join_only ? 0 : gpu->holders.job_count};
}

void device_rows_prepare(const struct page *page, struct page_gpu *gpu)
{
    struct device_row row = begin_row(page, gpu);

    if (!page->input->options->join_only && gpu->holders.pods->row_count + row.job_count > 0)
        add_holders_lists(&row, &gpu->holders.rows);
}

struct label_lists device_row_labels(const struct page_gpu *gpu, const struct holders *holders,
                                     struct further_labels more)
{
    struct device_row row = {
        .gpu = gpu, .holders = holders, .more = more, .job_count = holders->job_count};
    struct label_lists lists = {0};

    add_holders_lists(&row, &lists);
    return lists;
}

void device_row(const struct page_gpu *gpu, struct metric_family *family, const struct labels *more,
                const char *value_format, ...)
{
    char value[64];
    va_list arguments;

    va_start(arguments, value_format);
    vsnprintf(value, sizeof(value), value_format, arguments);
    va_end(arguments);
    if (gpu->holders.rows.count == 0) {
        family_row(family, &gpu->labels, more, "%s", value);
        return;
    }
    if (more == NULL) {
        write_lists(family, &gpu->holders.rows, value);
        return;
    }
    struct label_lists lists =
        device_row_labels(gpu, &gpu->holders, (struct further_labels){.with_copied = more});
    write_lists(family, &lists, value);
    label_lists_free(&lists);
}

/* As the field has it. pod_use.c gives bytes and percent. */
static struct value in_unit_of(const struct field *field, int64_t amount)
{
    if (field->id == FIELD_MEMORY_USED)
        amount /= (int64_t)MIB;
    return (struct value){.integer = amount, .real = (double)amount * field->scale};
}

static void write_own_use(const struct page *page, const struct device_row *row,
                          struct metric_family *family, const struct pod_use *use,
                          const struct pod_holder *pod)
{
    struct pod_naming naming = {page->input->options->old_namespace, true, true, pod->share};
    int64_t amount = pod_use_of(use, pod->claim);
    struct labels identity = {0};
    char text[64];

    if (amount < 0)
        return;
    struct value value = in_unit_of(use->field, amount);
    page_format_value(page, use->field, &value, text, sizeof(text));
    pod_labels_identify(pod->claim, naming, &identity);
    write_rows(row, family, &pod->copied, &identity, text);
    labels_free(&identity);
}

/*
 * Only GPU instances are measured. Their memory is that of a sole compute instance, and their
 * activity that of one which fills them. Any other value stays the GPU instance's, so sums hold.
 */
static const struct entity *compute_instance_of(const struct page_gpu *gpu,
                                                const struct field *field)
{
    const struct entity *part = gpu->instance != NULL ? gpu->instance->entity.first_child : NULL;

    if (part == NULL || part->next_sibling != NULL || field->id == FIELD_DRAM)
        return NULL;
    bool fills = strcmp(entity_profile(part), entity_profile(part->parent)) == 0;
    return fills || field->kind == KIND_DEVICE ? part : NULL;
}

void device_field_rows(struct page *page, const struct page_gpu *gpu, struct metric_family *family,
                       const struct field *field, const struct reading *reading)
{
    const struct entity *part =
        page->form->has_mig_rows_by_level ? compute_instance_of(gpu, field) : NULL;
    struct device_row row = begin_row(page, gpu);
    char value[64];

    page_format_value(page, field, &reading->value, value, sizeof(value));
    if (part != NULL) {
        labels_add_number(page_scratch(page), "GPU_CI_ID", part->number);
        row.more.with_copied = &page->scratch;
    }
    if (!page->input->options->virtual_gpus || !pod_use_covers(field)) {
        device_row(gpu, family, row.more.with_copied, "%s", value);
        return;
    }
    struct pod_use use = pod_use_survey(gpu, field, reading_number(field, reading));

    write_rows(&row, family, NULL, NULL, value);
    for (size_t i = 0; i < gpu->holders.pods->count; i++) {
        const struct pod_holder *pod = &gpu->holders.pods->items[i];
        if (pod->labels_rows && !pod->claim->is_of_runtime)
            write_own_use(page, &row, family, &use, pod);
        else if (pod->labels_rows && !page->input->options->join_only)
            write_rows(&row, family, NULL, &pod->identity, value);
    }
}
