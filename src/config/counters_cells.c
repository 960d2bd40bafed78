/*
 * Not a CSV library: these files are only nearly CSV. A name holds no separator, so whatever
 * follows it is the row's, and the help text is the rest of the line, separators and all.
 */
#include "config/counters_cells.h"

#include <string.h>
#include <strings.h>

#define BLANKS " \t"
#define SEPARATORS ",;|"

static const struct quotes {
    const char *open, *close;
} quote_styles[] = {
    {"\"", "\""},         {"'", "'"},           {"\u201c", "\u201d"},
    {"\u201d", "\u201d"}, {"\u201e", "\u201c"}, {"\u2018", "\u2019"},
};

static bool starts_with(const char *text, const char *prefix)
{
    return strncasecmp(text, prefix, strlen(prefix)) == 0;
}

static bool is_one_of(char c, const char *set)
{
    return c != '\0' && strchr(set, c) != NULL;
}

static const char *skip(const char *text, const char *set)
{
    return text + strspn(text, set);
}

static bool at_row_end(const char *text)
{
    return *text == '\0' || *text == '\n' || *text == '#';
}

static void trim(struct buffer *cell, const char *trailing)
{
    while (cell->length > 0 && is_one_of(cell->data[cell->length - 1], trailing))
        cell->length--;
    cell->data[cell->length] = '\0';
    size_t leading = strspn(cell->data, BLANKS "\n");
    cell->length -= leading;
    if (leading > 0)
        memmove(cell->data, cell->data + leading, cell->length + 1);
}

static void empty(struct buffer *cell)
{
    buffer_clear(cell);
    buffer_add(cell, "");
}

/* Whether a line begins like a field's row, which a forgotten closing quote must not swallow. */
static bool begins_a_field(const char *line)
{
    line = skip(line, BLANKS "\"");
    if (!starts_with(line, "dcgm_"))
        return false;
    line = skip(line + strcspn(line, BLANKS SEPARATORS "\"\n"), " \"");
    return at_row_end(line) || is_one_of(*line, SEPARATORS "\t");
}

/* A backslash is only text before the closing quote, and before a doubled one inside the cell. */
static bool escapes_a_quote(const char *text)
{
    if (!starts_with(text, "\\\""))
        return false;
    bool doubled = text[2] == '"';
    return at_row_end(skip(text + 2 + doubled, BLANKS SEPARATORS)) == doubled;
}

/* Appends up to the closing quote and returns what follows it; NULL if there is none. */
static const char *unquote_as(const char *text, const struct quotes *style, bool with_escapes,
                              struct buffer *cell)
{
    size_t length = strlen(style->close);

    for (text += strlen(style->open); *text != '\0'; text++) {
        if (*text == '\n' && (style != quote_styles || begins_a_field(text + 1)))
            return NULL;
        if (with_escapes && escapes_a_quote(text)) {
            text++;
        } else if (starts_with(text, style->close)) {
            text += length;
            if (!starts_with(text, style->close))
                return text;
        }
        buffer_append(cell, text, 1);
    }
    return NULL;
}

/* Backslashes escape only where plain CSV makes no sense of the rest of the row. */
static const char *unquote(const char *text, const struct quotes *style, struct buffer *cell)
{
    size_t length_before = cell->length;
    const char *after = unquote_as(text, style, false, cell);

    if (after != NULL && at_row_end(skip(after, BLANKS SEPARATORS)))
        return after;
    cell->length = length_before;
    cell->data[length_before] = '\0';
    return unquote_as(text, style, true, cell);
}

/* Appends a cell that is wholly in quotes and steps past it. False for any other cell. */
static bool read_quoted(const char **text, struct buffer *cell, struct counters_row *row)
{
    size_t length_before = cell->length;

    for (size_t i = 0; i < ARRAY_LEN(quote_styles); i++) {
        if (!starts_with(*text, quote_styles[i].open))
            continue;
        const char *after = unquote(*text, &quote_styles[i], cell);
        const char *next = after != NULL ? skip(after, " ") : NULL;
        if (next != NULL && (at_row_end(next) || is_one_of(*next, SEPARATORS "\t"))) {
            *text = after;
            return true;
        }
        /* The other styles are also apostrophes and ordinary punctuation. */
        row->unclosed_quote |= after == NULL && i == 0;
        cell->length = length_before;
        cell->data[length_before] = '\0';
    }
    return false;
}

