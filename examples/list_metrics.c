/* cc list_metrics.c $(pkg-config --cflags --libs warpgauge) */
#include <stdio.h>
#include <warpgauge.h>

int main(void)
{
    warpgauge_handle catalog, metrics;
    char name[WARPGAUGE_TEXT_SIZE];
    size_t count;

    if (warpgauge_open_catalog("TU106", &catalog) || warpgauge_metrics(catalog, &metrics) ||
        warpgauge_rows(metrics, &count)) {
        fprintf(stderr, "%s\n", warpgauge_error());
        return 1;
    }
    for (size_t row = 0; row < count; row++)
        if (warpgauge_text(metrics, row, "name", name, sizeof(name)) == WARPGAUGE_OK)
            puts(name);
    return warpgauge_close(metrics) || warpgauge_close(catalog);
}
