/* The flags of `serve` that say what to read from Kubernetes, and where. */
#pragma once

#include "config/allow_list.h"
#include "config/flags.h"

enum {
    KUBERNETES_FLAG_COUNT = 8
};

struct kubernetes_options {
    const char *kubelet_socket;
    const char *account_dir;
    const char *configmap; /* "namespace:name", or NULL */
    bool pod_labels, pod_uid, dra;
    struct buffer resource_names, patterns; /* separated by commas */
    struct allow_list *allowed;             /* made from the patterns; NULL without any */
};

/* Sets the defaults, and fills KUBERNETES_FLAG_COUNT rows that parse into *options. */
void kubernetes_options_describe(struct kubernetes_options *options, struct flag *rows);

/* Checks and completes what was parsed. */
enum parse_outcome kubernetes_options_finish(struct kubernetes_options *options,
                                             const char *program);
void kubernetes_options_free(struct kubernetes_options *options);