/* A name or a type. */
static const char *read_word(const char *text, const char *stops, struct buffer *cell,
                             struct counters_row *row)
{
    if (!read_quoted(&text, cell, row)) {
        size_t length = strcspn(text, stops);
        buffer_append(cell, text, length);
        text += length;
    }
    trim(cell, BLANKS "\n");
    return text;
}

/* Steps to the start of the next cell, and returns the separator on the way: ' ' if only spaces. */
static char read_separator(const char **text)
{
    const char *next = skip(*text, BLANKS);
    char separator = memchr(*text, '\t', (size_t)(next - *text)) != NULL ? '\t' : ' ';

    if (is_one_of(*next, SEPARATORS))
        separator = *next++;
    *text = skip(next, BLANKS);
    return separator;
}

/* A '#' that stands alone starts a comment, except in "# of". */
static bool begins_a_comment(const char *text)
{
    return *text == '#' && is_one_of(text[-1], BLANKS SEPARATORS) && is_one_of(text[1], BLANKS) &&
           !starts_with(text, "# of ");
}

static const char *read_help(const char *text, char separator, struct counters_row *row)
{
    const char padding[] = {' ', '\t', '\n', separator, '\0'};

    /* A spreadsheet splits help at its commas, and may then quote the pieces. */
    while (read_quoted(&text, &row->help, row)) {
        trim(&row->help, BLANKS "\n");
        text = skip(text, BLANKS SEPARATORS);
        if (at_row_end(text))
            return text;
        if (row->help.length > 0 && !starts_with(text, "\"\""))
            buffer_add(&row->help, starts_with(text, "\" ") ? "," : ", ");
    }
    const char *end = text;
    while (*end != '\0' && *end != '\n' && !begins_a_comment(end))
        end++;
    buffer_append(&row->help, text, (size_t)(end - text));
    trim(&row->help, padding);
    return end;
}

/* Nothing, a comment, a spreadsheet's separator hint or a code fence that was pasted along. */
static bool is_remark(const char *name)
{
    return at_row_end(name) || starts_with(name, "sep=") || starts_with(name, "```");
}

static const char *read_cells(const char *text, struct counters_row *row)
{
    empty(&row->name);
    empty(&row->type);
    empty(&row->help);
    text = skip(text, BLANKS SEPARATORS);
    /* Spaces separate cells only after a name, so that a title stays in one piece. */
    bool named = starts_with(text, "dcgm_");
    text = read_word(text, named ? BLANKS SEPARATORS "#\n" : SEPARATORS "\t#\n", &row->name, row);
    if (is_remark(row->name.data)) {
        empty(&row->name);
        return text;
    }
    char separator = read_separator(&text);
    const char *type_start = text;
    text = read_word(text, separator == ' ' ? BLANKS SEPARATORS "#\n" : SEPARATORS "\t#\n",
                     &row->type, row);
    if (row->type.data[0] == '#') {
        empty(&row->type);
        return type_start;
    }
    if (at_row_end(skip(text, BLANKS)))
        return text;
    read_separator(&text);
    return read_help(text, separator, row);
}

const char *counters_row_read(const char *text, struct counters_row *row)
{
    row->unclosed_quote = false;
    text = read_cells(text, row);

    /* A spreadsheet that expected another separator keeps a row in one cell, and quotes it. */
    if (row->type.length == 0 && strpbrk(row->name.data, SEPARATORS "\t") != NULL) {
        struct buffer whole = row->name;
        row->name = (struct buffer){0};
        read_cells(whole.data, row);
        buffer_free(&whole);
    }
    text += strcspn(text, "\n");
    return *text == '\n' ? text + 1 : text;
}

void counters_row_free(struct counters_row *row)
{
    buffer_free(&row->name);
    buffer_free(&row->type);
    buffer_free(&row->help);
}
