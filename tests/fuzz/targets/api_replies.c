/*
 * The API server's replies, one a line, as slices, pods and a ConfigMap. A line that starts with !
 * comes with status 404, and one with ? with 500. The last line is given again and again.
 */
#include "base/log.h"
#include "fuzz.h"
#include "services/workloads/claims.h"
#include "services/workloads/kubernetes/api.h"
#include "services/workloads/kubernetes/claims.h"
#include "services/workloads/kubernetes/grpc.h"
#include "services/workloads/kubernetes/https.h"

#include <ctype.h>
#include <string.h>
#include <unistd.h>

enum {
    MOST_REQUESTS = 1000
};

static struct {
    const uint8_t *at, *end;
    unsigned requests;
} input;

static char account_dir[] = "/tmp/warpgauge-fuzz-XXXXXX", token_path[64];

/* In place of the real one: the pod n/p holds the device d, and the DRA device o/e. */
bool grpc_call(const char *socket_path, const char *method, int stop_fd, struct buffer *message,
               struct buffer *error)
{
    buffer_add(message, "\012\072\012\001p\022\001n\032\062\012\001c"
                        "\022\023\012\016nvidia.com/gpu\022\001d"
                        "\052\030\042\026\022\016gpu.nvidia.com\032\001o\042\001e");
    return true;
}

/* Likewise. */
int https_get(const struct https_request *request, struct buffer *body, struct buffer *error)
{
    const uint8_t *line = input.at, *end = memchr(line, '\n', (size_t)(input.end - line));

    REQUIRE(++input.requests < MOST_REQUESTS);
    for (const char *c = request->path; *c != '\0'; c++)
        REQUIRE(isalnum((unsigned char)*c) || strchr("/?&=%.-", *c) != NULL);
    if (end != NULL)
        input.at = end + 1;
    else
        end = input.end;
    int status = line == end ? 200 : *line == '!' ? 404 : *line == '?' ? 500 : 200;
    line += status != 200;
    if (line < end)
        buffer_append(body, line, (size_t)(end - line));
    return status;
}

static void remove_account(void)
{
    unlink(token_path);
    rmdir(account_dir);
}

static void make_account(void)
{
    REQUIRE(mkdtemp(account_dir) != NULL);
    snprintf(token_path, sizeof(token_path), "%s/token", account_dir);
    FILE *token = fopen(token_path, "w");
    REQUIRE(token != NULL && fputs("secret", token) >= 0 && fclose(token) == 0);
    atexit(remove_account);
    setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1", 1);
    setenv("KUBERNETES_SERVICE_PORT", "1", 1);
    setenv("NODE_NAME", "node", 1);
    log_configure(LEVEL_ERROR, false);
}

static void keep_item(void *items, const json_t *item)
{
    json_array_append(items, (json_t *)item);
}

/* Read an item at a time, a page holds what it does as one tree. */
static void compare_with_tree(void)
{
    struct buffer page = {0}, next = {0}, error = {0};
    json_t *items = json_array();

    https_get(&(struct https_request){.path = ""}, &page, NULL);
    bool well = list_page_read(&page, keep_item, items, &next, &error);
    REQUIRE(well == (error.length == 0));
    json_t *tree = page.length > 0 && memchr(page.data, '\\', page.length) == NULL
                       ? json_loadb(page.data, page.length, JSON_REJECT_DUPLICATES, NULL)
                       : NULL;
    if (json_is_array(json_object_get(tree, "items")) && memchr(page.data, 0, page.length) == NULL)
        REQUIRE(well && json_equal(items, json_object_get(tree, "items")));
    json_decref(tree);
    json_decref(items);
    buffer_free(&page);
    buffer_free(&next);
    buffer_free(&error);
}

/* Whatever the server says, the kubelet's claim stands, and an attached engine can read it. */
static void join_claims(void)
{
    const struct serve_options options = {
        .cluster = {"kubelet", account_dir, .pod_labels = true, .pod_uid = true, .dra = true}};
    struct claims *claims = claims_new(&options, -1);

    REQUIRE(claims_ask_kubelet(claims));
    claims_ask_api_server(claims, true);
    struct claim_set *described = claims_describe(claims);
    REQUIRE(claim_set_fits(described) && described->count >= 1);
    struct buffer text = {0};
    claim_set_write(described, &text);
    struct claim_set *relayed = claim_set_read(&text);
    REQUIRE(relayed != NULL && claim_set_equal(relayed, described));
    FOR_EACH(claim, *described)
        REQUIRE(strcmp(claim->pod, "p") == 0);
    buffer_free(&text);
    claim_set_release(relayed);
    claim_set_release(described);
    claims_free(claims);
}

static void read_configmap(void)
{
    struct buffer text = {0}, error = {0};
    bool found =
        api_read_configmap(&(struct api){account_dir, -1}, "n:c", "metrics", &text, &error);

    REQUIRE(found == (error.length == 0) && (found || text.length == 0));
    buffer_free(&text);
    buffer_free(&error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static void (*const readers[])(void) = {compare_with_tree, join_claims, read_configmap};

    if (token_path[0] == '\0')
        make_account();
    for (size_t i = 0; i < ARRAY_LEN(readers); i++) {
        input.at = data;
        input.end = data + size;
        input.requests = 0;
        readers[i]();
    }
    return 0;
}
