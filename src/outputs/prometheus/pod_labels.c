#include "outputs/prometheus/pod_labels.h"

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

static bool is_among(const char *name, const char *const *names)
{
    while (*names != NULL && strcmp(name, *names) != 0)
        names++;
    return *names != NULL;
}

/* dcgm-exporter drops the first kind of name. With the second, its page does not parse. */
static bool guard(char *name, const struct serve_options *options)
{
    static const char *const dropped[] = {"container",     "namespace", "pod",     "container_name",
                                          "pod_namespace", "pod_name",  "pod_uid", "vgpu",
                                          "err_code",      "err_msg",   "hpc_job", NULL};
    static const char *const taken[] = {"gpu",
                                        "UUID",
                                        "uuid",
                                        "pci_bus_id",
                                        "device",
                                        "modelName",
                                        "GPU_I_PROFILE",
                                        "GPU_I_ID",
                                        "window_size_in_ms",
                                        "xid",
                                        "clock_event",
                                        "peer_gpu",
                                        "link_status",
                                        "health_error_code",
                                        "health_watch",
                                        "health_error_category",
                                        "health_error_severity",
                                        "GPU_CI_ID",
                                        NULL};

    if (is_among(name, dropped) || strncmp(name, "dra_", strlen("dra_")) == 0)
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
void pod_labels_copy(const struct claim *claim, const struct serve_options *options,
                     struct labels *out)
{
    if (claim->labels.count == 0)
        return;
    struct label *labels = xcalloc(claim->labels.count, sizeof(*labels));
    size_t count = 0;

    FOR_EACH(pair, claim->labels) {
        struct label *label = &labels[count];
        label->key = pair->key;
        label->value = pair->value;
        if (label->key[0] == '\0' || strlen(label->key) > MAX_KEY_BYTES)
            continue;
        TEXT_COPY(label->name, label->key);
        for (char *c = label->name; *c != '\0'; c++) {
            if (!isascii(*c) || !isalnum((unsigned char)*c))
                *c = '_';
        }
        count += guard(label->name, options);
    }
    qsort(labels, count, sizeof(*labels), by_name_then_key);
    for (size_t i = 0; i < count; i++) {
        if (i == 0 || strcmp(labels[i].name, labels[i - 1].name) != 0)
            labels_add(out, labels[i].name, labels[i].value);
    }
    free(labels);
}

void pod_labels_identify(const struct claim *claim, struct pod_naming naming, struct labels *out)
{
    if (claim->is_of_runtime) {
        labels_add(out, "container", claim->container);
        return;
    }
    labels_add(out, naming.old_namespace ? "container_name" : "container", claim->container);
    for (enum dra_name name = 0; naming.with_dra && claim->dra != NULL && name < DRA_NAME_COUNT;
         name++) {
        if (claim->dra->of[name][0] != '\0')
            labels_add(out, dra_label(name), claim->dra->of[name]);
    }
    if (naming.old_namespace) {
        labels_add(out, "pod_name", claim->pod);
        labels_add(out, "pod_namespace", claim->namespace);
    } else {
        labels_add(out, "namespace", claim->namespace);
        labels_add(out, "pod", claim->pod);
    }
    if (naming.with_uid)
        labels_add(out, "pod_uid", claim->uid);
    if (naming.share >= 0)
        labels_add_number(out, "vgpu", naming.share);
}
