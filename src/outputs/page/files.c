#include "outputs/page/files.h"

extern const char web_index_html[], web_style_css[], web_main_js[], web_cards_js[], web_dom_js[],
    web_findings_js[], web_measures_js[], web_plot_js[];

#define SCRIPT "text/javascript; charset=utf-8"

static const char policy[] = "default-src 'none'; script-src 'self'; style-src 'self'; "
                             "connect-src 'self'; img-src data:; base-uri 'none'; "
                             "form-action 'none'; require-trusted-types-for 'script'";

static struct file {
    const char *path, *type, *text;
    struct http_body *body; /* made when first asked for, so that it is gzipped only once */
} files[] = {
    {"/", "text/html; charset=utf-8", web_index_html, NULL},
    {"/page/style.css", "text/css; charset=utf-8", web_style_css, NULL},
    {"/page/main.js", SCRIPT, web_main_js, NULL},
    {"/page/cards.js", SCRIPT, web_cards_js, NULL},
    {"/page/dom.js", SCRIPT, web_dom_js, NULL},
    {"/page/findings.js", SCRIPT, web_findings_js, NULL},
    {"/page/measures.js", SCRIPT, web_measures_js, NULL},
    {"/page/plot.js", SCRIPT, web_plot_js, NULL},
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
