#include "tools/record/selection.h"

#include "sources/nvidia/catalog/split.h"
#include "tools/record/metric_choice.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_CHOICES = 32
};

/* The plain hit rate takes two passes. Turing and GA100 have no other, so they get L2 traffic. */
#define L2_CHOICES                                               \
    "LTS.TriageCompute.lts__average_t_sector_hit_rate_realtime|" \
    "lts__average_t_sector_hit_rate_realtime|lts__t_sectors"

/* Of names that are joined by '|', a chip gets the first that it has. */
static const struct preset {
    const char *name, *list;
} presets[] = {
    {DEFAULT_PRESET, "graphics,sm,occupancy,tensor,dram_read,dram_write,pcie_rx,pcie_tx"},
    {KERNELS_PRESET, "graphics,sm,occupancy,tensor,dram_read,dram_write,pcie_rx,pcie_tx,sm_clock"},
    {"memory", "graphics,sm,dram_read,dram_write,pcie_rx,pcie_tx," L2_CHOICES},
    {"pipes", "graphics,fp32,tensor,fp64,dram"},
    {"links", "graphics,pcie_rx,pcie_tx,nvlink_rx,nvlink_tx"},
};

static const struct selection clock_only = {
    .counters = {CYCLES_METRIC},
    .counter_count = 1,
    .columns = {{.terms = {{0, 1}}, .term_count = 1, .per_second = true, .peak = FASTEST_CLOCK_HZ}},
    .column_count = 1};

struct chooser {
    const struct chip *chip;
    struct catalog *catalog;
    struct metric_choice choices[MAX_CHOICES];
    size_t choice_count;
    struct buffer omitted;
};

static size_t add_counter(struct selection *selection, const char *counter)
{
    size_t at = 0;

    while (at < selection->counter_count && strcmp(selection->counters[at], counter) != 0)
        at++;
    if (at == selection->counter_count)
        selection->counters[selection->counter_count++] = counter;
    return at;
}

/* Adds a column, unless that takes a second pass. A catalog metric's counter is `name`. */
static bool try_add(const struct chip *chip, struct selection *selection,
                    const struct metric_choice *choice, const char *name)
{
    struct selection grown = *selection;
    struct recorded_column *column = &grown.columns[grown.column_count++];
    const struct recipe *recipe = &choice->recipe;
    struct reason why;
    size_t passes = 0;

    if (grown.counter_count + RECIPE_MAX_TERMS > SET_MAX_METRICS)
        return false;
    *column = (struct recorded_column){.per_second = metric_is_sum(recipe->terms[0].metric) ||
                                                     strcmp(choice->metric.unit, UNIT_HERTZ) == 0,
                                       .peak = choice->peak};
    for (size_t i = 0; i < RECIPE_MAX_TERMS && recipe->terms[i].metric != NULL; i++) {
        size_t counter =
            add_counter(&grown, choice->metric.role[0] ? recipe->terms[i].metric : name);
        column->terms[i].counter = counter;
        column->terms[i].weight = recipe->terms[i].weight;
        column->term_count++;
        if (recipe->field_id != 0) /* a catalog metric may be a constant, or count cycles */
            grown.witnesses |= UINT64_C(1) << counter;
    }
    if (host_count_passes(chip, grown.counters, grown.counter_count, &passes, &why) != STATUS_OK ||
        passes != 1)
        return false;
    *selection = grown;
    return true;
}

static void begin_omission(struct chooser *chooser)
{
    if (chooser->omitted.length > 0)
        buffer_add(&chooser->omitted, "; ");
}

static bool is_chosen(const struct chooser *chooser, const struct metric_choice *choice)
{
    for (size_t i = 0; i < chooser->choice_count; i++) {
        if (strcmp(chooser->choices[i].metric.name, choice->metric.name) == 0)
            return true;
    }
    return false;
}

static enum status resolve_first(struct chooser *chooser, char *choices,
                                 struct metric_choice *choice, struct buffer *error)
{
    enum status status = STATUS_UNSUPPORTED;

    while (status == STATUS_UNSUPPORTED && choices != NULL) {
        buffer_clear(error);
        status = metric_choice_resolve(strsep(&choices, "|"), chooser->chip, &chooser->catalog,
                                       choice, error);
    }
    return status;
}

