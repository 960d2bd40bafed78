#include "tools/report/text/parts.h"

#include <ctype.h>
#include <stdarg.h>
#include <string.h>

struct scale scale_for(const char *unit, double largest)
{
    static const char *const prefixes[] = {"", "k", "M", "G", "T", "P"};
    struct scale scale = {1, ""};
    bool bytes = strcmp(unit, UNIT_BYTES_PER_S) == 0;
    bool is_symbol = bytes || strcmp(unit, UNIT_HERTZ) == 0 || strcmp(unit, "B") == 0 ||
                     strcmp(unit, "FLOP/s") == 0;
    size_t step = 0;

    if (strcmp(unit, UNIT_RATIO) == 0)
        return (struct scale){100, "%"};
    for (; largest * scale.factor >= 999.5 && step + 1 < ARRAY_LEN(prefixes); step++)
        scale.factor /= 1000;
    snprintf(scale.unit, sizeof(scale.unit), "%s%s%s", prefixes[step],
             step == 0 || is_symbol ? "" : " ", bytes ? "B/s" : unit);
    return scale;
}

static struct figure figure_of(double value, const char *unit)
{
    struct figure figure = {"-"};
    double size = fabs(value);

    if (unit[0] == '%' && isfinite(value))
        snprintf(figure.text, sizeof(figure.text), "%.1f%%", value);
    else if (isfinite(value))
        snprintf(figure.text, sizeof(figure.text), "%.*f %s",
                 size >= 99.95 || size == 0 ? 0
                 : size >= 9.995            ? 1
                                            : 2,
                 value, unit);
    return figure;
}

struct figure duration_figure(double ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    size_t step = 0;

    for (; fabs(ns) >= 999.5 && step + 1 < ARRAY_LEN(units); step++)
        ns /= 1000;
    return figure_of(ns, ns == 0 ? "s" : units[step]);
}

struct figure amount_figure(double value, const char *unit)
{
    struct scale scale = scale_for(unit, fabs(value));

    return figure_of(value * scale.factor, scale.unit);
}

void print_fact(FILE *to, const char *label, const char *text)
{
    if (text[0] != '\0')
        fprintf(to, "%-*s%s\n", LABEL_WIDTH, label, text);
}

void print_wrapped(FILE *to, const char *label, const char *text)
{
    for (; *text != '\0'; label = "") {
        size_t length = strlen(text), room = LINE_WIDTH - LABEL_WIDTH;
        const char *space = length > room ? memrchr(text, ' ', room + 1) : NULL;
        /* A number stays with its unit. */
        if (space != NULL && space > text && isdigit((unsigned char)space[-1]))
            space = memrchr(text, ' ', (size_t)(space - text));
        if (space == NULL && length > room) /* a word that is longer than a line */
            space = strchr(text + room, ' ');
        if (space != NULL)
            length = (size_t)(space - text);
        fprintf(to, "%-*s%.*s\n", LABEL_WIDTH, label, (int)length, text);
        text += length + (space != NULL);
    }
}

void list_add(struct buffer *list, const char *separator, const char *format, ...)
{
    va_list arguments;
    char *item;

    va_start(arguments, format);
    if (vasprintf(&item, format, arguments) >= 0) {
        buffer_printf(list, "%s%s", list->length > 0 ? separator : "", item);
        free(item);
    }
    va_end(arguments);
}

void list_print(struct buffer *list, const char *label, FILE *to)
{
    if (list->length > 0)
        print_wrapped(to, label, list->data);
    buffer_free(list);
}

static bool starts_character(char byte)
{
    return ((unsigned char)byte & 0xc0) != 0x80;
}

void print_name(FILE *to, const char *name, int width)
{
    int length = 0, at = 0, head = (width - 2) * 3 / 5;

    for (const char *c = name; *c != '\0'; c++)
        length += starts_character(*c);
    for (const char *c = name; *c != '\0'; c++) {
        at += starts_character(*c);
        if (length <= width || at <= head || at > length - (width - 2 - head))
            fputc(*c, to);
        else if (at == head + 1 && starts_character(*c))
            fputs("..", to);
    }
    fprintf(to, "%*s", length < width ? width - length : 0, "");
}
