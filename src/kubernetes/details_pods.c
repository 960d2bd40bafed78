#include "kubernetes/details.h"

struct search {
    const struct kubernetes_options *options;
    const json_t *wanted;
    json_t *found;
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
        if (options->pod_labels && json_is_string(value) && allow_list_has(options->allowed, key))
            json_object_set(allowed, key, value);
    return allowed;
}

static void visit_pod(void *context, const json_t *pod)
{
    const struct search *search = context;
    const json_t *metadata = json_object_get(pod, "metadata");
    const char *uid = json_string_value(json_object_get(metadata, "uid"));
    struct buffer key = {0};

    if (uid != NULL && make_key(metadata, "name", &key) &&
        json_object_get(search->wanted, key.data) != NULL) {
        json_t *labels = allowed_labels(search->options, json_object_get(metadata, "labels"));

        json_object_set_new(search->found, key.data,
                            json_pack("{ss so}", "uid", uid, "labels", labels));
    }
    buffer_free(&key);
}

static json_t *fetch(const struct api *api, const struct kubernetes_options *options,
                     const json_t *wanted, struct buffer *error)
{
    struct search search = {options, wanted, json_object()};
    const struct api_list list = {"/api/v1/pods", "", true, visit_pod, &search};

    if (api_list_on_node(api, &list, error) == API_DONE)
        return search.found;
    json_decref(search.found);
    return NULL;
}

const struct detail_source pod_details = {"pod labels and UIDs", key_of, fetch};
