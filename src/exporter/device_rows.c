/* A device's DCGM_* row, repeated for the pods and jobs that hold it. */
#include "exporter/pod_labels.h"
#include "exporter/pod_use.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct row {
    struct family *family;
    const struct page_gpu *gpu;
    const char *first_run, *second_run; /* the series' further labels, by where they go; or NULL */
    size_t job_count;
};

static void write_rows(const struct row *row, const char *copied, const char *identity,
                       const char *value)
{
    const struct page_gpu *gpu = row->gpu;
    const char *label_fields = gpu->labels.data + gpu->place_length;
    struct buffer start = {0}, end = {0};

    buffer_append(&start, gpu->labels.data, gpu->place_length);
    labels_merge(&start, label_fields + (*label_fields == ','), row->first_run, copied);
    for (size_t i = 0; i == 0 || i < row->job_count; i++) {
        buffer_clear(&end);
        labels_merge(&end, row->second_run, identity,
                     i < row->job_count ? gpu->holders.jobs[i].data : NULL);
        family_row(row->family, &start, &end, "%s", value);
    }
    buffer_free(&start);
    buffer_free(&end);
}

static struct row begin_row(const struct page *page, const struct page_gpu *gpu,
                            struct family *family)
{
    return (struct row){.family = family,
                        .gpu = gpu,
                        .job_count = page->input->options->join_only ? 0 : gpu->holders.job_count};
}

void device_row(const struct page *page, const struct page_gpu *gpu, struct family *family,
                const struct buffer *more, const char *value_format, ...)
{
    const struct holders *holders = &gpu->holders;
    struct row row = begin_row(page, gpu, family);
    char value[64];
    va_list arguments;

    va_start(arguments, value_format);
    vsnprintf(value, sizeof(value), value_format, arguments);
    va_end(arguments);
    if (page->input->options->join_only || holders->pod_rows + holders->job_count == 0) {
        family_row(family, &gpu->labels, more, "%s", value);
        return;
    }
    if (more != NULL && strncmp(more->data, "err_", strlen("err_")) == 0)
        row.second_run = more->data;
    else if (more != NULL)
        row.first_run = more->data;
    if (holders->pod_rows == 0)
        write_rows(&row, NULL, NULL, value);
    for (size_t i = 0; i < holders->pod_count; i++) {
        if (holders->pods[i].labels_rows)
            write_rows(&row, holders->pods[i].copied.data, holders->pods[i].identity.data, value);
    }
}

static void write_own_use(const struct page *page, const struct row *row, const struct pod_use *use,
                          const struct pod_holder *pod)
{
    struct pod_naming naming = {page->input->options->old_namespace, true, true, pod->share};
    int64_t amount = pod_use_of(use, pod->claim);
    struct buffer identity = {0};
    char value[24];

    if (amount < 0)
        return;
    snprintf(value, sizeof(value), "%" PRId64, amount);
    pod_labels_identify(pod->claim, naming, &identity);
    write_rows(row, pod->copied.data, identity.data, value);
    buffer_free(&identity);
}

void device_field_rows(const struct page *page, const struct page_gpu *gpu, struct family *family,
                       const struct field *field, const char *value)
{
    if (!page->input->options->virtual_gpus ||
        (field->id != FIELD_GPU_UTIL && field->id != FIELD_MEMORY_USED)) {
        device_row(page, gpu, family, NULL, "%s", value);
        return;
    }
    struct row row = begin_row(page, gpu, family);
    struct pod_use use = pod_use_survey(gpu, field->id, strtod(value, NULL));

    write_rows(&row, NULL, NULL, value);
    for (size_t i = 0; i < gpu->holders.pod_count; i++) {
        if (gpu->holders.pods[i].labels_rows)
            write_own_use(page, &row, &use, &gpu->holders.pods[i]);
    }
}
