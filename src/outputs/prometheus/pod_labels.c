#include "outputs/prometheus/pod_labels.h"

#include "codec/json_text.h"
#include "outputs/prometheus/exposition.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define GUARD "label_"

enum {
    MAX_KEY_BYTES = 317 /* as in Kubernetes */
};

struct label {
    char name[sizeof(GUARD) + MAX_KEY_BYTES];
    const char *key, *value;
};

typedef bool naming_rule(char *name, const struct serve_options *options);

static bool is_among(const char *name, const char *const *names)
{
    while (*names != NULL && strcmp(name, *names) != 0)
        names++;
    return *names != NULL;
}

static bool is_dra(char *name, const struct serve_options *options)
{
    (void)options;
    return strncmp(name, "dra_", strlen("dra_")) == 0;
}

/* dcgm-exporter drops the first kind of name. With the second, its page does not parse. */
static bool guard(char *name, const struct serve_options *options)
{
    static const char *const dropped[] = {"container",     "namespace", "pod",     "container_name",
                                          "pod_namespace", "pod_name",  "pod_uid", "vgpu",
                                          "err_code",      "err_msg",   "hpc_job", NULL};
    static const char *const taken[] = {
        "gpu",         "UUID",          "uuid",        "pci_bus_id",        "device",
        "modelName",   "GPU_I_PROFILE", "GPU_I_ID",    "window_size_in_ms", "xid",
        "clock_event", "peer_gpu",      "link_status", "health_error_code", "health_watch",
        NULL};

    if (is_among(name, dropped) || is_dra(name, options))
        return false;
    if (is_among(name, taken) || strcmp(name, options->hostname_label) == 0 ||
        isdigit((unsigned char)name[0]) || strncmp(name, "__", 2) == 0) {
        memmove(name + strlen(GUARD), name, strlen(name) + 1);
        memcpy(name, GUARD, sizeof(GUARD) - 1);
    }
    return true;
}

static int by_name_then_key(const void *left, const void *right)
{
    const struct label *a = left, *b = right;
    int order = strcmp(a->name, b->name);

    return order != 0 ? order : strcmp(a->key, b->key);
}

/* Of the keys that come to the same name, the first in byte order is kept. */
static void add_sorted(json_t *object, naming_rule *rule, const struct serve_options *options,
                       struct buffer *out)
{
    if (json_object_size(object) == 0)
        return;
    struct label *labels = xcalloc(json_object_size(object), sizeof(*labels));
    size_t count = 0;

    for (void *at = json_object_iter(object); at != NULL; at = json_object_iter_next(object, at)) {
        struct label *label = &labels[count];
        label->key = json_object_iter_key(at);
        label->value = json_string_value(json_object_iter_value(at));
        if (label->value == NULL || label->key[0] == '\0' || strlen(label->key) > MAX_KEY_BYTES)
            continue;
        TEXT_COPY(label->name, label->key);
        for (char *c = label->name; *c != '\0'; c++) {
            if (!isascii(*c) || !isalnum((unsigned char)*c))
                *c = '_';
        }
        count += rule(label->name, options);
    }
    qsort(labels, count, sizeof(*labels), by_name_then_key);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || strcmp(labels[i].name, labels[i - 1].name) != 0)
            labels_add(out, labels[i].name, labels[i].value);
    }
    free(labels);
}

void pod_labels_copy(const json_t *claim, const struct serve_options *options, struct buffer *out)
{
    add_sorted(json_object_get(claim, "labels"), guard, options, out);
}

void pod_labels_identify(const json_t *claim, struct pod_naming naming, struct buffer *out)
{
    labels_add(out, naming.old_namespace ? "container_name" : "container",
               member_text(claim, "container"));
    if (naming.with_dra)
        add_sorted(json_object_get(claim, "dra"), is_dra, NULL, out);
    if (naming.old_namespace) {
        labels_add(out, "pod_name", member_text(claim, "pod"));
        labels_add(out, "pod_namespace", member_text(claim, "namespace"));
    } else {
        labels_add(out, "namespace", member_text(claim, "namespace"));
        labels_add(out, "pod", member_text(claim, "pod"));
    }
    if (naming.with_uid)
        labels_add(out, "pod_uid", member_text(claim, "uid"));
    if (naming.share >= 0)
        labels_add_number(out, "vgpu", naming.share);
}
