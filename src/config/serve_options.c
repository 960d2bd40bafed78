#include "config/serve_options.h"

#include "base/clock.h"
#include "base/text.h"
#include "config/serve_options_ignored.h"
#include "config/unknown_variables.h"
#include "config/yaml/file.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#define USUAL_CONFIG_FILE "/etc/dcgm-exporter/config.yaml"
#define USUAL_RUNTIME_SOCKET "/var/run/docker.sock"
#define DAY_MS INT64_C(86400000)
#define LONGEST_TIMEOUT_NS (3600 * SECOND)
#define LABEL_START "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"

enum {
    MAX_LABEL_LENGTH = 63
};

/* Values as they were typed, where serve_options holds another form. */
struct typed {
    int64_t interval_ms, xid_window_ms, clock_events_window_ms, pm_memory_mib;
    int64_t log_format, profiling_source, pm_trigger, process_names;
    bool version;
    bool is_exporter;       /* any other engine leaves the configuration file alone */
    setting_list *settings; /* to be filled, or NULL */
};

/* An unset shell variable is enough to give such a flag no text. */
static enum parse_outcome refuse_emptied_guards(const struct command_line *line,
                                                const char *program,
                                                const struct serve_options *options)
{
    const struct {
        const char *flag, *loss;
        bool matters;
    } guards[] = {
        {"config-file", "any TLS or password of that file would be lost", true},
        {"web-config-file", "there would be no TLS and no password", true},
        {"kubernetes-pod-label-allowlist-regex", "every pod label would be copied",
         options->cluster.pod_labels && options->cluster.patterns.length == 0},
    };

    for (size_t i = 0; i < ARRAY_LEN(guards); i++) {
        const struct flag *flag = flags_find(line, guards[i].flag);
        const struct flag_source *source = &line->sources[flag - line->flags];
        const char *variable = getenv(flag->variable);
        bool has_variable = variable != NULL && variable[0] != '\0';

        if (guards[i].matters && source->origin == FROM_FLAG && source->text[0] == '\0' &&
            (has_variable || source->place != NULL))
            return flags_fail(program, "an empty --%s overrules %s%s, so %s; remove one of the two",
                              flag->name, has_variable ? "$" : "",
                              has_variable ? flag->variable : source->place, guards[i].loss);
    }
    return PARSE_RUN;
}

/*
 * The image of dcgm-exporter 4.9.0 names this file itself, so people mount theirs there and name
 * nothing. It may hold their password. An empty flag or variable says that it is not wanted.
 */
static void find_usual_file(const char *program, struct serve_options *out)
{
    if (out->config_file != NULL || getenv("DCGM_EXPORTER_CONFIG_FILE") != NULL ||
        access(USUAL_CONFIG_FILE, F_OK) != 0)
        return;
    if (strncmp(program, "dcgm-exporter", strlen("dcgm-exporter")) == 0)
        out->config_file = USUAL_CONFIG_FILE;
    else
        buffer_add(&out->warnings,
                   USUAL_CONFIG_FILE " is not read, so no TLS or password that it names applies; "
                                     "to use it, name it in $DCGM_EXPORTER_CONFIG_FILE\n");
}

static enum parse_outcome read_file(struct command_line *line, const char *program,
                                    struct serve_options *out)
{
    struct buffer errors = {0};

    find_usual_file(program, out);
    if (out->config_file != NULL && out->config_file[0] == '\0')
        out->config_file = NULL;
    if (out->config_file == NULL || config_file_read(line, out, &errors))
        return refuse_emptied_guards(line, program, out);
    for (char *rest, *each = strtok_r(errors.data, "\n", &rest); each != NULL;
         each = strtok_r(NULL, "\n", &rest)) {
        text_make_printable(each);
        fprintf(stderr, "%s\n", each);
    }
    buffer_free(&errors);
    return PARSE_FAILED;
}

/* Fills in from the configuration file what no flag or variable has set. */
static enum parse_outcome complete(struct command_line *line, const char *program,
                                   const struct typed *typed, struct serve_options *out)
{
    release_signs_note_flags(&out->signs, line);
    ignored_flags_warn(line, &out->warnings);
    unknown_variables_warn(line, &out->warnings);
    if (!typed->is_exporter) {
        out->config_file = NULL;
    } else if (read_file(line, program, out) != PARSE_RUN) {
        buffer_free(&out->warnings);
        return PARSE_FAILED;
    }
    if (typed->settings != NULL)
        settings_list(line, &out->arena, typed->settings);
    return PARSE_RUN;
}

