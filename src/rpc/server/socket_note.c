#include "rpc/server/socket_note.h"

#include "base/text.h"
#include "base/trouble.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/file.h>
#include <unistd.h>

#define NOTE_PATH "%s/socket-trouble.txt"

static int open_note(const char *folder, int flags)
{
    char path[PATH_MAX];

    snprintf(path, sizeof(path), NOTE_PATH, folder);
    return open(path, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK, 0600);
}

int socket_note_post(const char *folder, const char *text)
{
    int fd = open_note(folder, O_WRONLY | O_CREAT);

    if (fd < 0 ||
        (flock(fd, LOCK_EX | LOCK_NB) == 0 && ftruncate(fd, 0) == 0 && dprintf(fd, "%s", text) > 0))
        return fd;
    close(fd);
    return -1;
}

void socket_note_withdraw(const char *folder, int fd)
{
    char path[PATH_MAX];

    if (fd < 0)
        return;
    snprintf(path, sizeof(path), NOTE_PATH, folder);
    unlink(path);
    close(fd);
}

bool socket_note_read(const char *folder, struct buffer *text)
{
    char content[TROUBLE_TEXT_SIZE] = "";
    int fd = open_note(folder, O_RDONLY);

    if (fd < 0)
        return false;
    bool is_posted = flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
                     read(fd, content, sizeof(content) - 1) > 0;
    close(fd);
    text_make_printable(content);
    buffer_add(text, content);
    return is_posted;
}
