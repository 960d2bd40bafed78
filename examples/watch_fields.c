/* Prints the fields that are named as arguments, once a second, or why each has no value. */
#include <stdio.h>
#include <unistd.h>
#include <warpgauge.h>

static void print_reading(warpgauge_handle table, size_t row)
{
    char field[WARPGAUGE_TEXT_SIZE], status[WARPGAUGE_TEXT_SIZE], text[WARPGAUGE_TEXT_SIZE];
    double gpu, value;

    warpgauge_number(table, row, "gpu", &gpu);
    warpgauge_text(table, row, "field", field, sizeof(field));
    warpgauge_text(table, row, "status", status, sizeof(status));
    if (warpgauge_number(table, row, "value", &value) == WARPGAUGE_OK)
        snprintf(text, sizeof(text), "%g", value);
    else if (warpgauge_text(table, row, "value", text, sizeof(text)) != WARPGAUGE_OK)
        warpgauge_text(table, row, "reason", text, sizeof(text));
    printf("%g %s %s %s\n", gpu, field, status, text);
}

int main(int count, char **arguments)
{
    const char *const *fields = (const char *const *)arguments + 1;
    warpgauge_handle engine, table;
    size_t rows;

    if (!warpgauge_connect(NULL, &engine) &&
        !warpgauge_watch(engine, fields, (size_t)count - 1, 1000)) {
        while (!warpgauge_read(engine, &table) && !warpgauge_rows(table, &rows)) {
            for (size_t row = 0; row < rows; row++)
                print_reading(table, row);
            warpgauge_close(table);
            fflush(stdout);
            sleep(1);
        }
    }
    fprintf(stderr, "%s\n", warpgauge_error());
    return 1;
}
