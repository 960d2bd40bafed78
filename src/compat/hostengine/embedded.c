/* The private engine of a program that has called dcgmStartEmbedded. */
#include "compat/hostengine/hostengine.h"

#include "compat/wire/call.h"
#include "compat/wire/protocol/embedded.h"
#include "daemon/serve.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* A pipe or a port that the program left open on exec must close when the program closes it. */
static void close_inherited_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    int64_t fd;

    if (folder == NULL)
        return;
    for (const struct dirent *entry; (entry = readdir(folder)) != NULL;) {
        if (parse_integer(entry->d_name, EMBEDDED_ENGINE_FD + 1, INT32_MAX, &fd) &&
            fd != dirfd(folder))
            close((int)fd);
    }
    closedir(folder);
}

static void redirect(int stream, const char *path, int flags)
{
    int fd = open(path, flags | O_CLOEXEC, 0640);

    if (fd < 0) {
        fprintf(stderr, "warpgauge: cannot open %s: %s\n", path, strerror(errno));
        return;
    }
    dup2(fd, stream);
    close(fd);
}

int embedded_engine_main(int count, char **arguments)
{
    struct serve_options options;
    int64_t severity;

    if (count < 3 || !parse_integer(arguments[1], INT32_MIN, INT32_MAX, &severity) ||
        fcntl(EMBEDDED_ENGINE_FD, F_SETFD, FD_CLOEXEC) != 0) {
        fprintf(stderr, "%s: only libdcgm.so.4 runs this command\n", arguments[0]);
        return 1;
    }
    close_inherited_descriptors();
    redirect(STDIN_FILENO, "/dev/null", O_RDONLY);
    redirect(STDOUT_FILENO, "/dev/null", O_WRONLY);
    if (strcmp(arguments[2], "-") != 0)
        redirect(STDERR_FILENO, arguments[2], O_WRONLY | O_CREAT | O_APPEND);
    arguments[1] = "--address=none";
    arguments[2] = "--socket=none";

    int status = 1;
    if (serve_options_of_engine(count, arguments, &options) == PARSE_RUN)
        status = serve_run(&options, &(struct serve_role){.client = EMBEDDED_ENGINE_FD,
                                                          .log_level = wire_log_level(severity)});
    serve_options_free(&options);
    return status;
}
