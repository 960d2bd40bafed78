#include "services/workloads/kubernetes/api.h"

#include "base/clock.h"
#include "base/json_size.h"
#include "services/workloads/kubernetes/https.h"
#include "services/workloads/kubernetes/pod_resources.h"

#include <ctype.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WHOLE_OBJECTS "application/json"
#define METADATA_ONLY "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"

enum {
    MAX_TOKEN_BYTES = 65536,
    PAGE_ITEMS = 250,
    MAX_PAGES = 40,
    MAX_CONTINUE_BYTES = 4096,
};

const char *const api_dra_versions[] = {"v1", "v1beta2", "v1beta1"};

static const char *variable(const char *name, struct buffer *error)
{
    const char *value = getenv(name);

    if (value != NULL && value[0] != '\0')
        return value;
    buffer_printf(error, "$%s is not set", name);
    return NULL;
}

static bool find_server(struct https_request *request, struct buffer *error)
{
    const char *port;
    int64_t number;

    if ((request->host = variable("KUBERNETES_SERVICE_HOST", error)) == NULL ||
        (port = variable("KUBERNETES_SERVICE_PORT", error)) == NULL)
        return false;
    if (!parse_integer(port, 1, UINT16_MAX, &number)) {
        buffer_printf(error, "$KUBERNETES_SERVICE_PORT is \"%s\", which is not a port", port);
        return false;
    }
    request->port = (uint16_t)number;
    return true;
}

/* The kubelet replaces the file long before the token in it expires. */
static bool read_token(const struct api *api, struct buffer *token, struct buffer *error)
{
    char path[PATH_MAX];
    size_t length = 0;

    snprintf(path, sizeof(path), "%s/token", api->account_dir);
    int failure = buffer_read_file(token, path, MAX_TOKEN_BYTES);
    if (failure != 0) {
        buffer_printf(error, "cannot read %s: %s", path, buffer_read_problem(failure));
        return false;
    }
    while (length < token->length && isgraph((unsigned char)token->data[length]))
        length++;
    if (length == 0 || length + strspn(token->data + length, " \r\n") != token->length) {
        buffer_printf(error, "%s does not hold a token", path);
        return false;
    }
    token->data[length] = '\0';
    return true;
}

static bool is_too_large(const struct buffer *body)
{
    return json_count_values(body->data, body->length) > MAX_OBJECT_VALUES;
}

static void explain_refusal(int status, const struct buffer *body, struct buffer *error)
{
    json_t *reply = is_too_large(body) ? NULL : json_loadb(body->data, body->length, 0, NULL);
    const char *message = json_string_value(json_object_get(reply, "message"));

    buffer_printf(error, "HTTP status %d: %.400s", status, message ? message : "no reason given");
    json_decref(reply);
}

static enum api_outcome get(const struct api *api, struct https_request request,
                            struct buffer *body, struct buffer *error)
{
    char ca_file[PATH_MAX];
    struct buffer token = {0};
    struct buffer cause = {0};
    int status = 0;

    buffer_clear(body);
    snprintf(ca_file, sizeof(ca_file), "%s/ca.crt", api->account_dir);
    if (find_server(&request, error) && read_token(api, &token, error)) {
        request.ca_file = ca_file;
        request.token = token.data;
        request.stop_fd = api->stop_fd;
        status = https_get(&request, body, &cause);
        if (status != 0 && status != 200)
            explain_refusal(status, body, &cause);
        if (status != 200)
            buffer_printf(error, "API server %s port %d: %s", request.host, request.port,
                          cause.data);
    }
    buffer_free(&token);
    buffer_free(&cause);
    if (status == 200)
        return API_DONE;
    return status == 404 ? API_NOT_FOUND : API_FAILED;
}

static void add_escaped(struct buffer *url, const char *text)
{
    for (const unsigned char *c = (const unsigned char *)text; *c != '\0'; c++)
        buffer_printf(url, isalnum(*c) || *c == '-' || *c == '.' ? "%c" : "%%%02X", *c);
}

static void make_list_path(const struct api_list *list, const char *node, const struct buffer *next,
                           struct buffer *path)
{
    buffer_clear(path);
    buffer_printf(path, "%s?limit=%d&fieldSelector=spec.nodeName%%3D", list->path, PAGE_ITEMS);
    add_escaped(path, node);
    add_escaped(path, list->more_fields);
    /* Version 0 is served from the server's cache; without it etcd reads every node's objects. */
    buffer_add(path, next->length == 0 ? "&resourceVersion=0" : "&continue=");
    if (next->length > 0)
        add_escaped(path, next->data);
}

