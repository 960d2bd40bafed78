/* Preloaded into an aarch64 program under qemu-user. Without a binfmt handler the kernel cannot run
 * such a program, so this puts qemu in front of those that warpgauge starts. */
#include <dlfcn.h>
#include <limits.h>
#include <spawn.h>
#include <stdlib.h>
#include <unistd.h>

#define QEMU "/usr/bin/qemu-aarch64"
enum {
    MOST_ARGUMENTS = 64
};

/* This library comes along by QEMU_SET_ENV. LD_PRELOAD would reach qemu itself. */
__attribute__((constructor)) static void hide_preload(void)
{
    unsetenv("LD_PRELOAD");
}

static char **emulated(const char *path, char *const *arguments)
{
    static char real[PATH_MAX], *line[MOST_ARGUMENTS] = {QEMU, "-0"};
    size_t count = 2;

    line[count++] = *arguments++;
    line[count++] = realpath(path, real);
    while ((line[count++] = *arguments++) != NULL) {
        if (count == MOST_ARGUMENTS)
            abort();
    }
    return line;
}

int execv(const char *path, char *const *arguments)
{
    return execve(QEMU, emulated(path, arguments), environ);
}

int posix_spawn(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,
                const posix_spawnattr_t *attributes, char *const *arguments, char *const *variables)
{
    __typeof__(posix_spawn) *real = dlsym(RTLD_NEXT, "posix_spawn");

    return real(pid, QEMU, actions, attributes, emulated(path, arguments), variables);
}
