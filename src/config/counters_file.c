#include "config/counters_file.h"

#include "base/text.h"
#include "config/counters_cells.h"
#include "config/counters_text.h"
#include "model/fields/catalog_fields.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

enum {
    MAX_MIB = 1,
    MAX_ROWS = 4096,
    MAX_HELP_BYTES = 4096,
    MAX_TITLES = 10,
    MAX_MISTAKES = 20,
    SHOWN_SIZE = 100, /* of the user's text in a message */
};

#define CONVERT_FROM(encoding)                                                  \
    "Save the file as \"CSV UTF-8\". If it is " encoding ", this converts it: " \
    "iconv -f " encoding " -t UTF-8 FILE > NEW"

static const char *const types[] = {"gauge", "counter", "label", "untyped", "histogram", "summary"};

struct parser {
    const char *origin;
    size_t line;
    size_t rows, titles, mistakes;
    struct buffer *errors;
    struct counters *counters;
};

PRINTF_LIKE(3, 4)
static void report(struct parser *parser, struct buffer *to, const char *format, ...)
{
    char cause[512];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(cause, sizeof(cause), format, arguments);
    va_end(arguments);
    text_make_printable(cause);
    buffer_printf(to, "%s:%zu: %s\n", parser->origin, parser->line, cause);
    parser->mistakes += to == parser->errors;
}

#define mistake(parser, ...) report(parser, (parser)->errors, __VA_ARGS__)
#define warning(parser, ...) report(parser, &(parser)->counters->warnings, __VA_ARGS__)

static const char *nearest_type(const char *text)
{
    const char *nearest = types[0];

    for (size_t i = 1; i < ARRAY_LEN(types); i++) {
        if (text_distance(text, types[i]) < text_distance(text, nearest))
            nearest = types[i];
    }
    return nearest;
}

static bool is_type(const char *text)
{
    return strcasecmp(text, nearest_type(text)) == 0;
}

/* Several words, of which the first is not even a misspelt type. */
static bool is_prose(const char *text)
{
    char first[SHOWN_SIZE];

    snprintf(first, sizeof(first), "%.*s", (int)strcspn(text, " "), text);
    return strchr(text, ' ') != NULL && text_distance(first, nearest_type(first)) > 2;
}

/* Whether a row with an unknown name is a header or a title rather than a misspelt field. */
static bool is_heading(const struct parser *parser, const struct counters_row *row,
                       const char *nearest)
{
    const char *name = row->name.data;

    if (is_type(row->type.data) || text_distance(name, nearest) <= strlen(nearest) / 4 ||
        strcasestr(name, "_FI_") != NULL || parser->titles == MAX_TITLES)
        return false;
    if (strcasestr(row->type.data, "type") != NULL)
        return true;
    bool identifier = strchr(name, '_') != NULL && strpbrk(name, " .") == NULL;
    return !identifier && parser->rows == parser->titles;
}

static void take_unknown(struct parser *parser, const struct counters_row *row)
{
    char nearest[FIELD_NAME_SIZE];

    if (field_by_name(row->type.data, nearest) || field_by_name(row->help.data, nearest)) {
        mistake(parser, "%s must be in the first column; the order is name, type, help", nearest);
        return;
    }
    field_nearest_name(row->name.data, nearest);
    if (is_heading(parser, row, nearest))
        parser->titles++;
    else
        mistake(parser, "unknown field \"%.*s\"; the nearest name is %s", SHOWN_SIZE,
                row->name.data, nearest);
}

/* Sets the type to serve, given the one that was written, if any. False on a mistake. */
static bool choose_type(struct parser *parser, struct counter *counter, const char *written)
{
    const struct field *field = counter->field;
    const char *usual = field->type == TYPE_TEXT ? "label" : "gauge";
    const char *type = written[0] != '\0' ? nearest_type(written) : usual;
    bool label = strcmp(type, "label") == 0;

    if (written[0] != '\0' && !is_type(written)) {
        mistake(parser, "unknown type \"%.*s\" for %s; the nearest type is %s", SHOWN_SIZE, written,
                counter->name, type);
        return false;
    }
    if (label && field_is_from_catalog(field)) {
        mistake(parser, "%s is a hardware metric, so it cannot be a label; use gauge", field->name);
        return false;
    }
    if (label && (field->entity == ENTITY_LINK || field->id >= FIELD_EXP_CLOCK_EVENTS)) {
        mistake(parser, "%s has several values for each GPU, so it cannot be a label; use gauge",
                counter->name);
        return false;
    }
    label = label || field->type == TYPE_TEXT;
    bool is_plain = strcmp(type, "counter") == 0 || strcmp(type, "untyped") == 0;
    counter->type = label ? NULL : is_plain ? type : "gauge";
    return true;
}

