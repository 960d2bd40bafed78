#include "sources/nvidia/xid/backlog.h"

#include "base/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#define CLOCK_STEP_NS (100 * MS)

enum {
    DIGEST_BYTES = 256
};

static uint32_t digest_before(int fd, int64_t offset)
{
    unsigned char bytes[DIGEST_BYTES];
    int64_t wanted = min_i64(offset, DIGEST_BYTES);
    ssize_t got = pread(fd, bytes, (size_t)wanted, offset - wanted);

    return (uint32_t)crc32(0, bytes, got > 0 ? (unsigned)got : 0);
}

/*
 * The file's time is by the wall clock. If that has been set since the place was taken, its lines
 * count as new: dated too early, an Xid could pass for one that a reset has cured.
 */
static int64_t last_write_ns(const struct backlog *backlog, const struct stat *file)
{
    const struct log_place *place = &backlog->start.place;
    int64_t offset_ns = clock_wall_ns() - backlog->opened_ns;
    int64_t written_ns = file->st_mtim.tv_sec * SECOND + file->st_mtim.tv_nsec - offset_ns;

    if (place->kind == PLACE_FILE && backlog->start.is_of_this_boot &&
        (written_ns < place->at_ns ||
         llabs(place->wall_ns - place->at_ns - offset_ns) > CLOCK_STEP_NS))
        return backlog->opened_ns;
    return max_i64(min_i64(written_ns, backlog->opened_ns), 1);
}

static bool holds_place(const struct log_place *place, int fd, const struct stat *file)
{
    return place->kind == PLACE_FILE && place->position <= file->st_size &&
           digest_before(fd, place->position) == place->digest;
}

static void take_file(struct backlog *backlog, int fd, const struct stat *file, int64_t from)
{
    backlog->end = file->st_size;
    backlog->end_digest = digest_before(fd, backlog->end);
    backlog->written_ns = last_write_ns(backlog, file);
    if (backlog->end > from && backlog->written_ns > 1)
        backlog->doubtful_until_ns = backlog->written_ns;
    backlog->is_seamless &= backlog->end - from <= BACKLOG_MAX_BYTES;
    lseek(fd, max_i64(from, backlog->end - BACKLOG_MAX_BYTES), SEEK_SET);
}

static void seek_in_file(struct backlog *backlog, int fd, const struct stat *file)
{
    const struct backlog_start *start = &backlog->start;
    const struct log_place *place = &start->place;
    bool has_place = place->kind == PLACE_FILE;
    bool resumes = holds_place(place, fd, file);

    /* With a place from this boot, whatever has been written since is of this boot too. */
    backlog->is_of_this_boot = has_place ? start->is_of_this_boot : start->trusts_file;
    backlog->is_seamless = resumes && start->is_of_this_boot;
    take_file(backlog, fd, file, resumes ? place->position : 0);
}

bool backlog_was_rotated(const struct backlog *backlog, int fd, int rotated)
{
    const struct log_place *place = &backlog->start.place;
    struct stat file, older;

    if (fstat(fd, &file) != 0 || fstat(rotated, &older) != 0 || !S_ISREG(older.st_mode) ||
        !holds_place(place, rotated, &older))
        return false;
    /* Every file holds the place of an empty one, so there the time of the last write decides. */
    if (place->position == 0)
        return older.st_mtim.tv_sec * SECOND + older.st_mtim.tv_nsec > place->wall_ns;
    return !holds_place(place, fd, &file);
}

void backlog_go_on(struct backlog *backlog, int fd)
{
    struct stat file = {0};

    fstat(fd, &file);
    take_file(backlog, fd, &file, 0);
}

int64_t backlog_skipped_until_ns(const struct backlog *backlog)
{
    return backlog->is_of_this_boot ? 0 : backlog->doubtful_until_ns;
}

void backlog_seek(struct backlog *backlog, int fd, const struct stat *file)
{
    const struct backlog_start *start = &backlog->start;

    backlog->opened_ns = clock_now_ns();
    backlog->is_kmsg = S_ISCHR(file->st_mode);
    if (S_ISREG(file->st_mode)) {
        backlog->is_being_read = true;
        seek_in_file(backlog, fd, file);
    } else if (backlog->is_kmsg && start->skips_kmsg) {
        lseek(fd, 0, SEEK_END);
    } else if (backlog->is_kmsg) {
        backlog->is_being_read = backlog->is_of_this_boot = backlog->is_seamless = true;
        if (start->place.kind == PLACE_KMSG && start->is_of_this_boot)
            backlog->next_sequence = start->place.position;
        lseek(fd, 0, SEEK_SET);
    }
}

void backlog_notice_truncation(struct backlog *backlog, int fd)
{
    if (backlog->is_being_read && backlog->end > 0 &&
        digest_before(fd, backlog->end) != backlog->end_digest) {
        backlog->end = 0;
        backlog->is_seamless = false;
    }
}

/* A record opens with "PRIORITY,SEQUENCE,MICROSECONDS,". Its further lines open with a space. */
static bool is_unread_record(struct backlog *backlog, const char *line, size_t length)
{
    char header[64], *rest;

    snprintf(header, sizeof(header), "%.*s", (int)length, line);
    const char *comma = strchr(header, ',');
    if (header[0] == ' ' || comma == NULL)
        return false;
    int64_t sequence = strtoll(comma + 1, &rest, 10);
    int64_t written_us = *rest == ',' ? strtoll(rest + 1, NULL, 10) : 0;
    /* The kernel's ring has overwritten records that nobody read. */
    if (sequence > backlog->next_sequence)
        backlog->is_seamless = false;
    if (sequence < backlog->next_sequence || sequence == INT64_MAX)
        return false;
    backlog->next_sequence = sequence + 1;
    backlog->written_ns = max_i64(min_i64(written_us, backlog->opened_ns / 1000), 1) * 1000;
    backlog->holds_line = backlog->is_being_read && written_us < backlog->opened_ns / 1000;
    return true;
}

bool backlog_is_unread(struct backlog *backlog, const struct line_reader *reader, size_t length)
{
    if (backlog->is_kmsg)
        return is_unread_record(backlog, reader->line, length);
    backlog->holds_line = backlog->is_being_read && line_reader_offset(reader) <= backlog->end;
    return true;
}

int64_t backlog_line_time_ns(const struct backlog *backlog)
{
    return backlog->holds_line ? backlog->written_ns : clock_now_ns();
}

bool backlog_admits(struct backlog *backlog, struct xid_line *line)
{
    line->xid.from_backlog = backlog->holds_line;
    /* A file that was last written before this boot cannot hold this boot's banner. */
    if (line->kind == LINE_BOOTED && backlog->holds_line && backlog->written_ns > 1)
        backlog->is_of_this_boot = true;
    return !backlog->holds_line || backlog->is_of_this_boot;
}

struct log_place backlog_place(const struct backlog *backlog, const struct line_reader *reader,
                               const struct stat *file)
{
    if (S_ISCHR(file->st_mode) && backlog->next_sequence > 0)
        return (struct log_place){.kind = PLACE_KMSG, .position = backlog->next_sequence};
    if (!S_ISREG(file->st_mode))
        return (struct log_place){.kind = PLACE_NONE};
    int64_t offset = line_reader_offset(reader);
    return (struct log_place){PLACE_FILE, offset, digest_before(reader->fd, offset), clock_now_ns(),
                              clock_wall_ns()};
}