static enum parse_outcome read_flags(int count, char **arguments, struct typed *typed,
                                     struct serve_options *out)
{
    const struct flag own[] = {
        {"config-file", NULL, "DCGM_EXPORTER_CONFIG_FILE", FLAG_TEXT, &out->config_file, "FILE",
         "Settings in dcgm-exporter's YAML. Flags and variables go before it.", 0, 0},
        {"collectors", "f", "DCGM_EXPORTER_COLLECTORS", FLAG_TEXT, &out->collectors, "FILE",
         "The counters file, which lists the fields to serve.", 0, 0},
        {"address", "a", "DCGM_EXPORTER_LISTEN", FLAG_TEXT, &out->address, "HOST:PORT|none",
         "Where to serve HTTP (default :9400, on every interface).", 0, 0},
        {"collect-interval", "c", "DCGM_EXPORTER_INTERVAL", FLAG_INTEGER, &typed->interval_ms, "MS",
         "Milliseconds between readings (default 30000).", 10, DAY_MS},
        {"devices", "d", "DCGM_EXPORTER_DEVICES_STR", FLAG_TEXT, &out->devices_text, "SELECTOR",
         "Which devices get rows: f (all, the default), g, i, or ids as in g:0,2-3+i:7.", 0, 0},
        {"remote-hostengine-info", "r", "DCGM_REMOTE_HOSTENGINE_INFO", FLAG_TEXT, &out->remote,
         "HOST[:PORT]|unix://PATH",
         "Attach to this engine; with none there, warn and collect alone.", 0, 0},
        {"use-old-namespace", "o", "DCGM_EXPORTER_USE_OLD_NAMESPACE", FLAG_BOOL,
         &out->old_namespace, NULL, "Use the label names of dcgm-exporter 1.x.", 0, 0},
        {"no-hostname", "n", "DCGM_EXPORTER_NO_HOSTNAME", FLAG_BOOL, &out->no_hostname, NULL,
         "Leave out the host label.", 0, 0},
        {"hostname-label", NULL, "WARPGAUGE_HOSTNAME_LABEL", FLAG_TEXT, &out->hostname_label,
         "NAME", "The name of the host label (default Hostname; from 4.8.3 on, hostname).", 0, 0},
        {"compat", NULL, "WARPGAUGE_COMPAT", FLAG_TEXT, &out->compat, "VERSION|auto",
         "Serve the page of this dcgm-exporter, such as 4.8.2 or 4.9.0 (default auto: the one that "
         "the settings show).",
         0, 0},
        {"replace-blanks-in-model-name", "rbmn", "DCGM_EXPORTER_REPLACE_BLANKS_IN_MODEL_NAME",
         FLAG_BOOL, &out->replace_blanks, NULL, "Turn the spaces in modelName into dashes.", 0, 0},
        {"xid-count-window-size", "x", "DCGM_EXPORTER_XID_COUNT_WINDOW_SIZE", FLAG_INTEGER,
         &typed->xid_window_ms, "MS", "How far back Xids are counted (default 300000).", 1,
         365 * DAY_MS},
        {"clock-events-count-window-size", NULL, "DCGM_EXPORTER_CLOCK_EVENTS_COUNT_WINDOW_SIZE",
         FLAG_INTEGER, &typed->clock_events_window_ms, "MS",
         "How far back clock events are counted (default 300000).", 1, 365 * DAY_MS},
        {"kubernetes", "k", "DCGM_EXPORTER_KUBERNETES", FLAG_BOOL, &out->kubernetes, NULL,
         "Label each device with the pod that holds it.", 0, 0},
        {"kubernetes-gpu-id-type", NULL, "DCGM_EXPORTER_KUBERNETES_GPU_ID_TYPE", FLAG_CHOICE, NULL,
         "uid|device-name", "Has no effect: both kinds of id are always matched.", 0, 0},
        {"kubernetes-virtual-gpus", NULL, "KUBERNETES_VIRTUAL_GPUS", FLAG_BOOL, &out->virtual_gpus,
         NULL, "Give every share of a GPU its own rows.", 0, 0},
        {"container-labels", NULL, "DCGM_EXPORTER_CONTAINER_LABELS", FLAG_BOOL,
         &out->container_labels, NULL,
         "Add rows for the Docker or Podman containers that hold each device.", 0, 0},
        {"container-runtime-socket", NULL, "DCGM_CONTAINER_RUNTIME_SOCKET", FLAG_TEXT,
         &out->container_socket, "PATH",
         "The container runtime's socket (default /var/run/docker.sock).", 0, 0},
        {"hpc-job-mapping-dir", NULL, "DCGM_HPC_JOB_MAPPING_DIR", FLAG_TEXT, &out->job_directory,
         "DIR", "A folder with a file of job ids for each device.", 0, 0},
        {"hpc-job-mapping-max-file-bytes", NULL, "DCGM_HPC_JOB_MAPPING_MAX_FILE_BYTES",
         FLAG_INTEGER, &out->job_file_bytes, "BYTES", "Ignore a job file that is larger than this.",
         1, 0},
        {"hpc-job-mapping-max-job-id-bytes", NULL, "DCGM_HPC_JOB_MAPPING_MAX_JOB_ID_BYTES",
         FLAG_INTEGER, &out->job_id_bytes, "BYTES",
         "Ignore a job file with an id that is longer than this.", 1, 0},
        {"hpc-job-mapping-max-jobs-per-file", NULL, "DCGM_HPC_JOB_MAPPING_MAX_JOBS_PER_FILE",
         FLAG_INTEGER, &out->jobs_per_file, "COUNT", "Ignore a job file with more ids than this.",
         1, 0},
        {"hpc-job-cgroups", NULL, "WARPGAUGE_HPC_JOB_CGROUPS", FLAG_BOOL, &out->jobs_from_cgroups,
         NULL, "Take Slurm job ids from the cgroups of each device's processes.", 0, 0},
        {"workload-join-only", NULL, "WARPGAUGE_WORKLOAD_JOIN_ONLY", FLAG_BOOL, &out->join_only,
         NULL, "Name pods, containers and jobs only in the warpgauge_*_info series.", 0, 0},
        {"process-metrics", NULL, "WARPGAUGE_PROCESS_METRICS", FLAG_INTEGER, &out->process_metrics,
         "COUNT", "Export memory and utilization for up to this many processes (default 0).", 0,
         MAX_PROCESS_METRICS},
        {"proc-root", NULL, "WARPGAUGE_PROC_ROOT", FLAG_TEXT, &out->proc_root, "DIR",
         "Where the host's /proc is mounted (default /proc).", 0, 0},
        {"profiling-source", NULL, "WARPGAUGE_PROFILING_SOURCE", FLAG_CHOICE,
         &typed->profiling_source, "auto|gpm|pm|none",
         "Where profiling fields come from (default auto).", 0, 0},
        {"pm-trigger", NULL, "WARPGAUGE_PM_TRIGGER", FLAG_CHOICE, &typed->pm_trigger, "auto|sysclk",
         "What paces the pm source; sysclk forces the trigger of older chips (default auto).", 0,
         0},
        {"pm-memory", NULL, "WARPGAUGE_PM_MEMORY", FLAG_INTEGER, &typed->pm_memory_mib, "MIB",
         "The cap on the pm source's buffers, for all GPUs together (default 192).", 1, 65536},
        {"driver-timeout", NULL, "WARPGAUGE_DRIVER_TIMEOUT", FLAG_DURATION, &out->driver_timeout_ns,
         "DURATION", "How long a driver call may take before it counts as hung (default 3s).",
         10 * MS, 3600 * SECOND},
        {"web-process-names", NULL, "WARPGAUGE_WEB_PROCESS_NAMES", FLAG_CHOICE,
         &typed->process_names, "auto|show|hide",
         "Whether the page names processes; auto does on a loopback address only (default auto).",
         0, 0},
        {"kmsg", NULL, "WARPGAUGE_KMSG", FLAG_TEXT, &out->kmsg, "PATH|none",
         "The kernel log to read Xids from (default /dev/kmsg; none with --simulate).", 0, 0},
        {"socket", NULL, "WARPGAUGE_SOCKET", FLAG_TEXT, &out->socket, "PATH|none",
         "The control socket (default: in /run/warpgauge or your runtime directory).", 0, 0},
        {"control-group", NULL, "WARPGAUGE_CONTROL_GROUP", FLAG_TEXT, &out->control_group, "GROUP",
         "A group whose members may control collection through the socket.", 0, 0},
        {"dcgm-address", NULL, "WARPGAUGE_DCGM_ADDRESS", FLAG_TEXT, &out->dcgm_address, "HOST:PORT",
         "Serve DCGM's clients on this TCP address, such as 127.0.0.1:5555. The protocol has no "
         "authentication.",
         0, 0},
        {"dcgm-trust", NULL, "WARPGAUGE_DCGM_TRUST", FLAG_TEXT, &out->dcgm_trust, "ADDRESSES",
         "IP addresses and ranges whose DCGM clients have an operator's rights, such as "
         "127.0.0.1,10.1.0.0/16.",
         0, 0},
        {"state-dir", NULL, "WARPGAUGE_STATE_DIR", FLAG_TEXT, &out->state_dir, "DIR|none",
         "Where to keep health state (incidents, Xid counts, known GPUs), history, jobs and groups "
         "(default /var/lib/warpgauge, or under $XDG_STATE_HOME).",
         0, 0},
        {"no-recorder", NULL, "WARPGAUGE_NO_RECORDER", FLAG_BOOL, &out->no_recorder, NULL,
         "Do not read the GPUs once a second for the history and for incidents.", 0, 0},
        {"simulate", NULL, SIMULATE_VARIABLE, FLAG_TEXT, &out->simulate, "SCENARIO",
         "Read simulated GPUs, from a scenario's name or file.", 0, 0},
        {"allow-injection", NULL, "WARPGAUGE_ALLOW_INJECTION", FLAG_BOOL, &out->allow_injection,
         NULL, "Let 'warpgauge inject' add faults.", 0, 0},
        {"check", NULL, "WARPGAUGE_CHECK", FLAG_BOOL, &out->check, NULL,
         "Check the flags, the counters file and the web configuration, then exit.", 0, 0},
        {"debug", NULL, "DCGM_EXPORTER_DEBUG", FLAG_BOOL, &out->debug, NULL,
         "Also log each worker and each request to one.", 0, 0},
        {"log-format", NULL, "DCGM_EXPORTER_LOG_FORMAT", FLAG_CHOICE, &typed->log_format,
         "text|json", "The form of log lines (default text).", 0, 0},
        {"version", "v", NULL, FLAG_BOOL, &typed->version, NULL, "Show the version.", 0, 0},
        {"web-config-file", NULL, "DCGM_EXPORTER_WEB_CONFIG_FILE", FLAG_TEXT, &out->web_config_file,
         "FILE", "TLS, passwords and a rate limit, in the YAML of Prometheus exporters.", 0, 0},
        {"web-systemd-socket", NULL, "DCGM_EXPORTER_SYSTEMD_SOCKET", FLAG_BOOL,
         &out->systemd_socket, NULL,
         "Serve the sockets that systemd passes, instead of the address.", 0, 0},
        {"web-read-timeout", NULL, "DCGM_EXPORTER_WEB_READ_TIMEOUT", FLAG_DURATION,
         &out->read_timeout_ns, "DURATION",
         "How long a client may take to send a request (default 10s; 0 is an hour).", 0,
         LONGEST_TIMEOUT_NS},
        {"web-write-timeout", NULL, "DCGM_EXPORTER_WEB_WRITE_TIMEOUT", FLAG_DURATION,
         &out->write_timeout_ns, "DURATION",
         "How long a client may take to read an answer (default 10s; 0 is an hour).", 0,
         LONGEST_TIMEOUT_NS},
        {"health-require-gpus", NULL, "DCGM_EXPORTER_HEALTH_REQUIRE_GPUS", FLAG_BOOL,
         &out->health_requires_gpus, NULL,
         "Answer /health with 503 while no GPU gives readings, as /ready does.", 0, 0},
    };
    struct flag flags[ARRAY_LEN(own) + KUBERNETES_FLAG_COUNT + IGNORED_FLAG_COUNT];
    struct flag_source sources[ARRAY_LEN(flags)] = {0};
    char usage[256];
    char example[256];
    struct command_line line = {
        .usage = usage,
        .summary = "Collect GPU metrics and serve them to Prometheus.\n"
                   "Other flags of dcgm-exporter are accepted with a warning.",
        .example = example,
        .flags = flags,
        .flag_count = ARRAY_LEN(flags),
        .sources = sources,
    };

