#include "tool/shipped.h"

#include <dirent.h>
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

static const char *const scenario_folders[] = {"", "faults/"};

static const char *home(void)
{
    static char path[PATH_MAX];

    if (realpath("/proc/self/exe", path) == NULL)
        err(1, "cannot find this program's folder");
    *strrchr(path, '/') = '\0';
    return path;
}

void print_library_folder(const struct world *world)
{
    printf("%s/%s\n", home(), world->driver == OLD_DRIVER ? "lib-470" : "lib");
}

static bool is_file(const char *path)
{
    struct stat file;

    return stat(path, &file) == 0 && !S_ISDIR(file.st_mode);
}

static void list_folder(const char *folder)
{
    char path[PATH_MAX];
    struct dirent **entries;

    snprintf(path, sizeof(path), "%s/scenarios/%s", home(), folder);
    int count = scandir(path, &entries, NULL, alphasort);
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        const char *suffix = strstr(name, ".json");
        if (suffix != NULL)
            fprintf(stderr, "  %s%.*s\n", folder, (int)(suffix - name), name);
        free(entries[i]);
    }
    if (count >= 0)
        free((void *)entries);
}

bool find_scenario(const char *name, char path[PATH_MAX])
{
    /* Shipped names come first, so that a world called h100 does not hide that scenario. */
    for (size_t i = 0; i < ARRAY_LEN(scenario_folders); i++) {
        snprintf(path, PATH_MAX, "%s/scenarios/%s%s.json", home(), scenario_folders[i], name);
        if (name[0] != '.' && name[0] != '/' && is_file(path))
            return true;
    }
    text_copy(path, PATH_MAX, name);
    if (is_file(path))
        return true;
    warnx("%s: no such file or scenario. The shipped scenarios are:", name);
    for (size_t i = 0; i < ARRAY_LEN(scenario_folders); i++)
        list_folder(scenario_folders[i]);
    return false;
}
