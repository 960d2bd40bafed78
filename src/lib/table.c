#include "lib/table.h"

#include "base/text.h"

#include <math.h>

static void release(void *table)
{
    json_decref(table);
}

static const struct handle_kind table_kind = {"a table", release};

json_t *table_new(void)
{
    return guard_allocated(json_array());
}

void table_add(json_t *table, json_t *row)
{
    if (json_array_append_new(table, row) != 0) {
        json_decref(table);
        guard_allocated(NULL);
    }
}

json_t *table_text_cell(const char *text)
{
    char printable[WARPGAUGE_TEXT_SIZE];

    if (text == NULL || text[0] == '\0')
        return json_null();
    TEXT_COPY(printable, text);
    text_make_printable(printable);
    return json_string(printable);
}

warpgauge_result table_issue(json_t *table, const struct library_call *call)
{
    return handle_issue(&table_kind, table, call);
}

static warpgauge_result count_rows(const struct library_call *call)
{
    const json_t *table = handle_object(&table_kind, call);

    if (table == NULL)
        return WARPGAUGE_BAD_HANDLE;
    *(size_t *)call->out = json_array_size(table);
    return WARPGAUGE_OK;
}

static warpgauge_result find_cell(const struct library_call *call, const json_t **cell)
{
    const json_t *table = handle_object(&table_kind, call);

    if (table == NULL)
        return WARPGAUGE_BAD_HANDLE;
    if (guard_name(call->name, "column") != WARPGAUGE_OK)
        return WARPGAUGE_BAD_ARGUMENT;
    if (call->row >= json_array_size(table))
        return guard_fail(WARPGAUGE_BAD_ARGUMENT, "there is no row %zu: the table has %zu",
                          call->row, json_array_size(table));
    *cell = json_object_get(json_array_get(table, call->row), call->name);
    if (*cell == NULL)
        return guard_fail(WARPGAUGE_REFUSED, "the table has no column \"%s\"", call->name);
    if (json_is_null(*cell))
        return guard_fail(WARPGAUGE_NO_VALUE, "row %zu has no %s", call->row, call->name);
    return WARPGAUGE_OK;
}

static warpgauge_result copy_text(const struct library_call *call)
{
    const json_t *cell = NULL;
    warpgauge_result result = find_cell(call, &cell);

    if (result != WARPGAUGE_OK)
        return result;
    if (!json_is_string(cell))
        return guard_fail(WARPGAUGE_BAD_ARGUMENT, "%s is a number, not text", call->name);
    if (json_string_length(cell) >= call->count)
        return guard_fail(WARPGAUGE_NO_ROOM, "%s needs a buffer of %zu bytes", call->name,
                          json_string_length(cell) + 1);
    text_copy(call->out, json_string_length(cell) + 1, json_string_value(cell));
    return WARPGAUGE_OK;
}

static warpgauge_result copy_number(const struct library_call *call)
{
    const json_t *cell = NULL;
    warpgauge_result result = find_cell(call, &cell);

    if (result != WARPGAUGE_OK)
        return result;
    if (!json_is_number(cell))
        return guard_fail(WARPGAUGE_BAD_ARGUMENT, "%s is text, not a number", call->name);
    *(double *)call->out = json_number_value(cell);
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
