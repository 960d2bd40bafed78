/* The flags and environment variables of `serve`, which include all of dcgm-exporter's. */
#pragma once

#include "base/log.h"
#include "config/field_overrides.h"
#include "config/flags.h"
#include "config/kubernetes_options.h"
#include "config/release.h"
#include "config/selector.h"
#include "config/settings.h"

enum {
    MAX_PROCESS_METRICS = 4096
};

enum profiling_source {
    PROFILING_AUTO,
    PROFILING_GPM,
    PROFILING_PM,
    PROFILING_NONE,
};

enum process_names {
    NAMES_AUTO, /* shown if the address is a loopback one */
    NAMES_SHOW,
    NAMES_HIDE,
};

/* The labels without which the exporter is not to run. */
struct required_labels {
    bool pods, containers, dra, jobs;
};

/* Strings point into the arguments, the environment or the arena. NULL means not given. */
struct serve_options {
    const char *config_file;
    struct release_signs signs;
    const char *collectors;
    ARRAY_OF(struct counter_record) listed_fields; /* by the configuration file, in its place */
    struct field_overrides overrides;
    const char *address; /* "none" for no HTTP */
    const char *web_config_file;
    bool systemd_socket; /* serve what systemd passes, instead of the address */
    int64_t read_timeout_ns, write_timeout_ns;
    bool health_requires_gpus;
    int64_t interval_ns;
    struct selector devices;
    const char *devices_text;
    const char *remote;
    bool is_attached; /* the engine holds these options for an exporter in another process */
    bool host_engine; /* run as nv-hostengine: no fields of its own, and it never attaches */
    bool old_namespace, no_hostname, replace_blanks;
    const char *hostname_label;
    bool names_hostname_label; /* otherwise it is the release's */
    const char *compat;
    enum release release; /* whose page is served */
    char hostname[256];   /* the label's value */
    bool has_node_name;   /* that comes from $NODE_NAME */
    bool is_guest;        /* it is attached from another host, with no more than a guest's rights */
    int64_t xid_window_ns, clock_events_window_ns;
    bool debug, log_json;
    enum log_level least_logged; /* by the configuration file; it can only make the log quieter */
    struct required_labels required;
    bool kubernetes, virtual_gpus;
    struct kubernetes_options cluster;
    bool container_labels;
    const char *container_socket; /* NULL in a simulation that names none */
    const char *job_directory;
    int64_t job_file_bytes, job_id_bytes, jobs_per_file; /* limits on a job file; 0 if not given */
    bool has_claims;                                     /* of pods, containers or job files */
    bool jobs_from_cgroups, join_only;
    int64_t process_metrics; /* how many processes get series */
    const char *proc_root;
    bool check; /* only check the configuration */

    const char *socket; /* "none" for no control socket */
    const char *state_dir;
    bool no_recorder;
    const char *control_group;
    const char *dcgm_address;     /* where to serve DCGM's protocol over TCP */
    bool dcgm_address_is_default; /* nobody asked for it, so it may be taken */
    const char *dcgm_trust;
    const char *simulate;
    bool allow_injection;
    const char *kmsg; /* "none" for no kernel log */
    enum profiling_source profiling_source;
    bool pm_sysclk;         /* --pm-trigger sysclk, where `auto` would use the time trigger */
    size_t pm_memory_bytes; /* the cap on all hardware buffers together */
    int64_t driver_timeout_ns;
    enum process_names process_names; /* over HTTP */

    struct buffer warnings; /* one a line, for the caller to log and free */
    bool is_wrong_usage;    /* parsing failed for an unknown flag, or a value of the wrong form */
    struct arena arena;     /* empty without a configuration file */
};

/* arguments[0] is the name to show in help and errors. Only PARSE_RUN leaves warnings. */
enum parse_outcome serve_options_parse(int count, char **arguments, struct serve_options *out);

/* The same, and lists what each flag has come to, in the options' arena. */
enum parse_outcome serve_options_list(int count, char **arguments, struct serve_options *out,
                                      setting_list *settings);

/* For an engine that serves no page, and so takes no configuration file. */
enum parse_outcome serve_options_of_engine(int count, char **arguments, struct serve_options *out);
void serve_options_free(struct serve_options *options); /* after any outcome */
/*
 * Unless --compat names the release, lets the first counters have their say on it. Logs the result,
 * which holds until the program ends.
 */
void serve_options_settle_release(struct serve_options *options, const struct counters *counters);

/* Why the host label cannot have this name, or NULL. */
/* Sets the label's value to this machine's name. */
void serve_options_choose_hostname(struct serve_options *options);

const char *hostname_label_problem(const char *name);
