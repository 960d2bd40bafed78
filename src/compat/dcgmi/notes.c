#include "compat/dcgmi/notes.h"

#include "compat/dcgmi/outcome.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

static int real_stream = -1, held = -1;
static bool dropped;

void notes_hold(void)
{
    if (isatty(STDERR_FILENO) || (held = memfd_create("notes", MFD_CLOEXEC)) < 0)
        return;
    real_stream = fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 0);
    if (real_stream >= 0)
        dup2(held, STDERR_FILENO);
}

void notes_drop(void)
{
    dropped = true;
}

static void show_held(void)
{
    char text[4096];
    ssize_t length;

    fflush(stdout);
    for (off_t at = 0; (length = pread(held, text, sizeof(text), at)) > 0; at += length)
        fwrite(text, 1, (size_t)length, stderr);
}

void notes_release(int outcome)
{
    if (real_stream >= 0) {
        dup2(real_stream, STDERR_FILENO);
        close(real_stream);
        if (outcome != OUTCOME_OK && !dropped)
            show_held();
    }
    if (held >= 0)
        close(held);
    real_stream = held = -1;
}
