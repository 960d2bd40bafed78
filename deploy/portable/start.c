/* bin/warpgauge of the portable packages. A program's own libraries offer their symbols to all that
 * it loads later, so the driver would call our OpenSSL in place of the system's. The libraries of a
 * module that is loaded with RTLD_LOCAL do not, so the real program is such a module. */
#include <dlfcn.h>
#include <stdio.h>

int main(int count, char **arguments)
{
    int (*run)(int, char **) = NULL;
    /* Named by version, so that an engine that outlasts an upgrade starts no newer worker. */
    void *program = dlopen("warpgauge-" WARPGAUGE_VERSION ".so", RTLD_NOW | RTLD_LOCAL);

    if (program != NULL)
        *(void **)&run = dlsym(program, "main");
    if (run == NULL) {
        fprintf(stderr, "warpgauge: %s\nKeep bin and lib of the package side by side.\n",
                dlerror());
        return 127;
    }
    return run(count, arguments);
}
