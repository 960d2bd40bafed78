#include "base/log.h"
#include "services/workloads/kubernetes/api.h"
#include "services/workloads/kubernetes/details.h"
#include "services/workloads/kubernetes/pod_resources.h"

#include <string.h>

enum {
    MAX_POD_LABELS_KIB = 32 /* so that one pod's labels cannot crowd out the others' */
};

struct pod_search {
    const struct kubernetes_options *options;
    const struct text_map *wanted;
    size_t label_bytes;
};

static bool make_key(const char *space, const char *name, struct buffer *key)
{
    if (space == NULL || name == NULL)
        return false;
    buffer_printf(key, "%s/%s", space, name);
    return true;
}

static bool key_of(const struct claim *claim, struct buffer *key)
{
    return make_key(claim->namespace, claim->pod, key);
}

/* Their texts are those of the JSON. */
static text_pairs allowed_labels(const struct kubernetes_options *options, json_t *labels,
                                 struct arena *arena)
{
    text_pairs allowed = {0};
    const char *key;
    json_t *value;

    json_object_foreach(labels, key, value) {
        if (options->pod_labels && api_name_at(labels, key) != NULL && strlen(key) < NAME_SIZE &&
            allow_list_has(options->allowed, key))
            *ARRAY_ADD(arena, &allowed) = (struct text_pair){key, json_string_value(value)};
    }
    text_pairs_sort(&allowed);
    return allowed;
}

static void keep_labels(struct pod_search *search, const char *pod, json_t *all,
                        struct details *out)
{
    struct arena arena = {0};
    text_pairs labels = allowed_labels(search->options, all, &arena);
    size_t bytes = codec_size_of_pairs(labels);

    if (bytes > (size_t)MAX_POD_LABELS_KIB << 10) {
        log_warn("the labels of the pod %s are left out: they take more than %d KiB", pod,
                 MAX_POD_LABELS_KIB);
    } else if (detail_labels_fit(bytes, &search->label_bytes)) {
        out->labels = text_pairs_copy(&out->arena, labels);
        out->label_bytes = bytes;
    }
    arena_free(&arena);
}

static void visit_pod(void *context, const json_t *pod)
{
    struct pod_search *search = context;
    const json_t *metadata = json_object_get(pod, "metadata");
    const char *uid = api_name_at(metadata, "uid");
    struct wanted_details *wanted = NULL;
    struct buffer key = {0};

    if (uid != NULL &&
        make_key(api_name_at(metadata, "namespace"), api_name_at(metadata, "name"), &key))
        wanted = text_map_get(search->wanted, key.data);
    if (wanted != NULL) {
        details_clear(&wanted->details);
        wanted->details.found = true;
        wanted->details.uid = arena_text(&wanted->details.arena, uid);
        keep_labels(search, key.data, json_object_get(metadata, "labels"), &wanted->details);
    }
    buffer_free(&key);
}

static bool fetch(const struct api *api, const struct kubernetes_options *options,
                  const struct text_map *wanted, struct buffer *error)
{
    struct pod_search search = {options, wanted, 0};
    const struct api_list list = {"/api/v1/pods", "", true, visit_pod, &search};

    if (api_list_on_node(api, &list, error) != API_DONE)
        return false;
    if (search.label_bytes > MAX_LABELS_MIB * MIB)
        log_warn("some pods' labels are left out: all together take more than %d MiB",
                 MAX_LABELS_MIB);
    return true;
}

const struct detail_source pod_details = {"pod labels and UIDs", key_of, fetch, false};
