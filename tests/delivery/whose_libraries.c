/* Stands in for a library of NVIDIA's that uses the system's OpenSSL and zlib. When it is loaded,
 * it writes to $REPORT which files those functions came from. */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

extern void OpenSSL_version(void), zlibVersion(void);

static const char *file_of(void *function)
{
    Dl_info info;

    return dladdr(function, &info) != 0 ? info.dli_fname : "unknown";
}

__attribute__((constructor)) static void report(void)
{
    const char *path = getenv("REPORT");
    FILE *file = path != NULL ? fopen(path, "a") : NULL;

    if (file == NULL)
        abort();
    fprintf(file, "%s\n%s\n", file_of(OpenSSL_version), file_of(zlibVersion));
    fclose(file);
}
