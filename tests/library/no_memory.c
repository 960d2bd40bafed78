/* Connects to an engine's socket while calloc fails, and again once it works. */
#include <stdio.h>
#include <warpgauge.h>

void *__libc_calloc(size_t count, size_t size);

static volatile int starving;

void *calloc(size_t count, size_t size)
{
    return starving ? NULL : __libc_calloc(count, size);
}

int main(int count, char **arguments)
{
    warpgauge_handle engine;

    starving = 1;
    warpgauge_result result = warpgauge_connect(arguments[count - 1], &engine);
    starving = 0;
    printf("%d %s\n", result, warpgauge_error());
    return warpgauge_connect(arguments[count - 1], &engine);
}