    memcpy(flags, own, sizeof(own));
    kubernetes_options_describe(&out->cluster, flags + ARRAY_LEN(own));
    ignored_flags_describe(flags + ARRAY_LEN(own) + KUBERNETES_FLAG_COUNT);
    snprintf(usage, sizeof(usage), "%s [flags]", arguments[0]);
    snprintf(example, sizeof(example), "%s -f etc/dcp-metrics-included.csv -a :9400 -c 5000",
             arguments[0]);
    enum parse_outcome outcome = flags_parse(&line, count, arguments);
    out->is_wrong_usage = outcome == PARSE_FAILED;
    return outcome == PARSE_RUN && !typed->version ? complete(&line, arguments[0], typed, out)
                                                   : outcome;
}

const char *hostname_label_problem(const char *name)
{
    static const char *const taken[] = {
        "gpu",      "UUID",           "uuid",          "pci_bus_id",
        "device",   "modelName",      "GPU_I_PROFILE", "GPU_I_ID",
        "err_code", "err_msg",        "clock_event",   "window_size_in_ms",
        "xid",      "field",          "reason",        "source",
        "unit",     "container",      "namespace",     "pod",
        "pod_uid",  "container_name", "pod_name",      "pod_namespace",
        "hpc_job",  "vgpu",           "GPU_CI_ID",
    };
    size_t length = strlen(name);

    if (strspn(name, LABEL_START) == 0 || strspn(name, LABEL_START "0123456789") != length ||
        length > MAX_LABEL_LENGTH)
        return "a label name is 1 to 63 letters, digits and underscores, with no digit first";
    if (strncmp(name, "__", 2) == 0)
        return "Prometheus reserves names that start with __";
    if (strncasecmp(name, "DCGM_", 5) == 0)
        return "names that start with DCGM_ are kept for fields used as labels";
    for (size_t i = 0; i < ARRAY_LEN(taken); i++)
        if (strcmp(name, taken[i]) == 0)
            return "another label has that name";
    return NULL;
}

