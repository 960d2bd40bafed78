/* Command lines, a word on each line. The first byte says whose. */
#include "base/clock.h"
#include "compat/dcgmi/selection.h"
#include "config/serve_options.h"
#include "rpc/client/engine_address.h"
#include "sources/nvidia/catalog/products.h"
#include "sources/nvidia/catalog/suggestions.h"
#include "surroundings.h"
#include "tools/record/selection.h"

enum {
    MAX_WORDS = 40
};

static void check_serve_options(const struct serve_options *options)
{
    const struct selector *devices = &options->devices;

    REQUIRE(options->interval_ns >= 10 * MS && options->driver_timeout_ns >= 10 * MS);
    REQUIRE(options->xid_window_ns > 0 && options->pm_memory_bytes >= MIB);
    REQUIRE(hostname_label_problem(options->hostname_label) == NULL);
    for (size_t i = 0; i < devices->range_count; i++) {
        /* A range that runs backwards is empty. */
        REQUIRE(devices->ranges[i].first > devices->ranges[i].last ||
                (devices->ranges[i].of_instances ? selector_has_instance : selector_has_gpu)(
                    devices, devices->ranges[i].last));
        REQUIRE(devices->kind == '+' || !selector_has_gpu(devices, devices->ranges[i].first) ||
                !selector_has_instance(devices, devices->ranges[i].first));
    }
    allow_list_has(options->cluster.allowed, "app.kubernetes.io/name");
    allow_list_has(options->cluster.allowed, options->hostname);
}

/* Leading words of the form DCGM...=VALUE or WARPGAUGE...=VALUE go into the environment. */
static void read_as_serve(int count, char **words)
{
    char *environment[MAX_WORDS + 1] = {0}, **real_environment = environ;
    struct serve_options options;
    struct listener listener;

    for (size_t i = 0; count > 1 && (words[1][0] == 'D' || words[1][0] == 'W'); count--)
        environment[i++] = *++words;
    words[0] = "serve";
    listen_begin(&listener);
    environ = environment;
    enum parse_outcome outcome = serve_options_parse(count, words, &options);
    environ = real_environment;
    listen_end(&listener, outcome == PARSE_RUN);
    if (outcome == PARSE_RUN)
        check_serve_options(&options);
    serve_options_free(&options);
}

/* Each value is read in every way that a verb may read one. */
static void read_dcgmi_value(struct invocation *run, const char *name)
{
    struct doc_part parts[] = {{.number = 0, .entity = 7, .uuid = "MIG-a"},
                               {.number = 1, .entity = 8, .uuid = "MIG-b"}};
    struct doc_part link = {.number = 2, .entity = entity_ref_of_link(0, 2).id};
    struct doc_instance instance = {.instance = 9,
                                    .entity = 7,
                                    .uuid = "MIG-a",
                                    .compute_instances = {.items = parts, .count = 2}};
    struct doc_gpu gpus[] = {
        {.card = {.gpu = {true, 0}, .uuid = "GPU-a"}, .links = {.items = &link, .count = 1}},
        {.card = {.gpu = {true, 1}, .uuid = "GPU-b"},
         .instances = {.items = &instance, .count = 1}},
        {.card = {.gpu = {true, 3}, .uuid = ""}}};
    const struct doc_status status = {.gpus = {.items = gpus, .count = ARRAY_LEN(gpus)}};
    listed_entities listed = entities_of(&run->arena, &status);
    const char *text = option_text(run, name);
    entity_refs entities = {0};
    integer_array fields = {0};
    struct listener listener;
    int64_t group;

    listen_begin(&listener);
    bool has_entities = entity_list_parse(run, text, &status, &entities) == OUTCOME_OK;
    bool has_fields = field_list_parse(run, text, &fields) == OUTCOME_OK;
    bool has_group = option_group(run, name, &group) == OUTCOME_OK;
    listen_end(&listener, has_entities && has_fields && has_group);
    FOR_EACH(entity, entities) {
        REQUIRE(entity_find(&listed, *entity) != NULL);
        REQUIRE(entity->kind == ENTITY_GPU || entity_list_names_parts(text));
    }
    REQUIRE(entities.count <= listed.count);
    REQUIRE(entities.count >= has_entities && fields.count >= has_fields);
    REQUIRE(group >= 0 && group <= INT32_MAX);
}

