/* The keys that say whose labels go on a device's rows: pods', containers' or jobs'. */
#include "config/yaml/reader.h"

#include <string.h>
#include <sys/stat.h>

#define USUAL_JOB_FOLDER "/var/lib/dcgm-exporter/job-mapping"

enum enrichment_mode {
    ENRICH_OFF,
    ENRICH_AUTO,
    ENRICH_REQUIRED
};

struct enrichment {
    const char *flag;
    enum enrichment_mode mode;
    const struct yaml_item *item; /* its key, or the entry that leaves it out */
    bool is_named;                /* by a key, a flag or a variable */
};

static struct enrichment read_switch(struct config_reader *reader, const struct yaml_item *entry,
                                     const char *key, const char *name)
{
    const struct yaml_item *item = yaml_find(yaml_find(entry, "enrichment"), key);
    const struct flag *flag = flags_find(reader->line, name);
    const struct flag_source *source = config_source(reader, name);
    struct enrichment out = {name, ENRICH_AUTO, item != NULL ? item : entry, item != NULL};
    bool on;

    if (item != NULL && yaml_read_switch(item->text, &on))
        out.mode = on ? ENRICH_REQUIRED : ENRICH_OFF;
    else if (item != NULL && strcasecmp(item->text, "auto") != 0)
        config_mistake(reader, item, "takes false, auto or true, not \"%.100s\"", item->text);
    if (source->origin > FROM_FILE) {
        on = flag->kind == FLAG_BOOL ? *(bool *)flag->value : source->text[0] != '\0';
        out.mode = on ? ENRICH_AUTO : ENRICH_OFF;
        out.is_named = true;
    }
    return out;
}

static void give_way(struct config_reader *reader, struct enrichment *which, const char *why)
{
    const struct flag *flag = flags_find(reader->line, which->flag);

    if (which->mode == ENRICH_REQUIRED)
        config_mistake(reader, which->item, "cannot be true: %s", why);
    else if (which->mode == ENRICH_AUTO && config_source(reader, which->flag)->origin > FROM_FILE)
        buffer_printf(&reader->options->warnings, "--%s ($%s) is ignored: %s\n", flag->name,
                      flag->variable, why);
    else if (which->mode == ENRICH_AUTO && which->is_named)
        config_warning(reader, which->item, "is off: %s", why);
    which->mode = ENRICH_OFF;
    *(bool *)flag->value = false;
}

static void choose_pods_or_containers(struct config_reader *reader, struct enrichment *pods,
                                      struct enrichment *containers)
{
    struct stat kubelet;

    if (pods->mode == ENRICH_OFF || containers->mode == ENRICH_OFF)
        return;
    if (pods->mode == ENRICH_AUTO && containers->mode == ENRICH_REQUIRED)
        give_way(reader, pods, "container labels are required, and exclude pod labels");
    else if (pods->mode == ENRICH_AUTO &&
             stat(reader->options->cluster.kubelet_socket, &kubelet) != 0)
        give_way(reader, pods, "there is no kubelet socket, so container labels are used instead");
    else
        give_way(reader, containers, "pod labels exclude container labels");
}

static void set_switch(struct config_reader *reader, const struct enrichment *which)
{
    if (which->item->key != NULL || config_source(reader, which->flag)->origin <= FROM_FILE)
        config_set(reader, which->item, which->flag, which->mode != ENRICH_OFF ? "true" : "false");
}

/* Quotes the pattern as it was written. One that is sound as a flag's text has a bare comma. */
static void refuse_pattern(struct config_reader *reader, const struct yaml_item *item)
{
    struct buffer problem = {0};

    allow_list_free(allow_list_new(item->text, &problem));
    config_mistake(reader, item, "cannot be used: %s",
                   problem.length > 0 ? problem.data
                                      : "give each pattern an item of its own, with no comma");
    buffer_free(&problem);
}