static bool may_go_on(unsigned pages, const struct buffer *next, struct buffer *error)
{
    if (next->length > MAX_CONTINUE_BYTES)
        buffer_printf(error, "the token for the next page is longer than %d bytes",
                      MAX_CONTINUE_BYTES);
    else if (next->length > 0 && pages == MAX_PAGES)
        buffer_printf(error, "the list has more than %d pages", MAX_PAGES);
    else
        return true;
    return false;
}

enum api_outcome api_list_on_node(const struct api *api, const struct api_list *list,
                                  struct buffer *error)
{
    struct https_request request = {.accept = list->metadata_only ? METADATA_ONLY : WHOLE_OBJECTS,
                                    .deadline_ns = clock_now_ns() + API_DEADLINE_NS};
    const char *node = variable("NODE_NAME", error);
    struct buffer path = {0};
    struct buffer page = {0};
    struct buffer next = {0};
    unsigned pages = 0;
    enum api_outcome outcome;

    if (node == NULL)
        return API_FAILED;
    do {
        make_list_path(list, node, &next, &path);
        request.path = path.data;
        outcome = get(api, request, &page, error);
        if (outcome == API_DONE &&
            !(list_page_read(&page, list->visit, list->context, &next, error) &&
              may_go_on(++pages, &next, error)))
            outcome = API_FAILED;
    } while (outcome == API_DONE && next.length > 0);
    buffer_free(&path);
    buffer_free(&page);
    buffer_free(&next);
    return outcome;
}

json_t *api_read_resource_claim(const struct api *api, const struct api_claim *claim,
                                struct buffer *error)
{
    struct https_request request = {.accept = WHOLE_OBJECTS, .deadline_ns = claim->deadline_ns};
    struct buffer path = {0};
    struct buffer body = {0};
    enum api_outcome outcome = API_NOT_FOUND;
    json_t *found = NULL;

    for (size_t i = 0; i < ARRAY_LEN(api_dra_versions) && outcome == API_NOT_FOUND; i++) {
        buffer_clear(error);
        buffer_clear(&path);
        buffer_printf(&path, "/apis/resource.k8s.io/%s/namespaces/", api_dra_versions[i]);
        add_escaped(&path, claim->space);
        buffer_add(&path, "/resourceclaims/");
        add_escaped(&path, claim->name);
        request.path = path.data;
        outcome = get(api, request, &body, error);
    }
    if (outcome == API_DONE && is_too_large(&body))
        buffer_printf(error, "a claim holds more than %d values", MAX_OBJECT_VALUES);
    else if (outcome == API_DONE && (found = json_loadb(body.data, body.length, 0, NULL)) == NULL)
        buffer_add(error, "the API server's reply is not JSON");
    buffer_free(&path);
    buffer_free(&body);
    return found;
}

static bool read_key(const struct buffer *body, const char *key, struct buffer *text,
                     struct buffer *error)
{
    if (is_too_large(body)) {
        buffer_printf(error, "it holds more than %d values", MAX_OBJECT_VALUES);
        return false;
    }
    json_t *map = json_loadb(body->data, body->length, 0, NULL);
    const char *value = json_string_value(json_object_get(json_object_get(map, "data"), key));
    bool found = value != NULL;

    if (found)
        buffer_add(text, value);
    else if (map == NULL)
        buffer_add(error, "the API server's reply is not JSON");
    else
        buffer_printf(error, "it has no key \"%s\"", key);
    json_decref(map);
    return found;
}

bool api_read_configmap(const struct api *api, const char *place, const char *key,
                        struct buffer *text, struct buffer *error)
{
    struct https_request request = {.accept = WHOLE_OBJECTS,
                                    .deadline_ns = clock_now_ns() + API_DEADLINE_NS};
    int space_length = (int)strcspn(place, ":");
    struct buffer path = {0};
    struct buffer body = {0};

    buffer_printf(&path, "/api/v1/namespaces/%.*s/configmaps/%s", space_length, place,
                  place + space_length + 1);
    request.path = path.data;
    bool found = get(api, request, &body, error) == API_DONE && read_key(&body, key, text, error);
    buffer_free(&path);
    buffer_free(&body);
    return found;
}

const char *api_name_at(const json_t *object, const char *key)
{
    const json_t *value = json_object_get(object, key);
    const char *text = json_string_value(value);
    size_t length = json_string_length(value);

    return text != NULL && length < NAME_SIZE && strlen(text) == length ? text : NULL;
}
