/* Counters from a ConfigMap. Fetching may run on any thread; parsing belongs to the main one. */
#pragma once

#include "config/counters_file.h"
#include "config/kubernetes_options.h"

/* Blocks for up to 10 seconds, or until stop_fd (or -1) is readable. Logs a failure. */
bool configmap_fetch(const struct kubernetes_options *options, int stop_fd, struct buffer *text);

/* Logs every warning and mistake; NULL after a mistake. */
struct counters *configmap_parse(const struct kubernetes_options *options,
                                 const struct buffer *text);

/* Both steps, for use before the event loop runs. */
struct counters *configmap_read(const struct kubernetes_options *options);
