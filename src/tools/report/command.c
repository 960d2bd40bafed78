/* report: the summary of a capture, and its exports. */
#include "base/text.h"
#include "config/flags.h"
#include "tools/common/commands.h"
#include "tools/report/exports.h"
#include "tools/report/output.h"

#include <signal.h>
#include <string.h>

enum {
    CSV,
    TRACE,
    HTML,
    SUMMARY,
    PRODUCT_COUNT
};

struct report_request {
    const char *program, *capture;
    const char *paths[PRODUCT_COUNT]; /* NULL for what is not wanted */
    bool json, full_command;
};

static void print_text(struct capture_reader *reader, const struct summary *summary, FILE *to)
{
    (void)reader;
    summary_print(summary, to);
}

static void print_json(struct capture_reader *reader, const struct summary *summary, FILE *to)
{
    json_t *report = summary_json(summary);

    (void)reader;
    json_dumpf(report, to, JSON_INDENT(2) | JSON_REAL_PRECISION(10));
    fputc('\n', to);
    json_decref(report);
}

static bool fail(const struct report_request *request, const char *path, const struct reason *why)
{
    char shown[PATH_MAX];

    TEXT_COPY(shown, strcmp(path, OUTPUT_STANDARD) == 0 ? "standard output" : path);
    text_make_printable(shown);
    fprintf(stderr, "%s: %s: %s\n", request->program, shown, why->text);
    return false;
}

static bool produce(const struct report_request *request, struct capture_reader *reader)
{
    export_function *const writers[PRODUCT_COUNT] = {
        [CSV] = export_csv,
        [TRACE] = export_trace,
        [HTML] = export_html,
        [SUMMARY] = request->json ? print_json : print_text,
    };
    struct summary *summary = summary_new(reader);
    bool ok = true;

    for (size_t i = 0; i < PRODUCT_COUNT; i++) {
        struct output output;
        struct reason why;
        if (request->paths[i] == NULL)
            continue;
        enum status status = output_open(&output, request->paths[i], &why);
        if (status == STATUS_OK) {
            writers[i](reader, summary, output.stream);
            status = output_finish(&output, &why);
        }
        if (status != STATUS_OK)
            ok = fail(request, request->paths[i], &why);
    }
    if (summary->damage.status != STATUS_OK)
        ok = fail(request, request->capture, &summary->damage);
    summary_free(summary);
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
        if (strcmp(paths[i], OUTPUT_STANDARD) == 0 && !request->json)
            paths[SUMMARY] = NULL;
        for (size_t other = i + 1; other < PRODUCT_COUNT; other++) {
            if (paths[other] != NULL && strcmp(paths[i], paths[other]) == 0)
                return flags_fail(request->program, "two outputs cannot go to the same place");
        }
    }
    return PARSE_RUN;
}

static enum parse_outcome parse(struct report_request *request, int count, char **arguments)
{
    const struct flag flags[] = {
        {"json", NULL, NULL, FLAG_BOOL, &request->json, NULL, "Print the summary as JSON.", 0, 0},
        {"csv", NULL, NULL, FLAG_TEXT, &request->paths[CSV], "OUT", "Write every sample as CSV.", 0,
         0},
        {"trace", NULL, NULL, FLAG_TEXT, &request->paths[TRACE], "OUT",
         "Write a trace for Perfetto.", 0, 0},
        {"html", NULL, NULL, FLAG_TEXT, &request->paths[HTML], "OUT",
         "Write one self-contained page with plots.", 0, 0},
        {"full-command", NULL, NULL, FLAG_BOOL, &request->full_command, NULL,
         "Show the command's arguments, if the capture has them. They may hold secrets.", 0, 0},
    };
    struct command_line line = {
        .usage = "warpgauge report [flags] FILE",
        .summary = "Summarise a capture from `warpgauge record`, say what limited the GPU, and\n"
                   "export the samples. An OUT of - is standard output.",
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

int report_main(int count, char **arguments)
{
    struct report_request request = {.program = arguments[0]};
    enum parse_outcome outcome = parse(&request, count, arguments);
    struct capture_reader *reader;
    struct reason why;

    if (outcome != PARSE_RUN)
        return outcome == PARSE_FAILED;
    if (capture_open(request.capture, &reader, &why) != STATUS_OK)
        return !fail(&request, request.capture, &why);
    if (!request.full_command)
        capture_hide_arguments(reader);
    signal(SIGXFSZ, SIG_IGN); /* so that a limit on file size is an error like any other */

    bool ok = produce(&request, reader);
    capture_close(reader);
    return !ok;
}
