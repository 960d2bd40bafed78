#include "compat/dcgmi/diag/table.h"

#include "base/text.h"
#include "compat/dcgmi/layout.h"
#include "compat/dcgmi/version.h"

#include <inttypes.h>
#include <string.h>

enum {
    LINE_CHARACTERS = 45
};

static const struct fixed layout = {27, 48};

/* The first two begin and end with a bar. */
static void print_heading(const char *title)
{
    char edge = strcmp(title, "Metadata") == 0 || strcmp(title, "Deployment") == 0 ? '|' : '+';

    print_repeated('-', layout.left + 1 - printf("%c-----  %s  ", edge, title));
    putchar('+');
    print_repeated('-', layout.right);
    printf("%c\n", edge);
}

static void print_wrapped(const char *key, const char *text)
{
    char *shown = xstrdup(text), *at = shown;

    text_make_printable(shown);
    do {
        const char *start = at;
        for (int count = 0; count < LINE_CHARACTERS && *at != '\0'; count++)
            at += text_utf8_length(at);
        fixed_row(layout, start == shown ? key : "", "%.*s", (int)(at - start), start);
    } while (*at != '\0');
    free(shown);
}

static void print_metadata(const struct check_report *report)
{
    struct buffer ids = {0};

    FOR_EACH(gpu, report->gpus) {
        if (gpu->device_id.known)
            buffer_printf(&ids, "%s%04" PRIx64, ids.length > 0 ? ", " : "",
                          (uint64_t)gpu->device_id.value);
    }
    print_heading("Metadata");
    print_wrapped("DCGM Version", DCGM_INTERFACE_VERSION);
    print_wrapped("Driver Version Detected", report->driver);
    print_wrapped("GPU Device IDs Detected", ids.length > 0 ? ids.data : "");
    buffer_free(&ids);
}

static void print_messages(const struct diag_result *result, bool with_notes)
{
    char key[32];

    FOR_EACH(message, result->messages) {
        const char *kind = message->error != NULL ? "Warning" : "Info";
        snprintf(key, sizeof(key), "%s: GPU%" PRId64, kind, result->gpu.value);
        if (message->error != NULL || with_notes)
            print_wrapped(result->gpu.known ? key : kind, message->text);
    }
}

void diag_print_table(const struct diag_run *run, bool verbose)
{
    const char *category = "";

    puts("Successfully ran diagnostic for group.");
    fixed_rule(layout, '-');
    fixed_row(layout, "Diagnostic", "Result");
    fixed_rule(layout, '=');
    print_metadata(run->report);
    FOR_EACH(test, run->tests) {
        const struct diag_test_row *row = &diag_tests[test->test];
        if (strcmp(category, row->category) != 0)
            print_heading(category = row->category);
        fixed_row(layout, row->name, "%s", diag_status_word(test->status, true));
        print_messages(&test->node, verbose);
        FOR_EACH(gpu, test->gpus) {
            fixed_row(layout, "", "GPU%" PRId64 ": %s", gpu->gpu.value,
                      diag_status_word(gpu->status, false));
            print_messages(gpu, verbose || gpu->status == DIAG_SKIP);
        }
    }
    fixed_rule(layout, '-');
}
