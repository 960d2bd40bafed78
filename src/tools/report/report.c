#include "tools/report/report.h"

#include "tools/report/text/text.h"

#include <inttypes.h>

enum status report_open(const char *path, const struct report_choices *choices,
                        struct capture_report **out, struct reason *why)
{
    struct capture_reader *reader;

    *out = NULL;
    enum status status = capture_open(path, &reader, why);
    if (status != STATUS_OK)
        return status;

    struct capture_report *report = xcalloc(1, sizeof(*report));
    report->reader = reader;
    report->trace = capture_trace(reader);
    if (!choices->full_command)
        capture_hide_arguments(reader);
    for (size_t position = 0; position < capture_gpu_count(reader); position++) {
        capture_select_gpu(reader, position);
        if (choices->gpu == REPORT_ALL_GPUS || choices->gpu == capture_header(reader)->gpu_index)
            report->gpus[report->gpu_count++] = summary_new(reader, (int)position);
    }
    if (report->gpu_count == 0) {
        report_close(report);
        reason_set(why, STATUS_ERROR, "it has no GPU %" PRId64, choices->gpu);
        return STATUS_ERROR;
    }
    *out = report;
    return STATUS_OK;
}

void report_close(struct capture_report *report)
{
    if (report == NULL)
        return;
    for (size_t i = 0; i < report->gpu_count; i++)
        summary_free(report->gpus[i]);
    capture_close(report->reader);
    free(report);
}

const struct reason *report_damage(const struct capture_report *report)
{
    for (size_t i = 0; i < report->gpu_count; i++) {
        if (report->gpus[i]->damage.status != STATUS_OK)
            return &report->gpus[i]->damage;
    }
    return NULL;
}

bool report_print_summary(const char *path, FILE *to)
{
    struct capture_report *report;
    struct reason why;

    if (report_open(path, &(struct report_choices){.gpu = REPORT_ALL_GPUS}, &report, &why) !=
        STATUS_OK) {
        fprintf(stderr, "warpgauge: the capture cannot be read: %s\n", why.text);
        return false;
    }
    print_brief(report, DEFAULT_TOP, to);

    bool whole = report_damage(report) == NULL;
    report_close(report);
    return whole;
}