static const char *served_type(const struct counter *counter)
{
    return counter->type != NULL ? counter->type : "label";
}

static void warn_of_changes(struct parser *parser, const struct counter *counter,
                            const char *written)
{
    if (counter->field->kind == KIND_LACKING)
        warning(parser, "%s is unsupported. %s", counter->name, counter->field->help);
    else if (written[0] != '\0' && strcasecmp(written, served_type(counter)) != 0)
        warning(parser, "%s is %s, so it is served as a %s and not as a %s", counter->name,
                counter->type == NULL ? "text" : "a single number", served_type(counter),
                nearest_type(written));
}

static void warn_of_repeat(struct parser *parser, const struct counter *first,
                           const struct counter *again)
{
    if (strcasecmp(first->name, again->name) != 0 ||
        strcmp(served_type(first), served_type(again)) != 0)
        warning(parser, "%s repeats an earlier field, which is served once, as the %s %s",
                again->name, served_type(first), first->name);
}

/* Keeps the rows in order of id. The first row of a field wins. */
static void insert(struct parser *parser, struct counter counter, const char *type,
                   const char *help)
{
    struct counters *counters = parser->counters;
    size_t at = 0;

    for (size_t i = 0; i < counters->count; i++) {
        if (counters->rows[i].field != counter.field &&
            strcmp(counters->rows[i].name, counter.name) == 0) {
            mistake(parser, "%s and %s would both be served as %s", counters->rows[i].field->name,
                    counter.field->name, counter.name);
            return;
        }
    }
    while (at < counters->count && counters->rows[at].field->id < counter.field->id)
        at++;
    if (at < counters->count && counters->rows[at].field == counter.field) {
        warn_of_repeat(parser, &counters->rows[at], &counter);
        return;
    }
    warn_of_changes(parser, &counter, type);
    counter.help = xstrdup(help[0] != '\0' ? help : counter.field->help);
    counters->rows = xrealloc(counters->rows, counters->count + 1, sizeof(counter));
    memmove(&counters->rows[at + 1], &counters->rows[at], (counters->count - at) * sizeof(counter));
    counters->rows[at] = counter;
    counters->count++;
}

static void take_row(struct parser *parser, struct counters_row *row)
{
    struct counter counter = {0};
    const char *type = row->type.data;
    const char *help = row->help.data;

    if (row->unclosed_quote) {
        mistake(parser, "a quote is opened but not closed");
        return;
    }
    counter.field = field_by_name(row->name.data, counter.name);
    if (counter.field == NULL && is_catalog_name(row->name.data)) {
        counter.field = catalog_field_add(row->name.data, counter.name);
        if (counter.field == NULL) {
            mistake(parser, "one engine takes at most %d different hardware metrics in its life",
                    MAX_CATALOG_FIELDS);
            return;
        }
    }
    if (counter.field == NULL) {
        take_unknown(parser, row);
        return;
    }
    if (is_prose(type)) {
        if (help[0] != '\0')
            buffer_printf(&row->type, ", %s", help);
        help = row->type.data;
        type = "";
    }
    if (strlen(help) > MAX_HELP_BYTES)
        mistake(parser, "the help text is longer than the limit of %d bytes", MAX_HELP_BYTES);
    else if (choose_type(parser, &counter, type))
        insert(parser, counter, type, help);
}

static void count_lines(struct parser *parser, const char *from, const char *to)
{
    for (; from < to; from++)
        parser->line += *from == '\n';
}

static void take_rows(struct parser *parser, const char *text)
{
    struct counters_row row = {0};

    while (*text != '\0') {
        const char *next = counters_row_read(text, &row);
        if (row.name.length > 0) {
            if (parser->rows == MAX_ROWS) {
                mistake(parser, "the file has more than the limit of %d rows", MAX_ROWS);
                break;
            }
            if (parser->mistakes == MAX_MISTAKES) {
                mistake(parser, "stopped reading after %d mistakes", MAX_MISTAKES);
                break;
            }
            take_row(parser, &row);
            parser->rows++;
        }
        count_lines(parser, text, next);
        text = next;
    }
    counters_row_free(&row);
}

