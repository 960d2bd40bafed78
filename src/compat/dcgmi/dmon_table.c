#include "compat/dcgmi/dmon_table.h"

#include "compat/dcgmi/layout.h"
#include "model/fields/field.h"

#include <inttypes.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum {
    ENTITY_WIDTH = 16,
    COLUMN_MARGIN = 8,
    COLUMN_GAP = 2,
    ROUNDS_PER_HEADER = 14,
};

static int column_width(const struct field *field)
{
    return (int)field_dmon_column(field).width + COLUMN_MARGIN;
}

static void print_text(const struct field *field, const char *text)
{
    print_cell(text, column_width(field), column_width(field) - COLUMN_GAP);
}

static void print_header(const integer_array *ids, bool units)
{
    print_cell(units ? "ID" : "#Entity", ENTITY_WIDTH, UNCUT);
    FOR_EACH(id, *ids) {
        const struct field *field = field_by_id((unsigned)*id);
        struct dmon_column column = field_dmon_column(field);
        print_text(field, units ? column.unit : column.tag);
    }
    putchar('\n');
}

void dmon_start_round(const integer_array *ids, int64_t round)
{
    if (round == 0 || (round > 1 && round % ROUNDS_PER_HEADER == 1)) {
        print_header(ids, false);
        print_header(ids, true);
    }
}

static const char *blank_of(const struct field *field, enum status status)
{
    if (field->type != TYPE_TEXT || field->kind != KIND_DEVICE)
        return "N/A";
    if (status == STATUS_UNSUPPORTED)
        return "<<<NOT_SUPPORTED>>>";
    return status == STATUS_NO_PERMISSION ? "<<<NOT_PERM>>>" : "N/A";
}

/* A number is never cut: one that is too long pushes the later columns out. */
static void print_reading(const struct field *field, const struct doc_field *reading)
{
    struct scalar value = reading != NULL ? reading->value : (struct scalar){0};
    int width = column_width(field) - 1;

    if (value.kind == SCALAR_INTEGER && field->type != TYPE_REAL)
        printf("%-*" PRId64 " ", width, value.integer);
    else if (scalar_number(value).known)
        printf("%-*.*f ", width, field->type == TYPE_REAL ? 3 : 0, scalar_number(value).value);
    else if (value.kind == SCALAR_TEXT)
        print_text(field, value.text);
    else
        print_text(field, reading != NULL ? blank_of(field, reading->status) : "N/A");
}

void dmon_print_row(struct entity_ref entity, const doc_fields *fields, const integer_array *ids)
{
    char name[ENTITY_TEXT_SIZE];

    snprintf(name, sizeof(name), "%s %u", entity_kind_row(entity.kind)->dmon_label, entity.id);
    print_cell(name, ENTITY_WIDTH, UNCUT);
    FOR_EACH(id, *ids) {
        const struct doc_field *reading = doc_find_field(fields, (unsigned)*id);
        /* A sum over all links, or another link's value, would be taken for this link's. */
        if (entity.kind == ENTITY_LINK && reading != NULL && reading->of == ENTITY_GPU)
            reading = NULL;
        print_reading(field_by_id((unsigned)*id), reading);
    }
    putchar('\n');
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