void serve_options_choose_hostname(struct serve_options *out)
{
    const char *node = getenv("NODE_NAME");
    struct utsname kernel;

    out->has_node_name = node != NULL && node[0] != '\0';
    if (out->has_node_name)
        TEXT_COPY(out->hostname, node);
    else if (uname(&kernel) == 0)
        TEXT_COPY(out->hostname, kernel.nodename);
}

/* Returns what tells the release; empty if nothing does. The counters may be NULL. */
static const char *choose_release(struct serve_options *out, const struct counters *counters)
{
    const char *sign = "--compat";

    if (release_parse(out->compat, &out->release) && out->release == RELEASE_UNTOLD)
        out->release = release_shown(&out->signs, counters, &sign);
    if (!out->names_hostname_label)
        out->hostname_label = release_form(out->release)->host_label;
    return sign;
}

void serve_options_settle_release(struct serve_options *options, const struct counters *counters)
{
    const char *sign = choose_release(options, counters);

    if (options->release == RELEASE_UNTOLD)
        log_info(
            "the page has the form of dcgm-exporter 4.8.2, as no setting shows a later release; "
            "--compat names one");
    else
        log_info("the page has the form of dcgm-exporter %s, because of %s",
                 release_form(options->release)->name, sign);
}

/* A real runtime's containers must not be pinned on simulated GPUs. */
static void choose_runtime_socket(struct serve_options *out)
{
    static const char scheme[] = "unix://"; /* as in $DOCKER_HOST */

    if (out->container_socket == NULL || out->container_socket[0] == '\0')
        out->container_socket = out->simulate == NULL ? USUAL_RUNTIME_SOCKET : NULL;
    else if (strncmp(out->container_socket, scheme, strlen(scheme)) == 0)
        out->container_socket += strlen(scheme);
}

