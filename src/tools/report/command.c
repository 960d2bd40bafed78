/* report: the summary of a capture, and its exports. */
#include "base/text.h"
#include "config/flags.h"
#include "tools/common/commands.h"
#include "tools/report/exports/exports.h"
#include "tools/report/json/json.h"
#include "tools/report/output.h"
#include "tools/report/text/text.h"

#include <signal.h>
#include <string.h>

enum {
    CSV,
    KERNEL_CSV,
    TRACE,
    HTML,
    SUMMARY,
    PRODUCT_COUNT
};

struct report_request {
    const char *program, *capture, *against;
    const char *paths[PRODUCT_COUNT]; /* NULL for what is not wanted */
    struct report_choices choices;
    bool json, brief;
    int64_t top;
};

static void print_json(json_t *json, FILE *to)
{
    json_dumpf(json, to, JSON_INDENT(2) | JSON_REAL_PRECISION(10));
    fputc('\n', to);
    json_decref(json);
}

/* `baseline` may be NULL. */
static void print_summary(const struct report_request *request, const struct capture_report *report,
                          const struct capture_report *baseline, FILE *to)
{
    if (request->json)
        print_json(baseline != NULL ? comparison_json(report, baseline) : report_json(report), to);
    else if (baseline != NULL)
        print_comparison(report, baseline, (size_t)request->top, to);
    else
        (request->brief ? print_brief : print_whole)(report, (size_t)request->top, to);
}

static bool fail(const struct report_request *request, const char *path, const struct reason *why)
{
    char shown[PATH_MAX];

    TEXT_COPY(shown, strcmp(path, OUTPUT_STANDARD) == 0 ? "standard output" : path);
    text_make_printable(shown);
    fprintf(stderr, "%s: %s: %s\n", request->program, shown, why->text);
    return false;
}

static bool produce(const struct report_request *request, const struct capture_report *report,
                    const struct capture_report *baseline)
{
    static export_function *const exports[SUMMARY] = {
        [CSV] = export_csv,
        [KERNEL_CSV] = export_kernel_csv,
        [TRACE] = export_trace,
        [HTML] = export_html,
    };
    bool ok = true;

    for (size_t i = 0; i < PRODUCT_COUNT; i++) {
        struct output output;
        struct reason why;
        if (request->paths[i] == NULL)
            continue;
        enum status status = output_open(&output, request->paths[i], &why);
        if (status == STATUS_OK) {
            if (i == SUMMARY)
                print_summary(request, report, baseline, output.stream);
            else
                exports[i](report, output.stream);
            status = output_finish(&output, &why);
        }
        if (status != STATUS_OK)
            ok = fail(request, request->paths[i], &why);
    }
    if (report_damage(report) != NULL)
        ok = fail(request, request->capture, report_damage(report));
    if (baseline != NULL && report_damage(baseline) != NULL)
        ok = fail(request, request->against, report_damage(baseline));
    return ok;
}

/* An export to standard output takes the place of the plain summary. */
static enum parse_outcome settle_paths(struct report_request *request)
{
    const char **paths = request->paths;

    paths[SUMMARY] = OUTPUT_STANDARD;
    for (size_t i = 0; i < SUMMARY; i++) {
        if (paths[i] == NULL)
            continue;
        if (paths[i][0] == '\0')
            return flags_fail(request->program, "an export needs the name of a file");
        if (strcmp(paths[i], OUTPUT_STANDARD) == 0 && !request->json && request->against == NULL)
            paths[SUMMARY] = NULL;
        for (size_t other = i + 1; other < PRODUCT_COUNT; other++) {
            if (paths[other] != NULL && output_is_same(paths[i], paths[other]))
                return flags_fail(request->program, "two outputs cannot go to the same place");
        }
    }
    return PARSE_RUN;
}

static enum parse_outcome parse(struct report_request *request, int count, char **arguments)
{
    const struct flag flags[] = {
        {"json", NULL, NULL, FLAG_BOOL, &request->json, NULL, "Print the summary as JSON.", 0, 0},
        {"brief", NULL, NULL, FLAG_BOOL, &request->brief, NULL,
         "Print only the summary that fits a screen.", 0, 0},
        {"top", NULL, NULL, FLAG_INTEGER, &request->top, "N",
         "How many kernels and ranges to print.", 1, MOST_OPERATIONS},
        {"gpu", NULL, NULL, FLAG_INTEGER, &request->choices.gpu, "N",
         "Report only this GPU of the capture; -1 is all.", REPORT_ALL_GPUS, 4096},
        {"against", NULL, NULL, FLAG_TEXT, &request->against, "FILE",
         "Show what has changed since this earlier capture.", 0, 0},
        {"csv", NULL, NULL, FLAG_TEXT, &request->paths[CSV], "OUT",
         "Write every sample and every launch as CSV.", 0, 0},
        {"kernel-csv", NULL, NULL, FLAG_TEXT, &request->paths[KERNEL_CSV], "OUT",
         "Write the table of kernels as CSV.", 0, 0},
        {"trace", NULL, NULL, FLAG_TEXT, &request->paths[TRACE], "OUT",
         "Write a trace for Perfetto.", 0, 0},
        {"html", NULL, NULL, FLAG_TEXT, &request->paths[HTML], "OUT",
         "Write one self-contained page with plots.", 0, 0},
        {"full-command", NULL, NULL, FLAG_BOOL, &request->choices.full_command, NULL,
         "Show the command's arguments, if the capture has them. They may hold secrets.", 0, 0},
    };
    struct command_line line = {
        .usage = "warpgauge report [flags] FILE",
        .summary =
            "Summarise a capture from `warpgauge profile` or `warpgauge record`, say what\n"
            "limited the GPU, and export samples and kernels. An OUT of - is standard output.",
        .example = "warpgauge report train.wgc --html train.html",
        .flags = flags,
        .flag_count = ARRAY_LEN(flags),
        .max_operands = 1};
    enum parse_outcome outcome = flags_parse(&line, count, arguments);

    if (outcome != PARSE_RUN)
        return outcome;
    if (line.operand_count == 0)
        return flags_fail(request->program, "name a capture; `warpgauge record` makes one");
    request->capture = line.operands[0];
    return settle_paths(request);
}

static bool load(const struct report_request *request, const char *path,
                 struct capture_report **out)
{
    struct reason why;

    return path == NULL || report_open(path, &request->choices, out, &why) == STATUS_OK ||
           fail(request, path, &why);
}

int report_main(int count, char **arguments)
{
    struct report_request request = {
        .program = arguments[0], .choices.gpu = REPORT_ALL_GPUS, .top = DEFAULT_TOP};
    enum parse_outcome outcome = parse(&request, count, arguments);
    struct capture_report *report = NULL, *baseline = NULL;

    if (outcome != PARSE_RUN)
        return outcome == PARSE_FAILED;
    signal(SIGXFSZ, SIG_IGN); /* so that a limit on file size is an error like any other */

    bool ok = load(&request, request.capture, &report) &&
              load(&request, request.against, &baseline) && produce(&request, report, baseline);
    report_close(report);
    report_close(baseline);
    return !ok;
}
