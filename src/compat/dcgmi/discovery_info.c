#include "compat/dcgmi/discovery_info.h"

#include "codec/json_text.h"
#include "compat/dcgmi/entities.h"
#include "compat/dcgmi/layout.h"
#include "compat/dcgmi/readings.h"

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

struct shown {
    char text[128];
};

int info_check_letters(const char *letters)
{
    return letters_are_among(letters, "aptcw")
               ? OUTCOME_OK
               : fail_usage("--info takes the letters a, p, t, c and w, each at most once");
}

static struct shown show(const json_t *status, const json_t *gpu_id, unsigned field)
{
    const json_t *reading = gpu_field(status_gpu(status, json_integer_value(gpu_id)), field);
    const json_t *value = json_object_get(reading, "value");
    struct shown shown = {"Not Specified"};

    if (json_is_string(value))
        TEXT_COPY(shown.text, json_string_value(value));
    else if (json_is_number(value))
        snprintf(shown.text, sizeof(shown.text), "%g", json_number_value(value));
    else if (member_is(reading, "status", "unsupported"))
        TEXT_COPY(shown.text, "Not Supported");
    else if (member_is(reading, "status", "no_permission"))
        TEXT_COPY(shown.text, "Insf. Permission");
    return shown;
}

static void print_row(const struct info_row *row, const json_t *status, const json_t *gpus)
{
    struct shown first = show(status, json_array_get(gpus, 0), row->field);
    bool same = true;

    for (size_t i = 1; i < json_array_size(gpus) && same; i++) {
        struct shown other = show(status, json_array_get(gpus, i), row->field);
        same = strcmp(first.text, other.text) == 0;
    }
    fixed_row(layout, row->key, "%s", same ? first.text : "****");
}

static void print_table(const char *title, const char *letters, const json_t *status,
                        const json_t *gpus)
{
    fixed_rule(layout, '-');
    fixed_row(layout, title, "Device Information");
    fixed_rule(layout, '=');
    for (const char *letter = letters; *letter != '\0'; letter++) {
        for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
            if (rows[i].letter == *letter)
                print_row(&rows[i], status, gpus);
        }
        fixed_rule(layout, '-');
    }
}

static void print_tables(const struct invocation *run, const json_t *status, const json_t *gpus)
{
    const char *letters = option_text(run, "info");
    char title[48];

    if (!option_given(run, "gpuid") && !option_given(run, "verbose")) {
        snprintf(title, sizeof(title), "Group of %zu GPUs", json_array_size(gpus));
        print_table(title, letters, status, gpus);
        puts("**** marks a value that differs between the GPUs. Use -v to see each.");
        return;
    }
    if (!option_given(run, "gpuid"))
        puts("Device info: ");
    for (size_t i = 0; i < json_array_size(gpus); i++) {
        json_t *id = json_array_get(gpus, i), *one = json_pack("[O]", id);
        snprintf(title, sizeof(title), "GPU ID: %d", (int)json_integer_value(id));
        print_table(title, letters, status, one);
        json_decref(one);
    }
}

int info_print(struct invocation *run, const json_t *status)
{
    json_t *gpus = json_array(), *ids = json_array(), *told = json_object(), *read = NULL;
    int outcome = option_gpus(run, "gpuid", "group", status, gpus);

    for (size_t i = 0; i < ARRAY_LEN(rows); i++) {
        if (strchr(option_text(run, "info"), rows[i].letter) != NULL)
            json_array_append_new(ids, json_integer(rows[i].field));
    }
    if (outcome == OUTCOME_OK && json_array_size(gpus) == 0)
        outcome = fail_without_gpus(status, OUTCOME_GROUP_IS_EMPTY);
    if (outcome == OUTCOME_OK)
        outcome = readings_once(run, gpus, ids, &read);
    for (size_t i = 0; outcome == OUTCOME_OK && i < json_array_size(gpus); i++)
        explain_missing(status_gpu(read, json_integer_value(json_array_get(gpus, i))), told);
    if (outcome == OUTCOME_OK)
        print_tables(run, read, gpus);
    json_decref(gpus);
    json_decref(ids);
    json_decref(told);
    json_decref(read);
    return outcome;
}
