#include "lib/table.h"

#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

struct table {
    struct arena arena; /* holds the cells */
    const char *const *columns;
    size_t column_count, row_count;
    scalar_array cells; /* row by row */
};

struct table *table_new(const char *const *columns)
{
    struct table *table = xcalloc(1, sizeof(*table));

    table->columns = columns;
    while (columns[table->column_count] != NULL)
        table->column_count++;
    return table;
}

void table_free(struct table *table)
{
    arena_free(&table->arena);
    free(table);
}

static void release(void *table)
{
    table_free(table);
}

static const struct handle_kind table_kind = {"a table", release};

static struct scalar copy_cell(struct arena *arena, struct scalar cell)
{
    char printable[WARPGAUGE_TEXT_SIZE];

    if (cell.kind != SCALAR_TEXT)
        return cell;
    if (cell.text == NULL || cell.text[0] == '\0')
        return (struct scalar){0};
    TEXT_COPY(printable, cell.text);
    text_make_printable(printable);
    return scalar_text(arena_text(arena, printable));
}

void table_add(struct table *table, const struct scalar *cells)
{
    for (size_t i = 0; i < table->column_count; i++)
        *ARRAY_ADD(&table->arena, &table->cells) = copy_cell(&table->arena, cells[i]);
    table->row_count++;
}

warpgauge_result table_issue(struct table *table, const struct library_call *call)
{
    return handle_issue(&table_kind, table, call);
}

static warpgauge_result count_rows(const struct library_call *call)
{
    const struct table *table = handle_object(&table_kind, call);

    if (table == NULL)
        return WARPGAUGE_BAD_HANDLE;
    *(size_t *)call->out = table->row_count;
    return WARPGAUGE_OK;
}

static warpgauge_result find_cell(const struct library_call *call, struct scalar *cell)
{
    const struct table *table = handle_object(&table_kind, call);
    size_t column = 0;

    if (table == NULL)
        return WARPGAUGE_BAD_HANDLE;
    if (guard_name(call->name, "column") != WARPGAUGE_OK)
        return WARPGAUGE_BAD_ARGUMENT;
    if (call->row >= table->row_count)
        return guard_fail(WARPGAUGE_BAD_ARGUMENT, "there is no row %zu: the table has %zu",
                          call->row, table->row_count);
    while (column < table->column_count && strcmp(table->columns[column], call->name) != 0)
        column++;
    if (column == table->column_count)
        return guard_fail(WARPGAUGE_REFUSED, "the table has no column \"%s\"", call->name);
    *cell = table->cells.items[call->row * table->column_count + column];
    if (cell->kind == SCALAR_NONE)
        return guard_fail(WARPGAUGE_NO_VALUE, "row %zu has no %s", call->row, call->name);
    return WARPGAUGE_OK;
}

static warpgauge_result copy_text(const struct library_call *call)
{
    struct scalar cell = {0};
    warpgauge_result result = find_cell(call, &cell);

    if (result != WARPGAUGE_OK)
        return result;
    if (cell.kind != SCALAR_TEXT)
        return guard_fail(WARPGAUGE_BAD_ARGUMENT, "%s is a number, not text", call->name);
    if (strlen(cell.text) >= call->count)
        return guard_fail(WARPGAUGE_NO_ROOM, "%s needs a buffer of %zu bytes", call->name,
                          strlen(cell.text) + 1);
    text_copy(call->out, strlen(cell.text) + 1, cell.text);
    return WARPGAUGE_OK;
}

static warpgauge_result copy_number(const struct library_call *call)
{
    struct scalar cell = {0};
    warpgauge_result result = find_cell(call, &cell);

    if (result != WARPGAUGE_OK)
        return result;
    if (!scalar_number(cell).known)
        return guard_fail(WARPGAUGE_BAD_ARGUMENT, "%s is text, not a number", call->name);
    *(double *)call->out = scalar_number(cell).value;
    return WARPGAUGE_OK;
}

warpgauge_result warpgauge_rows(warpgauge_handle table, size_t *rows)
{
    if (rows == NULL)
        return guard_fail(WARPGAUGE_BAD_ARGUMENT, "the place for the count is NULL");
    *rows = 0;
    return guard_run(count_rows, &(struct library_call){.handle = table, .out = rows});
}

warpgauge_result warpgauge_text(warpgauge_handle table, size_t row, const char *column, char *text,
                                size_t size)
{
    const struct library_call call = {
        .handle = table, .row = row, .name = column, .out = text, .count = size};

    if (text == NULL || size == 0)
        return guard_fail(WARPGAUGE_BAD_ARGUMENT, "the buffer is NULL or has no size");
    text[0] = '\0';
    return guard_run(copy_text, &call);
}

warpgauge_result warpgauge_number(warpgauge_handle table, size_t row, const char *column,
                                  double *number)
{
    const struct library_call call = {.handle = table, .row = row, .name = column, .out = number};

    if (number == NULL)
        return guard_fail(WARPGAUGE_BAD_ARGUMENT, "the place for the number is NULL");
    *number = NAN;
    return guard_run(copy_number, &call);
}
