/* query CHIP chips|describe|plan COLUMN,... [METRIC...]: prints those columns, between tabs. */
#include <stdio.h>
#include <string.h>
#include <warpgauge.h>

static void print_row(warpgauge_handle table, size_t row, const char *columns)
{
    char names[256], text[WARPGAUGE_TEXT_SIZE];
    double number;

    snprintf(names, sizeof(names), "%s", columns);
    for (char *name = strtok(names, ","); name != NULL; name = strtok(NULL, ",")) {
        if (warpgauge_text(table, row, name, text, sizeof(text)) != WARPGAUGE_OK &&
            warpgauge_number(table, row, name, &number) == WARPGAUGE_OK)
            snprintf(text, sizeof(text), "%g", number);
        printf("%s%s", name == names ? "" : "\t", text);
    }
    putchar('\n');
}

static warpgauge_result ask(const char *verb, warpgauge_handle catalog, const char *const *metrics,
                            size_t count, warpgauge_handle *table)
{
    if (strcmp(verb, "plan") == 0)
        return warpgauge_plan(catalog, metrics, count, table);
    if (strcmp(verb, "describe") == 0)
        return warpgauge_describe(catalog, metrics[0], table);
    return warpgauge_chips(table);
}

int main(int count, char **arguments)
{
    warpgauge_handle catalog, table;
    size_t rows;

    if (warpgauge_open_catalog(arguments[1], &catalog) ||
        ask(arguments[2], catalog, (const char *const *)arguments + 4, (size_t)count - 4, &table) ||
        warpgauge_close(catalog) || warpgauge_rows(table, &rows)) {
        fprintf(stderr, "%s\n", warpgauge_error());
        return 1;
    }
    for (size_t row = 0; row < rows; row++)
        print_row(table, row, arguments[3]);
    return 0;
}
