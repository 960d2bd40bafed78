/* dcgmi nvlink. */
#include "compat/dcgmi/layout.h"
#include "compat/dcgmi/readings.h"
#include "compat/dcgmi/remote.h"

enum {
    LETTERS_PER_GPU = 36,
};

struct error_counter {
    const char *name;
    unsigned field;
};

static const struct error_counter of_each_link[] = {
    {"CRC FLIT Error", 1525},
    {"CRC Data Error", 1526},
    {"Replay Error", 1527},
    {"Recovery Error", 1528},
};

/* From Blackwell on. */
static const struct error_counter of_all_links[] = {
    {"Malformed Packet Error", 1204},
    {"Buffer Overrun Error", 1205},
    {"Rx Error", 1206},
    {"Rx Remote Error", 1207},
    {"Rx General Error", 1208},
    {"Rx Symbol Error", 1214},
    {"Effective Error", 1219},
    {"Tx Discards", 1210},
    {"Link Integrity Error", 1209},
    {"Symbol BER", 1216},
    {"Effective BER", 1218},
};

static char state_letter(const struct doc_gpu *gpu, const struct link_ends *ends, unsigned link)
{
    if (is_unread(doc_find_field(&gpu->fields, FIELD_LINK_ENDS)))
        return '?';
    if (link >= MAX_LINKS || ends->of[link] == LINK_ABSENT)
        return '_';
    if (ends->of[link] != LINK_DOWN)
        return 'U';
    /* MIG mode turns a GPU's links off. */
    return doc_field_number(&gpu->fields, FIELD_MIG_MODE).value == 1 ? 'X' : 'D';
}

/* Returns whether a link leads to a switch. */
static bool print_links(const struct doc_gpu *gpu, bool with_entities)
{
    struct link_ends ends = link_ends_of(doc_find_field(&gpu->fields, FIELD_LINK_ENDS));
    bool has_switch = false;

    printf("    gpuId %u:\n       ", doc_gpu_id(gpu));
    for (unsigned link = 0; link < LETTERS_PER_GPU; link++)
        printf(" %c", state_letter(gpu, &ends, link));
    if (with_entities) {
        fputs("\n        Link Entities:", stdout);
        FOR_EACH(link, gpu->links)
            printf(" %u", link->entity);
    }
    putchar('\n');
    for (unsigned link = 0; link < MAX_LINKS; link++)
        has_switch |= ends.of[link] == LINK_TO_SWITCH;
    return has_switch;
}

static int show_states(struct invocation *run, const struct doc_status *status)
{
    struct entity_ref every_gpu = {ENTITY_GPU, ENTITY_EVERY};
    int64_t ids[] = {FIELD_LINK_ENDS, FIELD_MIG_MODE, FIELD_LINKS_UP};
    bool has_switch = false, any_unread = false;

    if (status->gpus.count == 0)
        return fail_without_gpus(status->driver.reason, OUTCOME_GROUP_IS_EMPTY);
    int outcome =
        readings_settled(run, &(entity_refs){.items = &every_gpu, .count = 1},
                         &(integer_array){.items = ids, .count = ARRAY_LEN(ids)}, &status);
    if (outcome != OUTCOME_OK)
        return outcome;
    puts("+----------------------+\n|  NvLink Link Status  |\n+----------------------+\nGPUs:");
    FOR_EACH(gpu, status->gpus)
        has_switch |= print_links(gpu, option_given(run, "show-entity-ids"));
    puts("NvSwitches:\n    No NvSwitches found.\n\nKey: Up=U, Down=D, Disabled=X, Not Supported=_");
    if (has_switch)
        remark("links lead to NVSwitches, whose own ports warpgauge does not read");
    FOR_EACH(gpu, status->gpus)
        any_unread |= explain_unread(status, doc_gpu_id(gpu));
    FOR_EACH(card, status->health.unlisted) {
        remark("the node should have a GPU at %s, which the driver does not list", card->bus_id);
        any_unread = true;
    }
    return any_unread ? fail_with(OUTCOME_GENERIC, "Unable to read the links of every GPU")
                      : OUTCOME_OK;
}