static enum parse_outcome check(const char *program, struct serve_options *out)
{
    if (!release_parse(out->compat, &out->release))
        return flags_fail(program,
                          "--compat cannot be \"%.60s\": it takes auto, or dcgm-exporter's own "
                          "version up to %s. In the image tag 4.5.3-4.8.2, that is 4.8.2",
                          out->compat, release_form(RELEASE_COUNT - 1)->name);
    choose_runtime_socket(out);
    if (out->required.containers && out->container_socket == NULL)
        return flags_fail(program, "enrichment.container is true, but a simulation asks only a "
                                   "runtime that --container-runtime-socket names");
    out->names_hostname_label = out->hostname_label != NULL;
    choose_release(out, NULL);

    const char *problem = hostname_label_problem(out->hostname_label);
    struct buffer error = {0};
    enum parse_outcome outcome = PARSE_RUN;

    if (problem != NULL)
        return flags_fail(program, "--hostname-label cannot be \"%s\": %s", out->hostname_label,
                          problem);
    if (!selector_parse(out->devices_text, &out->devices, &error))
        outcome = flags_fail(program, "--devices: %s", error.data);
    buffer_free(&error);
    return outcome == PARSE_RUN ? kubernetes_options_finish(&out->cluster, program) : outcome;
}

static void convert(const struct typed *typed, struct serve_options *out)
{
    out->interval_ns = typed->interval_ms * MS;
    out->xid_window_ns = typed->xid_window_ms * MS;
    out->clock_events_window_ns = typed->clock_events_window_ms * MS;
    out->log_json = typed->log_format == 1;
    out->profiling_source = (enum profiling_source)typed->profiling_source;
    out->pm_sysclk = typed->pm_trigger == 1;
    out->process_names = (enum process_names)typed->process_names;
    out->pm_memory_bytes = (size_t)typed->pm_memory_mib * MIB;
    /* To Go, 0 is no limit. */
    if (out->read_timeout_ns == 0)
        out->read_timeout_ns = LONGEST_TIMEOUT_NS;
    if (out->write_timeout_ns == 0)
        out->write_timeout_ns = LONGEST_TIMEOUT_NS;
    /* The real kernel's Xids must not be pinned on simulated GPUs. */
    if (out->kmsg == NULL)
        out->kmsg = out->simulate != NULL ? "none" : "/dev/kmsg";
    if (out->web_config_file != NULL && out->web_config_file[0] == '\0')
        out->web_config_file = NULL;
    if (out->remote != NULL && out->remote[0] == '\0')
        out->remote = NULL;
    if (out->job_directory != NULL && out->job_directory[0] == '\0')
        out->job_directory = NULL;
    out->has_claims = out->kubernetes || out->container_labels || out->job_directory != NULL;
    serve_options_choose_hostname(out);
}