static void take_allow_list(struct config_reader *reader)
{
    static const char flag[] = "kubernetes-pod-label-allowlist-regex";
    static const char every_label[] = "[\".*\"] copies every label";
    const struct yaml_item *enabled =
        yaml_find(reader->root, "sources.kubernetes.pod_labels.enabled");
    const struct yaml_item *list = yaml_find(reader->root, "sources.kubernetes.pod_labels.allow");
    const struct kubernetes_options *cluster = &reader->options->cluster;
    struct buffer all = {0}, problem = {0};

    FOR_EACH_ITEM(item, list) {
        /* The flag's commas part patterns. In brackets, a bare one is a mistake and allows no more.
         */
        bool is_bare = strpbrk(item->text, ", ") == NULL;
        const char *pattern =
            is_bare ? item->text : arena_printf(&reader->options->arena, "(?:%s)", item->text);
        allow_list_free(allow_list_new(pattern, &problem));
        buffer_printf(&all, "%s%s", item == list->first ? "" : ",", pattern);
        if (problem.length > 0) {
            refuse_pattern(reader, item);
            break;
        }
    }
    if (all.length > 0 && problem.length == 0) {
        allow_list_free(allow_list_new(all.data, &problem));
        if (problem.length > 0)
            config_mistake(reader, list, "cannot be used: %s", problem.data);
        config_set(reader, list, flag, arena_text(&reader->options->arena, all.data));
    }
    if (cluster->pod_labels && cluster->patterns.length == 0 && problem.length == 0) {
        if (all.length > 0)
            config_mistake(reader, list, "is overruled by an empty --%s", flag);
        else if (enabled != NULL)
            config_mistake(reader, enabled, "needs patterns in allow; %s", every_label);
        else if (list != NULL)
            config_mistake(reader, list, "needs patterns, as pod labels are on; %s", every_label);
    }
    buffer_free(&all);
    buffer_free(&problem);
}

/* The shipped file has every switch false, far above the blocks that they govern. */
static void warn_of_idle_blocks(struct config_reader *reader)
{
    const struct serve_options *options = reader->options;
    const struct {
        const char *block, *key;
        bool is_on;
    } blocks[] = {
        {"sources.kubernetes", "kubernetes", options->kubernetes},
        {"sources.container", "container", options->container_labels},
        {"sources.dra", "dra", options->cluster.dra},
        {"sources.hpc_jobs", "hpc_jobs",
         options->job_directory != NULL && options->job_directory[0] != '\0'},
    };

    for (size_t i = 0; i < ARRAY_LEN(blocks); i++) {
        const struct yaml_item *block = yaml_find(reader->root, blocks[i].block);
        if (!blocks[i].is_on && yaml_first_child(block) != NULL)
            config_warning(reader, block, "has no effect while enrichment.%s is off",
                           blocks[i].key);
    }
}

void config_take_enrichment(struct config_reader *reader, const struct yaml_item *entry)
{
    const struct yaml_item *folder = yaml_find(reader->root, "sources.hpc_jobs.mapping_dir");
    const struct yaml_item *dra_mode = yaml_find(reader->root, "sources.dra.mode");

    take_allow_list(reader);
    if (dra_mode != NULL)
        config_choice(reader, dra_mode, "kubernetes", NULL);
    if (entry == NULL) {
        if (folder != NULL)
            config_warning(reader, folder,
                           "is ignored: only an entry of metrics turns on hpc_jobs");
        warn_of_idle_blocks(reader);
        return;
    }
    struct enrichment pods = read_switch(reader, entry, "kubernetes", "kubernetes");
    struct enrichment containers = read_switch(reader, entry, "container", "container-labels");
    struct enrichment dra = read_switch(reader, entry, "dra", "kubernetes-enable-dra");
    struct enrichment jobs = read_switch(reader, entry, "hpc_jobs", "hpc-job-mapping-dir");

    choose_pods_or_containers(reader, &pods, &containers);
    if (pods.mode == ENRICH_OFF)
        give_way(reader, &dra, "it needs kubernetes");
    else if (yaml_find(reader->root, "sources.dra") == NULL &&
             config_source(reader, dra.flag)->origin <= FROM_FILE)
        give_way(reader, &dra, "it needs the block sources.dra");
    set_switch(reader, &pods);
    set_switch(reader, &containers);
    set_switch(reader, &dra);
    if (jobs.mode == ENRICH_OFF)
        config_set(reader, jobs.item, jobs.flag, "");
    else
        config_set(reader, folder != NULL ? folder : jobs.item, jobs.flag,
                   folder != NULL ? folder->text : USUAL_JOB_FOLDER);
    warn_of_idle_blocks(reader);
    reader->options->required =
        (struct required_labels){pods.mode == ENRICH_REQUIRED, containers.mode == ENRICH_REQUIRED,
                                 dra.mode == ENRICH_REQUIRED, jobs.mode == ENRICH_REQUIRED};
}