static unsigned field_on_link(const struct error_counter *counter, unsigned link)
{
    return field_of_link(field_by_id(counter->field), link)->id;
}

/* A counter that the GPU lacks is left out, and so is a key that has none. */
static void add_counter(struct report_node *report, const char *key, const char *name,
                        const struct doc_field *reading)
{
    if (reading->value.kind == SCALAR_INTEGER)
        node_add_number(node_add(report, key, NULL), name, reading->value.integer);
    else if (reading->value.kind == SCALAR_REAL)
        node_add(node_add(report, key, NULL), name,
                 arena_printf(report->arena, "%g", reading->value.real));
}

static void print_errors(const struct doc_status *status, unsigned gpu, bool as_json)
{
    struct report_node *report = report_new();

    report_title(report, "NVLINK Error Counts");
    report_title(report, "GPU %u", gpu);
    for (size_t i = 0; i < ARRAY_LEN(of_all_links); i++)
        add_counter(report, "Error Detail", of_all_links[i].name,
                    reading_of(status, gpu, of_all_links[i].field));
    for (unsigned link = 0; link < MAX_LINKS; link++) {
        const char *key = arena_printf(report->arena, "Link %u", link);
        for (size_t i = 0; i < ARRAY_LEN(of_each_link); i++)
            add_counter(report, key, of_each_link[i].name,
                        reading_of(status, gpu, field_on_link(&of_each_link[i], link)));
    }
    if (report->first_child == NULL)
        remark("GPU %u has no NVLink error counters", gpu);
    report_print_tree(report, 30, 50, as_json);
}

static int show_errors(struct invocation *run, const struct doc_status *status, unsigned id)
{
    struct entity_ref gpu = {ENTITY_GPU, id};
    integer_array ids = {0};

    if (doc_find_gpu(status, id) == NULL) {
        explain("no GPU", status->driver.reason);
        printf("GPU ID %u is not valid, see dcgmi discovery -l.\n", id);
        return OUTCOME_BAD_PARAMETER;
    }
    for (size_t i = 0; i < ARRAY_LEN(of_all_links); i++)
        *ARRAY_ADD(&run->arena, &ids) = of_all_links[i].field;
    for (unsigned link = 0; link < MAX_LINKS; link++) {
        for (size_t i = 0; i < ARRAY_LEN(of_each_link); i++)
            *ARRAY_ADD(&run->arena, &ids) = field_on_link(&of_each_link[i], link);
    }
    int outcome = readings_settled(run, &(entity_refs){.items = &gpu, .count = 1}, &ids, &status);
    if (outcome != OUTCOME_OK)
        return outcome;
    /* A script would take a counter that is left out for one without errors. */
    if (explain_unread(status, id))
        return fail_with(OUTCOME_GENERIC, "Unable to read the NVLink errors of GPU %u", id);
    print_errors(status, id, option_given(run, "json"));
    return OUTCOME_OK;
}

static int run_nvlink(struct invocation *run)
{
    const struct doc_status *status;
    int64_t gpu = 0;

    if (option_given(run, "errors") != option_given(run, "gpuid"))
        return fail_usage("--errors and --gpuid go together");
    int outcome = option_number(run, "gpuid", 0, INT32_MAX, &gpu);
    if (outcome == OUTCOME_OK)
        outcome = reach_engine(run, FALLBACK_PRIVATE);
    if (outcome != OUTCOME_OK || (outcome = read_status(run, &status)) != OUTCOME_OK)
        return outcome;
    return option_given(run, "errors") ? show_errors(run, status, (unsigned)gpu)
                                       : show_states(run, status);
}

const struct verb nvlink_verb = {
    "nvlink",
    "Show the state and the errors of NVLinks",
    "dcgmi nvlink -e -g 0",
    run_nvlink,
    {{'s', "link-status", NULL, true, "Show which links are up."},
     {'e', "errors", NULL, true, "Show one GPU's error counters."},
     {'g', "gpuid", "ID", false, "With -e: the GPU."},
     {0, "show-entity-ids", NULL, false, "With -s: list the links' entity ids."},
     {'j', "json", NULL, false, "With -e: print JSON."}},
};
