/* One page that holds its data, its style and its script. */
#include "tools/report/columns.h"
#include "tools/report/exports.h"

extern const char report_page_html[], report_style_css[], report_plot_js[], report_page_js[];

/* With no "<" in it, no text can end the script element that it stands in. */
static int write_escaped(const char *bytes, size_t size, void *to)
{
    for (size_t i = 0; i < size; i++) {
        if (bytes[i] == '<')
            fputs("\\u003c", to);
        else
            fputc(bytes[i], to);
    }
    return 0;
}

static void write_item(json_t *item, FILE *to)
{
    json_dump_callback(item, write_escaped, to,
                       JSON_COMPACT | JSON_ENSURE_ASCII | JSON_REAL_PRECISION(12));
    fputs(",\n", to);
    json_decref(item);
}

void export_html(struct capture_reader *reader, const struct summary *summary, FILE *to)
{
    fprintf(to, "%s<style>\n%s</style>\n", report_page_html, report_style_css);
    fputs("<script>\n\"use strict\";\nconst capture = {\nsummary: ", to);
    write_item(summary_json(summary), to);
    fputs("overview: [\n", to);
    columns_of_overview(reader, summary, write_item, to);
    fputs("],\ncloseUp: [\n", to);
    if (summary->samples > CLOSE_UP_ENTRIES)
        columns_of_close_up(reader, write_item, to);
    fprintf(to, "]};\n%s%s</script>\n", report_plot_js, report_page_js);
}
