#include "tools/capture/ordered_vfs.h"

#include "base/buffer.h"

#include <sqlite3.h>
#include <string.h>

/* Lies behind the system's own file object. */
struct ordered_file {
    const sqlite3_io_methods *system;
    sqlite3_io_methods methods;
    struct buffer held; /* each write, and then its bytes */
};

struct held_write {
    sqlite3_int64 offset, size;
};

static sqlite3_vfs *system_vfs;

static struct ordered_file *state_of(sqlite3_file *file)
{
    return (void *)((char *)file + system_vfs->szOsFile);
}

static int write_or_hold(sqlite3_file *file, const void *bytes, int size, sqlite3_int64 offset)
{
    struct ordered_file *state = state_of(file);
    sqlite3_int64 file_size = 0;
    int result = state->system->xFileSize(file, &file_size);

    if (result == SQLITE_OK && offset < file_size) {
        buffer_append(&state->held, &(struct held_write){offset, size}, sizeof(struct held_write));
        buffer_append(&state->held, bytes, (size_t)size);
        return SQLITE_OK;
    }
    if (result == SQLITE_OK)
        result = state->system->xWrite(file, bytes, size, offset);
    if (result != SQLITE_OK)
        buffer_clear(&state->held);
    return result;
}

static int write_held(sqlite3_file *file)
{
    struct ordered_file *state = state_of(file);
    struct held_write held;
    int result = SQLITE_OK;

    for (size_t at = 0; at < state->held.length && result == SQLITE_OK; at += (size_t)held.size) {
        memcpy(&held, state->held.data + at, sizeof(held));
        at += sizeof(held);
        result = state->system->xWrite(file, state->held.data + at, (int)held.size, held.offset);
    }
    buffer_clear(&state->held);
    return result;
}

/* SQLite announces the end of a commit's writes even when it does not sync. */
static int control(sqlite3_file *file, int operation, void *argument)
{
    if (operation == SQLITE_FCNTL_SYNC)
        return write_held(file);
    return state_of(file)->system->xFileControl(file, operation, argument);
}

static int close_file(sqlite3_file *file)
{
    struct ordered_file *state = state_of(file);

    buffer_free(&state->held);
    return state->system->xClose(file);
}

static int open_file(sqlite3_vfs *vfs, const char *name, sqlite3_file *file, int flags,
                     int *out_flags)
{
    struct ordered_file *state = state_of(file);
    int result = system_vfs->xOpen(system_vfs, name, file, flags, out_flags);

    (void)vfs;
    if (result != SQLITE_OK || !(flags & SQLITE_OPEN_MAIN_DB))
        return result;
    *state = (struct ordered_file){.system = file->pMethods, .methods = *file->pMethods};
    state->methods.xWrite = write_or_hold;
    state->methods.xFileControl = control;
    state->methods.xClose = close_file;
    file->pMethods = &state->methods;
    return SQLITE_OK;
}

const char *ordered_vfs_name(void)
{
    static sqlite3_vfs vfs;

    if (system_vfs == NULL) {
        system_vfs = sqlite3_vfs_find(NULL);
        vfs = *system_vfs;
        vfs.zName = "warpgauge-ordered";
        vfs.szOsFile += (int)sizeof(struct ordered_file);
        vfs.xOpen = open_file;
        sqlite3_vfs_register(&vfs, 0);
    }
    return vfs.zName;
}
