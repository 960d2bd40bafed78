#include "services/workloads/kubernetes/details.h"

#include "base/log.h"
#include "services/workloads/kubernetes/pod_resources.h"

#include <string.h>

enum {
    MAX_POD_LABELS_KIB = 32 /* so that one pod's labels cannot crowd out the others' */
};

struct pod_search {
    const struct kubernetes_options *options;
    const json_t *wanted;
    json_t *found;
    size_t label_bytes;
};

static bool make_key(const json_t *object, const char *name_member, struct buffer *key)
{
    const char *space = json_string_value(json_object_get(object, "namespace"));
    const char *name = json_string_value(json_object_get(object, name_member));

    if (space == NULL || name == NULL)
        return false;
    buffer_printf(key, "%s/%s", space, name);
    return true;
}

static bool key_of(const json_t *claim, struct buffer *key)
{
    return make_key(claim, "pod", key);
}

static json_t *allowed_labels(const struct kubernetes_options *options, json_t *labels)
{
    json_t *allowed = json_object();
    const char *key;
    json_t *value;

    json_object_foreach(labels, key, value)
        if (options->pod_labels && detail_text(value) != NULL && strlen(key) < NAME_SIZE &&
            allow_list_has(options->allowed, key))
            json_object_set(allowed, key, value);
    return allowed;
}

static json_t *labels_to_keep(struct pod_search *search, const char *pod, json_t *all)
{
    json_t *labels = allowed_labels(search->options, all);

    if (json_dumpb(labels, NULL, 0, JSON_COMPACT) > (size_t)MAX_POD_LABELS_KIB << 10)
        log_warn("the labels of the pod %s are left out: they take more than %d KiB", pod,
                 MAX_POD_LABELS_KIB);
    else if (detail_labels_fit(labels, &search->label_bytes))
        return labels;
    json_object_clear(labels);
    return labels;
}

static void visit_pod(void *context, const json_t *pod)
{
    struct pod_search *search = context;
    const json_t *metadata = json_object_get(pod, "metadata");
    const char *uid = detail_text(json_object_get(metadata, "uid"));
    struct buffer key = {0};

    if (uid != NULL && make_key(metadata, "name", &key) &&
        json_object_get(search->wanted, key.data) != NULL) {
        json_t *labels = labels_to_keep(search, key.data, json_object_get(metadata, "labels"));

        json_object_set_new(search->found, key.data,
                            json_pack("{ss so}", "uid", uid, "labels", labels));
    }
    buffer_free(&key);
}

static json_t *fetch(const struct api *api, const struct kubernetes_options *options,
                     const json_t *wanted, struct buffer *error)
{
    struct pod_search search = {options, wanted, json_object(), 0};
    const struct api_list list = {"/api/v1/pods", "", true, visit_pod, &search};

    if (api_list_on_node(api, &list, error) != API_DONE) {
        json_decref(search.found);
        return NULL;
    }
    if (search.label_bytes > MAX_LABELS_MIB * MIB)
        log_warn("some pods' labels are left out: all together take more than %d MiB",
                 MAX_LABELS_MIB);
    return search.found;
}

const struct detail_source pod_details = {"pod labels and UIDs", key_of, fetch, false};