static enum parse_outcome parse(int count, char **arguments, bool is_exporter,
                                struct serve_options *out, setting_list *settings)
{
    struct typed typed = {
        .is_exporter = is_exporter,
        .settings = settings,
        .interval_ms = 30000,
        .xid_window_ms = 300000,
        .clock_events_window_ms = 300000,
        .pm_memory_mib = 192,
    };

    *out = (struct serve_options){
        .address = ":9400",
        .devices_text = "f",
        .compat = "auto",
        .read_timeout_ns = 10 * SECOND,
        .write_timeout_ns = 10 * SECOND,
        .driver_timeout_ns = 3 * SECOND,
    };
    enum parse_outcome outcome = read_flags(count, arguments, &typed, out);
    if (outcome != PARSE_RUN)
        return outcome;
    if (typed.version) {
        printf("warpgauge %s\n", WARPGAUGE_VERSION);
        return PARSE_DONE;
    }
    outcome = check(arguments[0], out);
    if (outcome == PARSE_RUN)
        convert(&typed, out);
    else
        buffer_free(&out->warnings);
    return outcome;
}

enum parse_outcome serve_options_parse(int count, char **arguments, struct serve_options *out)
{
    return parse(count, arguments, true, out, NULL);
}

enum parse_outcome serve_options_list(int count, char **arguments, struct serve_options *out,
                                      setting_list *settings)
{
    return parse(count, arguments, true, out, settings);
}

enum parse_outcome serve_options_of_engine(int count, char **arguments, struct serve_options *out)
{
    return parse(count, arguments, false, out, NULL);
}

void serve_options_free(struct serve_options *options)
{
    kubernetes_options_free(&options->cluster);
    buffer_free(&options->warnings);
    arena_free(&options->arena);
}
