/* entities SOCKET [ENTITY...]: prints power and SM activity once neither is pending. */
#define _DEFAULT_SOURCE
#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <warpgauge.h>

static int is_pending(warpgauge_handle table, size_t rows)
{
    char status[WARPGAUGE_TEXT_SIZE];

    for (size_t row = 0; row < rows; row++) {
        warpgauge_text(table, row, "status", status, sizeof(status));
        if (strcmp(status, "pending") == 0)
            return 1;
    }
    return 0;
}

static void print_row(warpgauge_handle table, size_t row)
{
    char entity[WARPGAUGE_TEXT_SIZE], uuid[WARPGAUGE_TEXT_SIZE];
    double gpu, id, value;

    warpgauge_text(table, row, "entity", entity, sizeof(entity));
    warpgauge_text(table, row, "entity_uuid", uuid, sizeof(uuid));
    warpgauge_number(table, row, "gpu", &gpu);
    warpgauge_number(table, row, "id", &id);
    warpgauge_number(table, row, "value", &value);
    printf("%g %s %.3s %g %.1f\n", gpu, entity, uuid, id, value);
}

int main(int count, char **arguments)
{
    const char *const fields[] = {"155", "1002"}, *const *names =
                                                      (const char *const *)arguments + 2;
    warpgauge_handle engine, table = 0;
    size_t rows = 0;
    int failed =
        warpgauge_connect(arguments[1], &engine) ||
        (count > 2 && warpgauge_watch_entities(engine, names, (size_t)count - 2, fields, 2, 200));

    while (!failed && !(failed = warpgauge_read(engine, &table) || warpgauge_rows(table, &rows)) &&
           is_pending(table, rows)) {
        warpgauge_close(table);
        usleep(50000);
    }
    if (failed)
        fprintf(stderr, "%s\n", warpgauge_error());
    for (size_t row = 0; !failed && row < rows; row++)
        print_row(table, row);
    return failed;
}
