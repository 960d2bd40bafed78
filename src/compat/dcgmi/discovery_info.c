#include "compat/dcgmi/discovery_info.h"

#include "compat/dcgmi/layout.h"
#include "compat/dcgmi/readings.h"
#include "compat/dcgmi/selection.h"

#include <string.h>

static const struct fixed layout = {26, 49};

static const struct info_row {
    char letter;
    unsigned field;
    const char *key;
} rows[] = {
    {'a', 50, "Device Name"},
    {'a', 57, "PCI Bus ID"},
    {'a', 54, "UUID"},
    {'a', 53, "Serial Number"},
    {'a', 82, "InfoROM Version"},
    {'a', 85, "VBIOS"},
    {'p', 160, "Current Power Limit (W)"},
    {'p', 163, "Default Power Limit (W)"},
    {'p', 162, "Max Power Limit (W)"},
    {'p', 161, "Min Power Limit (W)"},
    {'p', 164, "Enforced Power Limit (W)"},
    {'t', 159, "Shutdown Temperature (C)"},
    {'t', 158, "Slowdown Temperature (C)"},
    {'c', 130, "Supported Clocks (MHz)"},
    {'w', 167, "Supported Profiles"},
    {'w', 165, "Requested Profiles"},
    {'w', 166, "Enforced Profiles"},
};

int info_check_letters(const char *letters)
{
    return letters_are_among(letters, "aptcw")
               ? OUTCOME_OK
               : fail_usage("--info takes the letters a, p, t, c and w, each at most once");
}

static void print_table(const char *title, const char *letters, const struct doc_status *status,
                        const entity_refs *gpus)
{
    fixed_rule(layout, '-');
    fixed_row(layout, title, "Device Information");
    fixed_rule(layout, '=');
    for (const char *letter = letters; *letter != '\0'; letter++) {
        for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
            if (rows[i].letter == *letter)
                fixed_row(layout, rows[i].key, "%s", show_common(status, gpus, rows[i].field).text);
        }
        fixed_rule(layout, '-');
    }
}

static void print_tables(const struct invocation *run, const struct doc_status *status,
                         const entity_refs *gpus)
{
    const char *letters = option_text(run, "info");
    char title[48];

    if (!option_given(run, "gpuid") && !option_given(run, "verbose")) {
        snprintf(title, sizeof(title), "Group of %zu GPUs", gpus->count);
        print_table(title, letters, status, gpus);
        puts("**** marks a value that differs between the GPUs. Use -v to see each.");
        return;
    }
    if (!option_given(run, "gpuid"))
        puts("Device info: ");
    FOR_EACH(gpu, *gpus) {
        snprintf(title, sizeof(title), "GPU ID: %u", gpu->id);
        print_table(title, letters, status, &(entity_refs){.items = gpu, .count = 1});
    }
}

int info_print(struct invocation *run)
{
    const struct doc_status *status;
    listed_entities chosen;
    integer_array ids = {0};
    int outcome = option_entities(run, "gpuid", "group", &chosen);
    entity_refs gpus = gpus_of(&run->arena, &chosen);

    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        if (strchr(option_text(run, "info"), rows[i].letter) != NULL)
            *ARRAY_ADD(&run->arena, &ids) = rows[i].field;
    }
    if (outcome != OUTCOME_OK || (outcome = readings_once(run, &gpus, &ids, &status)) != OUTCOME_OK)
        return outcome;
    FOR_EACH(ref, gpus) {
        const struct doc_gpu *gpu = doc_find_gpu(status, ref->id);
        if (gpu != NULL)
            explain_missing(run, *ref, &gpu->fields, &(integer_array){0});
    }
    print_tables(run, status, &gpus);
    return OUTCOME_OK;
}
