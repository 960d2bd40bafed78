/* What a kernel log held before we opened it: which of it is unread, and of this boot. */
#pragma once

#include "sources/nvidia/xid/line_reader.h"

#include <sys/stat.h>

#define BACKLOG_MAX_BYTES (64 * (int64_t)MIB) /* of a file; only its end is read */

enum place_kind {
    PLACE_NONE,
    PLACE_KMSG,
    PLACE_FILE,
};

/* How far a log has been read. */
struct log_place {
    enum place_kind kind;
    int64_t position; /* the next record's sequence number, or the next line's offset */
    uint32_t digest;  /* of a file's last bytes before there, which tell it from another file */
    int64_t at_ns, wall_ns; /* when a file's was taken, by both clocks */
};

struct backlog_start {
    struct log_place place; /* as an earlier engine left it */
    bool is_of_this_boot;   /* the place is */
    bool trusts_file;       /* a file counts whole, of whichever boot, and with no last newline */
    bool skips_kmsg;        /* the machine's own log says nothing of simulated GPUs */
};

/* Starts zeroed, apart from `start`. */
struct backlog {
    struct backlog_start start;
    bool is_being_read;
    bool is_seamless; /* it goes on where the earlier engine stopped, or began with the boot */
    bool is_kmsg, is_of_this_boot;
    int64_t end; /* of a file, when it was opened */
    uint32_t end_digest;
    int64_t written_ns; /* when the current line was, at the latest */
    int64_t opened_ns;
    int64_t next_sequence; /* of /dev/kmsg */
    bool holds_line;
    int64_t doubtful_until_ns; /* the last write to a file that had unread lines */
};

/* Moves the first descriptor of the log to where reading is to begin. */
void backlog_seek(struct backlog *backlog, int fd, const struct stat *file);

/* Whether `rotated`, and no longer `fd`, is the file that the earlier engine stopped in. */
bool backlog_was_rotated(const struct backlog *backlog, int fd, int rotated);

/* After the rotated file, the backlog goes on with all of its successor. */
void backlog_go_on(struct backlog *backlog, int fd);

/* The time up to which lines that may be of this boot were passed over; 0 if none were. */
int64_t backlog_skipped_until_ns(const struct backlog *backlog);

/* Call before each batch of lines. What is written to a file after a truncation is not old. */
void backlog_notice_truncation(struct backlog *backlog, int fd);

/* Call for every line. False if an earlier engine has read it. */
bool backlog_is_unread(struct backlog *backlog, const struct line_reader *reader, size_t length);

/* For the line just given: its time, and whether what it says concerns this boot. */
int64_t backlog_line_time_ns(const struct backlog *backlog);
bool backlog_admits(struct backlog *backlog, struct xid_line *line);

struct log_place backlog_place(const struct backlog *backlog, const struct line_reader *reader,
                               const struct stat *file);
