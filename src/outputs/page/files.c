#include "outputs/page/files.h"

#include "outputs/plot/plot.h"

extern const char web_index_html[], web_style_css[], web_main_js[], web_detail_js[], web_dom_js[],
    web_glance_js[], web_history_js[], web_incidents_js[], web_measures_js[], web_notes_js[],
    web_plots_js[], web_standing_js[], web_view_js[];

#define STYLE "text/css; charset=utf-8"
#define SCRIPT "text/javascript; charset=utf-8"

static const char policy[] = "default-src 'none'; script-src 'self'; style-src 'self'; "
                             "connect-src 'self'; img-src data:; base-uri 'none'; "
                             "form-action 'none'; require-trusted-types-for 'script'";

static struct file {
    const char *path, *type, *text;
    struct http_body *body; /* made when first asked for, so that it is gzipped only once */
} files[] = {
    {"/", "text/html; charset=utf-8", web_index_html, NULL},
    {"/page/plot.css", STYLE, plot_style, NULL},
    {"/page/style.css", STYLE, web_style_css, NULL},
    {"/page/plot.js", SCRIPT, plot_script, NULL},
    {"/page/main.js", SCRIPT, web_main_js, NULL},
    {"/page/detail.js", SCRIPT, web_detail_js, NULL},
    {"/page/dom.js", SCRIPT, web_dom_js, NULL},
    {"/page/glance.js", SCRIPT, web_glance_js, NULL},
    {"/page/history.js", SCRIPT, web_history_js, NULL},
    {"/page/incidents.js", SCRIPT, web_incidents_js, NULL},
    {"/page/measures.js", SCRIPT, web_measures_js, NULL},
    {"/page/notes.js", SCRIPT, web_notes_js, NULL},
    {"/page/plots.js", SCRIPT, web_plots_js, NULL},
    {"/page/standing.js", SCRIPT, web_standing_js, NULL},
    {"/page/view.js", SCRIPT, web_view_js, NULL},
};

static void serve_file(void *context, struct http_response *response)
{
    struct file *file = context;

    if (file->body == NULL)
        file->body = http_body_of(file->text);
    response->content_type = file->type;
    response->header_name = "Content-Security-Policy";
    response->header_value = policy;
    response->body = http_body_retain(file->body);
}

void web_add_file_routes(struct http_server *server)
{
    for (size_t i = 0; i < ARRAY_LEN(files); i++)
        http_server_route(server, files[i].path, serve_file, &files[i]);
}