static void read_as_dcgmi(int count, char **words)
{
    static const struct verb *const verbs[] = {
        &discovery_verb,  &dmon_verb,    &fieldgroup_verb, &group_verb, &health_verb,
        &introspect_verb, &modules_verb, &profile_verb,    &stats_verb, &config_verb,
        &diag_verb,       &nvlink_verb,  &policy_verb,     &topo_verb};
    struct invocation run = {.verb = verbs[(uint8_t)words[0][1] % ARRAY_LEN(verbs)]};
    struct listener listener;
    const char *path = NULL;
    int outcome, actions = 0;

    listen_begin(&listener);
    bool runs = options_parse(&run, count - 1, words + 1, &outcome);
    listen_end(&listener, runs);
    for (size_t i = 0; runs && i < MAX_OPTIONS; i++) {
        if (run.given[i] == NULL)
            continue;
        actions += run.verb->options[i].is_action;
        read_dcgmi_value(&run, run.verb->options[i].name);
    }
    arena_free(&run.arena);
    REQUIRE(actions == (runs && run.verb->options[0].is_action));
    if (run.host != NULL && engine_address_parse(run.host, &path))
        REQUIRE(path == NULL || strstr(run.host, path) != NULL);
}

/* Against the simulator's catalog. */
static void read_as_metric_list(const char *chip_name, const char *list)
{
    static struct capture_header header;
    struct chip chip = {0};
    struct selection selection;
    struct buffer error = {0};
    struct reason why;

    setenv(CUPTI_DIRECTORY_VARIABLE, SIM_LIBRARIES, 1);
    REQUIRE(cupti_path()[0] != '\0' || cupti_load(0, &why) == STATUS_OK);
    TEXT_COPY(chip.name, chip_name);
    bool chosen = selection_make(list, &chip, &selection, &header, &error);
    REQUIRE(chosen == (error.length == 0));
    REQUIRE(chosen || is_printable(error.data, "\n"));
    REQUIRE(!chosen ||
            (selection.column_count > 1 && header.metric_count == selection.column_count));
    for (size_t i = 0; chosen && i < selection.column_count; i++) {
        const struct recorded_column *column = &selection.columns[i];
        REQUIRE(column->term_count > 0 && header.metrics[i].name[0] != '\0');
        REQUIRE(column->terms[column->term_count - 1].counter < selection.counter_count);
    }
    buffer_free(&error);
}

static void read_as_product(const char *name)
{
    const struct product *product = product_by_name(name);
    struct suggestions similar = {0};

    REQUIRE(product == NULL || product_by_name(product->name) == product);
    for (size_t i = 0; product == NULL && i < product_count(); i++)
        suggestions_offer(&similar, name, product_at(i)->name);
    REQUIRE(similar.count <= MAX_SUGGESTIONS);
    for (size_t i = 1; i < similar.count; i++)
        REQUIRE(similar.best[i - 1].cost <= similar.best[i].cost);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    char *text = text_of(data, size), *words[MAX_WORDS + 1] = {0};
    /* It could be any file of this machine. Such a file has a target of its own. */
    bool names_a_file = strstr(text, "config-file") != NULL || strstr(text, "CONFIG_FILE") != NULL;
    int count = 0;

    for (char *rest = text; rest != NULL && count < MAX_WORDS;)
        words[count++] = strsep(&rest, "\n");
    if (text[0] == 'd')
        read_as_dcgmi(count, words);
    else if (text[0] == 'm' && count > 1)
        read_as_metric_list(text + 1, words[1]);
    else if (text[0] == 'p')
        read_as_product(text + 1);
    else if (!names_a_file)
        read_as_serve(count, words);
    free(text);
    return 0;
}
