#include "services/workloads/kubernetes/configmap.h"

#include "base/log.h"
#include "services/workloads/background.h"
#include "services/workloads/kubernetes/api.h"

#include <signal.h>

bool configmap_fetch(const struct kubernetes_options *options, int stop_fd, struct buffer *text)
{
    const struct api api = {options->account_dir, stop_fd};
    struct buffer error = {0};
    bool found = api_read_configmap(&api, options->configmap, "metrics", text, &error);

    if (!found && !background_is_stopping(stop_fd, 0))
        log_error("cannot read the ConfigMap %s: %s", options->configmap, error.data);
    buffer_free(&error);
    return found;
}

struct counters *configmap_parse(const struct kubernetes_options *options,
                                 const struct buffer *text)
{
    struct buffer errors = {0};
    struct counters *counters =
        counters_parse(text->data, text->length, options->configmap, &errors);

    log_lines(LEVEL_ERROR, errors.data);
    buffer_free(&errors);
    if (counters == NULL)
        return NULL;
    log_lines(LEVEL_WARN, counters->warnings.data);
    if (counters->count > 0)
        return counters;
    log_error("the ConfigMap %s lists no fields", options->configmap);
    counters_free(counters);
    return NULL;
}

struct counters *configmap_read(const struct kubernetes_options *options)
{
    struct buffer text = {0};
    /* OpenSSL writes to its socket with write(). */
    sighandler_t previous = signal(SIGPIPE, SIG_IGN);
    struct counters *counters =
        configmap_fetch(options, -1, &text) ? configmap_parse(options, &text) : NULL;

    signal(SIGPIPE, previous);
    buffer_free(&text);
    return counters;
}