static bool take_name(struct chooser *chooser, char *name, bool optional, struct buffer *error)
{
    if (name[0] == '\0' || chooser->choice_count == MAX_CHOICES) {
        buffer_printf(error, "--metrics takes 1 to %d names, separated by commas", MAX_CHOICES);
        return false;
    }
    struct metric_choice *choice = &chooser->choices[chooser->choice_count];
    enum status status =
        optional ? resolve_first(chooser, name, choice, error)
                 : metric_choice_resolve(name, chooser->chip, &chooser->catalog, choice, error);

    if (status == STATUS_UNSUPPORTED && optional) {
        begin_omission(chooser);
        buffer_add(&chooser->omitted, error->data);
        buffer_clear(error);
        return true;
    }
    chooser->choice_count += status == STATUS_OK && !is_chosen(chooser, choice);
    return status == STATUS_OK;
}

static bool take_list(struct chooser *chooser, const char *list, bool optional,
                      struct buffer *error)
{
    char *copy = xstrdup(list);
    bool ok = true;

    for (char *rest = copy, *name; ok && (name = strsep(&rest, ",")) != NULL;)
        ok = take_name(chooser, name, optional, error);
    free(copy);
    return ok;
}

static void explain_split(const struct chooser *chooser, struct buffer *error)
{
    bool placed[MAX_CHOICES] = {0};

    buffer_printf(error,
                  "on %s these metrics take several passes, and a recording has one. "
                  "Make a recording of each set:",
                  chooser->chip->name);
    for (size_t first = 0; first < chooser->choice_count; first++) {
        struct selection set = clock_only;
        if (placed[first])
            continue;
        for (size_t i = first; i < chooser->choice_count; i++) {
            const struct metric_choice *choice = &chooser->choices[i];
            if (placed[i] || !try_add(chooser->chip, &set, choice, choice->metric.name))
                continue;
            placed[i] = true;
            buffer_printf(error, "%s%s", i == first ? "\n  --metrics " : ",", choice->metric.name);
        }
    }
}

static bool floods(const struct chip *chip, const struct selection *selection)
{
    return metrics_exceed_slots(chip, selection->counters, selection->counter_count);
}

static bool add_choices(struct chooser *chooser, bool optional, struct selection *out,
                        struct capture_header *header)
{
    for (size_t i = 0; i < chooser->choice_count; i++) {
        const struct metric_choice *choice = &chooser->choices[i];
        struct capture_metric *metric = &header->metrics[out->column_count];
        struct selection grown = *out;
        *metric = choice->metric;
        if (try_add(chooser->chip, &grown, choice, metric->name) &&
            !(optional && floods(chooser->chip, &grown))) {
            *out = grown;
        } else if (optional) {
            begin_omission(chooser);
            buffer_printf(&chooser->omitted, "%s: it does not fit beside the others", metric->name);
        } else {
            return false;
        }
    }
    header->metric_count = out->column_count;
    return true;
}

/* They are sampled even if they are not stored: work shows in the first, copies in the others. */
static void add_witnesses(struct chooser *chooser, struct selection *selection)
{
    static const char *const names[] = {"graphics", "dram", "pcie_rx", "pcie_tx"};
    struct selection grown = *selection;
    struct buffer ignored = {0};
    struct metric_choice choice;
    bool ok = true;

    for (size_t i = 0; ok && i < ARRAY_LEN(names); i++)
        ok = metric_choice_resolve(names[i], chooser->chip, &chooser->catalog, &choice, &ignored) ==
                 STATUS_OK &&
             try_add(chooser->chip, &grown, &choice, names[i]);
    buffer_free(&ignored);
    grown.column_count = selection->column_count;
    if (ok)
        *selection = grown;
    else
        selection->witnesses = 0;
}

static bool choose(struct chooser *chooser, const char *text, struct selection *out,
                   struct capture_header *header, struct buffer *error)
{
    const struct preset *preset = NULL;

    for (size_t i = 0; i < ARRAY_LEN(presets); i++) {
        if (strcmp(text, presets[i].name) == 0)
            preset = &presets[i];
    }
    if (!take_list(chooser, preset ? preset->list : text, preset != NULL, error))
        return false;
    if (!add_choices(chooser, preset != NULL, out, header)) {
        explain_split(chooser, error);
        return false;
    }
    if (out->column_count == 1) {
        buffer_printf(error, "nothing of this preset can be sampled: %s", chooser->omitted.data);
        return false;
    }
    add_witnesses(chooser, out);
    return true;
}

bool selection_make(const char *text, const struct chip *chip, struct selection *out,
                    struct capture_header *header, struct buffer *error)
{
    struct chooser chooser = {.chip = chip};

    *out = clock_only;
    header->metrics[0] = (struct capture_metric){"clock", UNIT_HERTZ, "clock"};

    bool ok = choose(&chooser, text, out, header, error);
    TEXT_COPY(header->omitted, chooser.omitted.data ? chooser.omitted.data : "");
    buffer_free(&chooser.omitted);
    catalog_free(chooser.catalog);
    return ok;
}
