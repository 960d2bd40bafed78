#include "config/kubernetes_options.h"

#include <string.h>

void kubernetes_options_describe(struct kubernetes_options *options, struct flag *rows)
{
    const struct flag table[] = {
        {"pod-resources-kubelet-socket", NULL, "DCGM_POD_RESOURCES_KUBELET_SOCKET", FLAG_TEXT,
         &options->kubelet_socket, "PATH",
         "The kubelet's socket (default /var/lib/kubelet/pod-resources/kubelet.sock).", 0, 0},
        {"nvidia-resource-names", NULL, "NVIDIA_RESOURCE_NAMES", FLAG_LIST,
         &options->resource_names, "NAMES",
         "Further resources that are GPUs, for ids that hold no UUID.", 0, 0},
        {"kubernetes-enable-pod-labels", NULL, "DCGM_EXPORTER_KUBERNETES_ENABLE_POD_LABELS",
         FLAG_BOOL, &options->pod_labels, NULL, "Copy each pod's own labels.", 0, 0},
        {"kubernetes-pod-label-allowlist-regex", NULL,
         "DCGM_EXPORTER_KUBERNETES_POD_LABEL_ALLOWLIST_REGEX", FLAG_LIST, &options->patterns,
         "PATTERNS", "Copy only the pod labels whose keys match one of these.", 0, 0},
        {"kubernetes-enable-pod-uid", NULL, "DCGM_EXPORTER_KUBERNETES_ENABLE_POD_UID", FLAG_BOOL,
         &options->pod_uid, NULL, "Add the pod_uid label.", 0, 0},
        {"kubernetes-enable-dra", NULL, "KUBERNETES_ENABLE_DRA", FLAG_BOOL, &options->dra, NULL,
         "Also map the claims of Dynamic Resource Allocation.", 0, 0},
        {"configmap-data", "m", "DCGM_EXPORTER_CONFIGMAP_DATA", FLAG_TEXT, &options->configmap,
         "NAMESPACE:NAME", "Read the counters from this ConfigMap's metrics key, not from -f.", 0,
         0},
        {"kubernetes-service-account-dir", NULL, "WARPGAUGE_KUBERNETES_SERVICE_ACCOUNT_DIR",
         FLAG_TEXT, &options->account_dir, "DIR",
         "Where the API server's token and ca.crt are (default: where a pod has them).", 0, 0},
    };
    _Static_assert(ARRAY_LEN(table) == KUBERNETES_FLAG_COUNT, "the count does not match the table");

    *options = (struct kubernetes_options){
        .kubelet_socket = "/var/lib/kubelet/pod-resources/kubelet.sock",
        .account_dir = "/var/run/secrets/kubernetes.io/serviceaccount",
    };
    memcpy(rows, table, sizeof(table));
}

/* The length of the Kubernetes name at the start of the text, or 0. */
static size_t name_length(const char *text)
{
    size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyz0123456789-.");

    return text[0] == '.' || length > 253 ? 0 : length;
}

static bool names_a_configmap(const char *text)
{
    const char *colon = text + name_length(text);

    return colon > text && *colon == ':' && colon[1] != '\0' &&
           name_length(colon + 1) == strlen(colon + 1);
}

enum parse_outcome kubernetes_options_finish(struct kubernetes_options *options,
                                             const char *program)
{
    const char *configmap = options->configmap;
    struct buffer error = {0};
    enum parse_outcome outcome = PARSE_RUN;

    if (configmap == NULL || configmap[0] == '\0' || strcmp(configmap, "none") == 0)
        options->configmap = NULL;
    else if (!names_a_configmap(configmap))
        return flags_fail(program, "--configmap-data takes NAMESPACE:NAME or none, not \"%s\"",
                          configmap);
    if (options->patterns.length > 0 &&
        (options->allowed = allow_list_new(options->patterns.data, &error)) == NULL)
        outcome = flags_fail(program, "--kubernetes-pod-label-allowlist-regex: %s", error.data);
    buffer_free(&error);
    return outcome;
}

void kubernetes_options_free(struct kubernetes_options *options)
{
    buffer_free(&options->resource_names);
    buffer_free(&options->patterns);
    allow_list_free(options->allowed);
    options->allowed = NULL;
}
