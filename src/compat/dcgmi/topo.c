/* dcgmi topo. */
#include "compat/dcgmi/layout.h"
#include "compat/dcgmi/readings.h"
#include "compat/dcgmi/remote.h"
#include "compat/dcgmi/selection.h"

#include <string.h>

enum {
    FIELD_FIRST_AFFINITY = 70,
    AFFINITY_WORDS = 4,
    CPU_COUNT = 64 * AFFINITY_WORDS,
    AFFINITY_WIDTH = 54,
};

static const char *const path_texts[] = {
    [PATH_BOARD] = "Connected via an on-board PCIe switch",
    [PATH_ONE_SWITCH] = "Connected via a single PCIe switch",
    [PATH_SWITCHES] = "Connected via multiple PCIe switches",
    [PATH_HOST_BRIDGE] = "Connected via a PCIe host bridge",
    [PATH_NUMA_NODE] = "Connected via a CPU-level link",
    [PATH_SYSTEM] = "Connected via a CPU-level link",
    [PATH_UNKNOWN] = "Unknown",
};

static const char *const count_words[MAX_LINKS] = {
    "one",      "two",      "three",   "four",    "five",      "six",
    "seven",    "eight",    "nine",    "ten",     "eleven",    "twelve",
    "thirteen", "fourteen", "fifteen", "sixteen", "seventeen", "eighteen"};

struct cpu_set {
    bool known;
    uint64_t words[AFFINITY_WORDS];
};

static struct cpu_set cpus_near(const struct doc_status *status, unsigned gpu)
{
    struct cpu_set cpus = {.known = true};

    for (unsigned i = 0; i < AFFINITY_WORDS; i++) {
        const struct doc_field *word = reading_of(status, gpu, FIELD_FIRST_AFFINITY + i);
        if (word == NULL || word->value.kind != SCALAR_INTEGER)
            return (struct cpu_set){0};
        cpus.words[i] = (uint64_t)word->value.integer;
    }
    return cpus;
}

static bool has_cpu(const struct cpu_set *cpus, unsigned cpu)
{
    return cpu < CPU_COUNT && (cpus->words[cpu / 64] >> cpu % 64 & 1) != 0;
}

static void add_affinity(struct report_node *report, const struct cpu_set *cpus)
{
    struct report_node *node = node_add(report, "CPU Core Affinity", NULL);
    struct buffer line = {0};

    for (unsigned first = 0, last = 0; cpus->known && first < CPU_COUNT; first = ++last) {
        if (!has_cpu(cpus, first))
            continue;
        while (has_cpu(cpus, last + 1))
            last++;
        buffer_add(&line, line.length > 0 ? ", " : "");
        if (line.length >= AFFINITY_WIDTH) {
            node_add_line(node, line.data);
            buffer_clear(&line);
        }
        buffer_printf(&line, "%u", first);
        if (last > first)
            buffer_printf(&line, " - %u", last);
    }
    node_add_line(node, line.length > 0 ? line.data : "N/A");
    buffer_free(&line);
}

static enum pci_path path_between(const struct doc_status *status, unsigned gpu, unsigned peer)
{
    const struct doc_field *paths = reading_of(status, gpu, FIELD_PCI_PATHS);

    return paths != NULL && paths->value.kind == SCALAR_TEXT
               ? topology_path(paths->value.text, peer)
               : PATH_UNKNOWN;
}

static void add_links(struct report_node *node, uint32_t links)
{
    int count = __builtin_popcount(links);
    const char *plural = count > 1 ? "s" : "";
    struct buffer line = {0};

    buffer_printf(&line, "Connected via %s NVLINK%s (Link%s:", count_words[count - 1], plural,
                  plural);
    for (; links != 0; links &= links - 1)
        buffer_printf(&line, " %d%c", __builtin_ctz(links), --count > 0 ? ',' : ')');
    node_continue(node, line.data);
    buffer_free(&line);
}

static void describe_gpu(struct report_node *report, const struct doc_status *status, unsigned gpu)
{
    struct cpu_set cpus = cpus_near(status, gpu);
    struct link_ends own = link_ends_of(reading_of(status, gpu, FIELD_LINK_ENDS));

    report_title(report, "GPU ID: %u", gpu);
    add_affinity(report, &cpus);
    FOR_EACH(other, status->gpus) {
        unsigned peer = doc_gpu_id(other);
        if (peer == gpu)
            continue;
        struct link_ends peers = link_ends_of(reading_of(status, peer, FIELD_LINK_ENDS));
        uint32_t links = topology_links_to(&own, peer, &peers);
        struct report_node *node = node_add(report, arena_printf(report->arena, "To GPU %u", peer),
                                            path_texts[path_between(status, gpu, peer)]);
        if (links != 0)
            add_links(node, links);
    }
}