/* In help text it does no harm. Anywhere else, it is the likely cause of the mistakes. */
static void report_stray_byte(struct parser *parser, size_t line)
{
    bool is_refused = parser->mistakes > 0 || parser->counters->count == 0;

    parser->line = line;
    report(parser, is_refused ? parser->errors : &parser->counters->warnings,
           "a byte is not UTF-8 text, and is read as \ufffd. " CONVERT_FROM("WINDOWS-1252"));
}

struct counters *counters_parse(const char *bytes, size_t length, const char *origin,
                                struct buffer *errors)
{
    struct counters *counters = xcalloc(1, sizeof(*counters));
    struct parser parser = {.origin = origin, .line = 1, .errors = errors, .counters = counters};
    struct buffer text = {0};
    size_t stray_line = 0;

    if (length > MAX_MIB * MIB) {
        mistake(&parser, "the file is larger than the limit of %d MiB", MAX_MIB);
    } else if (counters_decode(bytes, length, &text, &stray_line)) {
        take_rows(&parser, text.data);
        if (stray_line != 0)
            report_stray_byte(&parser, stray_line);
    } else {
        count_lines(&parser, text.data, text.data + text.length);
        mistake(&parser, "this is not UTF-8 text: it has a NUL byte. " CONVERT_FROM("UTF-16"));
    }
    buffer_free(&text);
    if (parser.mistakes == 0 && counters->count == 0) {
        parser.line = 1;
        mistake(&parser, "the file lists no fields; a row looks like: DCGM_FI_DEV_GPU_TEMP, gauge");
    }
    if (parser.mistakes == 0)
        return counters;
    counters_free(counters);
    return NULL;
}

/* With the care that a cell's text gets, and without the line end that ends a block of YAML. */
static void fill_cell(struct buffer *cell, const char *text)
{
    size_t length = strlen(text), stray_line;

    while (length > 0 && strchr(" \t\r\n", text[length - 1]) != NULL)
        length--;
    buffer_clear(cell);
    buffer_add(cell, "");
    counters_decode(text, length, cell, &stray_line);
}

struct counters *counters_of_records(const struct counter_record *records, size_t count,
                                     const char *origin, struct buffer *errors)
{
    struct counters *counters = xcalloc(1, sizeof(*counters));
    struct parser parser = {
        .origin = origin, .titles = MAX_TITLES, .errors = errors, .counters = counters};
    struct counters_row row = {0};

    for (size_t i = 0; i < count && parser.mistakes < MAX_MISTAKES; i++) {
        parser.line = records[i].line;
        fill_cell(&row.name, records[i].name);
        fill_cell(&row.type, records[i].type);
        fill_cell(&row.help, records[i].help);
        take_row(&parser, &row);
    }
    counters_row_free(&row);
    if (parser.mistakes == 0)
        return counters;
    counters_free(counters);
    return NULL;
}

struct counters *counters_load(const char *path, struct buffer *errors)
{
    struct buffer bytes = {0};
    struct counters *counters = NULL;
    int error = buffer_read_file(&bytes, path, MAX_MIB * MIB);

    if (error == EFBIG)
        buffer_printf(errors, "%s: the file is larger than the limit of %d MiB\n", path, MAX_MIB);
    else if (error != 0)
        buffer_printf(errors, "%s: cannot read the file: %s\n", path, buffer_read_problem(error));
    else
        counters = counters_parse(bytes.data, bytes.length, path, errors);
    buffer_free(&bytes);
    return counters;
}

struct counters *counters_copy(const struct counters *counters)
{
    struct counters *copy = xcalloc(1, sizeof(*copy));

    copy->rows = xcalloc(counters->count + 1, sizeof(*copy->rows));
    for (; copy->count < counters->count; copy->count++) {
        copy->rows[copy->count] = counters->rows[copy->count];
        copy->rows[copy->count].help = xstrdup(counters->rows[copy->count].help);
    }
    return copy;
}

void counters_free(struct counters *counters)
{
    if (counters == NULL)
        return;
    for (size_t i = 0; i < counters->count; i++)
        free(counters->rows[i].help);
    free(counters->rows);
    buffer_free(&counters->warnings);
    free(counters);
}
