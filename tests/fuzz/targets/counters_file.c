/* The counters file, whatever its bytes. */
#include "config/counters_cells.h"
#include "config/counters_source.h"
#include "config/counters_text.h"
#include "model/fields/catalog_fields.h"
#include "surroundings.h"

static void check_rows(const struct counters *counters)
{
    REQUIRE(counters->count > 0);
    for (size_t i = 0; i < counters->count; i++) {
        const struct counter *row = &counters->rows[i];
        REQUIRE(i == 0 || row[-1].field->id < row->field->id);
        REQUIRE(row->name[0] != '\0' && is_printable(row->name, ""));
        REQUIRE(row->help[0] != '\0' && is_printable(row->help, "\t\n"));
        REQUIRE(row->type == NULL || row->field->type != TYPE_TEXT);
    }
}

/* This is how an attached exporter hands its counters to the engine. */
static void check_reads_back(const struct counters *counters)
{
    struct buffer text = {0}, errors = {0};

    counters_write(counters, &text);
    struct counters *again = counters_parse(text.data, text.length, "again", &errors);
    REQUIRE(again != NULL && again->count == counters->count);
    for (size_t i = 0; i < counters->count; i++) {
        const struct counter *a = &counters->rows[i], *b = &again->rows[i];
        REQUIRE(a->field == b->field && strcmp(a->name, b->name) == 0);
        REQUIRE(strcmp(a->type ? a->type : "", b->type ? b->type : "") == 0);
        REQUIRE(strcmp(a->help, b->help) == 0);
    }
    counters_free(again);
    buffer_free(&text);
}

/* Returns whether every row names a field. */
static bool check_cells(const uint8_t *data, size_t size)
{
    struct counters_row row = {0};
    struct buffer text = {0};
    char name[FIELD_NAME_SIZE];
    bool known = true;

    counters_decode((const char *)data, size, &text, &(size_t){0});
    REQUIRE(is_printable(text.data, "\t\n"));
    for (const char *at = text.data, *next; *at != '\0'; at = next) {
        next = counters_row_read(at, &row);
        REQUIRE(next > at && next <= text.data + text.length);
        REQUIRE(is_printable(row.help.data, "\t\n") && strlen(row.help.data) == row.help.length);
        known = known && (row.name.length == 0 || is_catalog_name(row.name.data) ||
                          field_by_name(row.name.data, name) != NULL);
    }
    counters_row_free(&row);
    buffer_free(&text);
    return known;
}

static void check_file(const uint8_t *data, size_t size)
{
    struct buffer errors = {0};
    struct counters *counters = counters_parse((const char *)data, size, "file", &errors);

    REQUIRE((counters == NULL) == (errors.length > 0));
    if (counters == NULL) {
        REQUIRE(strncmp(errors.data, "file:", 5) == 0 && is_printable(errors.data, "\n"));
    } else {
        check_rows(counters);
        check_reads_back(counters);
    }
    counters_free(counters);
    buffer_free(&errors);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    /* Otherwise nearly all the time would go into finding the nearest name for a mangled one. */
    if (check_cells(data, size) || (size % 16 == 0 && size <= 64))
        check_file(data, size);
    return 0;
}