static void describe_group(struct report_node *report, const struct doc_status *status,
                           const entity_refs *gpus)
{
    struct cpu_set first = cpus_near(status, gpus->items[0].id), all = first;
    enum pci_path worst = gpus->count > 1 ? PATH_BOARD : PATH_UNKNOWN;
    bool share_cpus = true;

    FOR_EACH(gpu, *gpus) {
        struct cpu_set cpus = cpus_near(status, gpu->id);
        all.known &= cpus.known;
        share_cpus &= memcmp(cpus.words, first.words, sizeof(cpus.words)) == 0;
        for (size_t i = 0; i < AFFINITY_WORDS; i++)
            all.words[i] |= cpus.words[i];
        FOR_EACH(peer, *gpus) {
            if (peer != gpu && path_between(status, gpu->id, peer->id) > worst)
                worst = path_between(status, gpu->id, peer->id);
        }
    }
    add_affinity(report, &all);
    node_add(report, "NUMA Optimal", !all.known ? "N/A" : share_cpus ? "True" : "False");
    node_add(report, "Worst Path", path_texts[worst]);
}

static int choose_gpus(struct invocation *run, entity_refs *gpus, const char **group_name)
{
    listed_entities chosen;

    if (!option_given(run, "gpuid"))
        return option_group_gpus(run, "group", gpus, group_name);
    int outcome = option_entities(run, "gpuid", "group", &chosen);
    *gpus = gpus_of(&run->arena, &chosen);
    return outcome == OUTCOME_OK && gpus->count > 1 ? fail_usage("--gpuid takes one GPU") : outcome;
}

/* The links of every GPU are read, since one on a switch reaches only those that are on it too. */
static int read_topology(struct invocation *run, const struct doc_status **status)
{
    struct entity_ref every_gpu = {ENTITY_GPU, ENTITY_EVERY};
    integer_array ids = {0};

    *ARRAY_ADD(&run->arena, &ids) = FIELD_PCI_PATHS;
    if (option_given(run, "gpuid"))
        *ARRAY_ADD(&run->arena, &ids) = FIELD_LINK_ENDS;
    for (unsigned i = 0; i < AFFINITY_WORDS; i++)
        *ARRAY_ADD(&run->arena, &ids) = FIELD_FIRST_AFFINITY + i;
    return readings_settled(run, &(entity_refs){.items = &every_gpu, .count = 1}, &ids, status);
}

static int check_readings(const struct doc_status *status, const entity_refs *gpus)
{
    FOR_EACH(gpu, *gpus) {
        if (explain_unread(status, gpu->id))
            return fail_with(OUTCOME_GENERIC, "Unable to read the topology of GPU %u", gpu->id);
        const struct doc_field *paths = reading_of(status, gpu->id, FIELD_PCI_PATHS);
        if (paths->status == STATUS_UNSUPPORTED) {
            printf("Getting topology is not supported for GPU %u.\n", gpu->id);
            explain_gpu(gpu->id, paths->reason);
            return OUTCOME_NOT_SUPPORTED;
        }
    }
    FOR_EACH(peer, status->gpus)
        explain_unread(status, doc_gpu_id(peer));
    return OUTCOME_OK;
}

static int run_topo(struct invocation *run)
{
    const struct doc_status *status;
    const char *group_name = NULL;
    entity_refs gpus;
    int outcome = reach_engine(run, FALLBACK_PRIVATE);

    if (outcome == OUTCOME_OK)
        outcome = choose_gpus(run, &gpus, &group_name);
    if (outcome == OUTCOME_OK)
        outcome = read_topology(run, &status);
    if (outcome != OUTCOME_OK || (outcome = check_readings(status, &gpus)) != OUTCOME_OK)
        return outcome;
    struct report_node *report = report_new();
    report_title(report, "Topology Information");
    if (group_name == NULL) {
        describe_gpu(report, status, gpus.items[0].id);
    } else {
        report_title(report, "%s", group_name);
        describe_group(report, status, &gpus);
    }
    report_print_tree(report, 20, 80, option_given(run, "json"));
    return OUTCOME_OK;
}

const struct verb topo_verb = {
    "topo",
    "Show how the GPUs are joined to each other and to the CPUs",
    "dcgmi topo --gpuid 0",
    run_topo,
    {{0, "gpuid", "ID", false, "Show this GPU's path to each other one."},
     {'g', "group", "ID", false, "Sum up this group (default: all GPUs)."},
     {'j', "json", NULL, false, "Print JSON."}},
};
