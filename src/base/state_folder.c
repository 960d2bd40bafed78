#include "base/state_folder.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/fsuid.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *absolute_from_environment(const char *name)
{
    const char *value = secure_getenv(name);

    return value != NULL && value[0] == '/' ? value : NULL;
}

static void add_default_folder(struct buffer *out)
{
    const char *state = absolute_from_environment("XDG_STATE_HOME");
    const char *home = absolute_from_environment("HOME");

    if (geteuid() == 0 || (state == NULL && home == NULL))
        buffer_add(out, "/var/lib/warpgauge");
    else if (state != NULL)
        buffer_printf(out, "%s/warpgauge", state);
    else
        buffer_printf(out, "%s/.local/state/warpgauge", home);
}

void state_folder_find(const char *given, bool simulated, struct buffer *out)
{
    if (given == NULL || given[0] == '\0') {
        if (!simulated)
            add_default_folder(out);
    } else if (strcmp(given, STATE_DIR_NONE) != 0) {
        buffer_add(out, given);
    }
}

void state_folder_act_as_owner(const char *folder)
{
    struct stat found;

    if (folder == NULL || geteuid() != 0 || stat(folder, &found) != 0 || found.st_uid == 0)
        return;
    setfsgid(found.st_gid);
    setfsuid(found.st_uid);
}

bool state_folder_make(const char *folder)
{
    char *path = xstrdup(folder);

    for (char *slash = strchr(path + 1, '/'); slash != NULL; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdir(path, 0755); /* a failure that matters shows in the last one */
        *slash = '/';
    }
    free(path);
    return mkdir(folder, 0755) == 0 || errno == EEXIST;
}
