#include "compat/dcgmi/dmon_table.h"

#include "codec/json_text.h"
#include "compat/dcgmi/entities.h"
#include "compat/dcgmi/layout.h"
#include "compat/dcgmi/readings.h"
#include "model/fields/field.h"

#include <sys/ioctl.h>
#include <unistd.h>

enum {
    ENTITY_WIDTH = 16,
    COLUMN_MARGIN = 8,
    COLUMN_GAP = 2,
    ROUNDS_PER_HEADER = 14,
};

static const struct field *field_of(const json_t *ids, size_t index)
{
    return field_by_id((unsigned)json_integer_value(json_array_get(ids, index)));
}

static int column_width(const struct field *field)
{
    return (int)field_dmon_column(field).width + COLUMN_MARGIN;
}

static void print_text(const struct field *field, const char *text)
{
    print_cell(text, column_width(field), column_width(field) - COLUMN_GAP);
}

static void print_header(const json_t *ids, bool units)
{
    print_cell(units ? "ID" : "#Entity", ENTITY_WIDTH, UNCUT);
    for (size_t i = 0; i < json_array_size(ids); i++) {
        struct dmon_column column = field_dmon_column(field_of(ids, i));
        print_text(field_of(ids, i), units ? column.unit : column.tag);
    }
    putchar('\n');
}

static const char *blank_of(const struct field *field, const json_t *reading)
{
    if (field->type != TYPE_TEXT || field->kind != KIND_DEVICE)
        return "N/A";
    if (member_is(reading, "status", "unsupported"))
        return "<<<NOT_SUPPORTED>>>";
    return member_is(reading, "status", "no_permission") ? "<<<NOT_PERM>>>" : "N/A";
}

/* A number is never cut: one that is too long pushes the later columns out. */
static void print_reading(const struct field *field, const json_t *reading)
{
    const json_t *value = json_object_get(reading, "value");
    int width = column_width(field) - 1;

    if (json_is_integer(value) && field->type != TYPE_REAL)
        printf("%-*" JSON_INTEGER_FORMAT " ", width, json_integer_value(value));
    else if (json_is_number(value))
        printf("%-*.*f ", width, field->type == TYPE_REAL ? 3 : 0, json_number_value(value));
    else
        print_text(field,
                   json_is_string(value) ? json_string_value(value) : blank_of(field, reading));
}

static void print_gpu(const json_t *gpu, const json_t *ids)
{
    printf("GPU %-*d", ENTITY_WIDTH - 4, (int)member_number(gpu, "gpu"));
    for (size_t i = 0; i < json_array_size(ids); i++)
        print_reading(field_of(ids, i), gpu_field(gpu, field_of(ids, i)->id));
    putchar('\n');
}

void dmon_print_round(const json_t *status, const json_t *gpus, const json_t *ids, int64_t round)
{
    const json_t *gpu;
    size_t i;

    if (round == 0 || (round > 1 && round % ROUNDS_PER_HEADER == 1)) {
        print_header(ids, false);
        print_header(ids, true);
    }
    json_array_foreach(json_object_get(status, "gpus"), i, gpu) {
        if (has_number(gpus, member_number(gpu, "gpu")))
            print_gpu(gpu, ids);
    }
}

static int list_width(void)
{
    struct winsize terminal;

    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &terminal) != 0 || terminal.ws_col == 0)
        return 80;
    return (int)max_i64(min_i64(terminal.ws_col, 120), 50);
}

void dmon_print_fields(void)
{
    int width = list_width(), name_width = width - 30;

    print_repeated('_', width);
    printf("\n%-*s%-20s%-10s\n", name_width, "Long Name", "Short Name", "Field ID");
    print_repeated('_', width);
    putchar('\n');
    for (size_t i = 0; i < field_count() && field_at(i)->id < FIELD_EXP_CLOCK_EVENTS; i++) {
        struct dmon_column column = field_dmon_column(field_at(i));
        printf("%-*s %-20s%u\n", name_width, column.long_tag, column.tag, field_at(i)->id);
    }
}
