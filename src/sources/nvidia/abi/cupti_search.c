#include "sources/nvidia/abi/cupti_search.h"

#include "sources/nvidia/abi/cupti.h"
#include "sources/nvidia/abi/library.h"
#include "sources/nvidia/abi/zero_pages.h"

#include <dlfcn.h>
#include <glob.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    NEWEST_MAJOR = 13,
    OLDEST_MAJOR = 12
};

/* Each pattern follows the value of its variable, if it names one. */
static const struct {
    const char *variable;
    const char *pattern;
} places[] = {
    {"CUDA_HOME", "/{lib64,extras/CUPTI/lib64}"},
    {"CONDA_PREFIX", "/{lib,lib/python3*/site-packages/nvidia/*/lib}"},
    {"VIRTUAL_ENV", "/lib/python3*/site-packages/nvidia/*/lib"},
    {NULL, "/usr/local/cuda*/{lib64,extras/CUPTI/lib64}"},
    {NULL, "/opt/{cuda/extras/CUPTI/lib64,conda/lib}"},
    {NULL, "/{usr,usr/local,opt/conda}/lib/python3*/*-packages/nvidia/*/lib"},
    {"HOME", "/.local/lib/python3*/site-packages/nvidia/*/lib"},
};

/*
 * CUPTI asks for this by bare name, which finds it only if it is loaded already. It never asks for
 * libnvperf_target.so, which would take another 100 MiB.
 */
void cupti_load_sibling(void *library)
{
    char directory[PATH_MAX];
    char path[PATH_MAX];
    struct reason ignored; /* CUPTI reports its absence itself */

    if (dlinfo(library, RTLD_DI_ORIGIN, directory) != 0)
        return;
    snprintf(path, sizeof(path), "%s/libnvperf_host.so", directory);
    if (dlopen(path, RTLD_LAZY | RTLD_NOLOAD) != NULL)
        return;
    void *sibling = library_open(path, CAUSE_NO_CUPTI, &ignored);
    if (sibling != NULL) /* two thirds of the 100 MiB that it has just written */
        release_zero_pages(sibling);
}

/* *why changes only if the library is there but too old. */
static void *try_path(const char *path, struct reason *why)
{
    struct reason absent;
    void *library = library_open(path, CAUSE_NO_CUPTI, &absent);

    if (library == NULL)
        return NULL;
    if (dlsym(library, "cuptiPmSamplingEnable") == NULL) {
        reason_set_cause(why, CAUSE_NO_CUPTI, "%s cannot sample: that takes CUPTI 12.6 or later",
                         path);
        dlclose(library);
        return NULL;
    }
    cupti_load_sibling(library);
    return library;
}

static void *try_pattern(const char *pattern, struct reason *why)
{
    glob_t found;
    void *library = NULL;

    if (glob(pattern, GLOB_BRACE, NULL, &found) != 0)
        return NULL;
    /* Backwards, since newer toolkits sort later. */
    for (size_t i = found.gl_pathc; i > 0 && library == NULL; i--)
        library = try_path(found.gl_pathv[i - 1], why);
    globfree(&found);
    return library;
}

/* The program or the library that this code is part of. */
static bool find_own_file(char path[PATH_MAX], struct stat *file)
{
    Dl_info info;
    struct link_map *map;

    return dladdr1(places, &info, (void **)&map, RTLD_DL_LINKMAP) != 0 &&
           realpath(map->l_name[0] != '\0' ? map->l_name : "/proc/self/exe", path) != NULL &&
           stat(path, file) == 0;
}

/* What warpgauge-install-cupti installed, as seen from a build, bin or lib, and lib/TRIPLET. */
static void *try_installed(int major, struct reason *why)
{
    static const char *const folders[] = {".", "../lib/warpgauge", "../warpgauge"};
    char home[PATH_MAX], path[PATH_MAX], real[PATH_MAX];
    struct stat own, file;

    if (!find_own_file(home, &own))
        return NULL;
    *strrchr(home, '/') = '\0';
    for (size_t i = 0; i < ARRAY_LEN(folders); i++) {
        snprintf(path, sizeof(path), "%s/%s/cupti/%d/libcupti.so.%d", home, folders[i], major,
                 major);
        /* The folder above a build may be anybody's, as /tmp is. */
        if (realpath(path, real) != NULL && stat(real, &file) == 0 &&
            (file.st_uid == 0 || file.st_uid == own.st_uid))
            return try_path(real, why);
    }
    return NULL;
}

static void *try_major(int major, const char *only_directory, struct reason *why)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), "%s%slibcupti.so.%d", only_directory ? only_directory : "",
             only_directory ? "/" : "", major);
    void *library = only_directory == NULL ? try_installed(major, why) : NULL;
    if (library == NULL)
        library = try_path(path, why);
    for (size_t i = 0; i < ARRAY_LEN(places) && library == NULL && only_directory == NULL; i++) {
        const char *root = places[i].variable ? secure_getenv(places[i].variable) : "";
        if (root == NULL)
            continue;
        snprintf(path, sizeof(path), "%s%s/libcupti.so.%d", root, places[i].pattern, major);
        library = try_pattern(path, why);
    }
    return library;
}

void *cupti_search(int cuda_version, struct reason *why)
{
    const char *directory = secure_getenv(CUPTI_DIRECTORY_VARIABLE);
    int major = cuda_version == 0 ? NEWEST_MAJOR : (int)min_i64(cuda_version / 1000, NEWEST_MAJOR);
    void *library = NULL;

    if (major < OLDEST_MAJOR) {
        reason_set(why, STATUS_UNSUPPORTED,
                   "this driver runs CUDA %d.%d, and counter sampling takes 12.6 (driver 560)",
                   major, cuda_version % 1000 / 10);
        why->layer = LAYER_DRIVER;
        return NULL;
    }
    if (directory != NULL && *directory == '\0')
        directory = NULL;
    reason_set_cause(why, CAUSE_NO_CUPTI, "CUPTI (libcupti.so.%d%s) was not found in %s", major,
                     major > OLDEST_MAJOR ? " or .12" : "",
                     directory ? directory
                               : "the library path or the usual toolkit, conda and pip places");
    for (; major >= OLDEST_MAJOR && library == NULL; major--)
        library = try_major(major, directory, why);
    return library;
}
