/* The process that runs one test. It may hang, crash, or outlive SIGKILL, so nothing waits for it.
 */
#pragma once

#include "check/judge/evidence.h"

#include <sys/types.h>

/* Plain data: it crosses the socket. The software test only loads CUDA's library. */
struct child_order {
    enum check_test test;
    char uuid[VALUE_TEXT_SIZE], peer_uuid[VALUE_TEXT_SIZE];
    int64_t duration_ns;
    bool awaits_release; /* the load goes on until test_child_release, however short that time */
    struct check_flips flips;
};

struct child_message {
    enum {
        CHILD_OPENED,
        CHILD_PROGRESSED,
        CHILD_ANSWERED,
    } kind;
    double done;
    struct load_outcome outcome;
};

struct test_child {
    pid_t pid; /* 0 once it has been reaped */
    int fd;    /* -1 once it has been closed */
    int status;
};

/* Variables that change how CUDA programs run. A child is not given them. The list ends in NULL. */
extern const char *const cuda_debug_variables[];

enum status test_child_start(struct test_child *child, const char *program,
                             const struct child_order *order, struct reason *why);

/* False if there is no message now. Closes the socket at its end. */
bool test_child_receive(struct test_child *child, struct child_message *out);

/* Only once it has sent a message. */
void test_child_release(struct test_child *child);

bool test_child_has_ended(struct test_child *child);
void test_child_kill(struct test_child *child);
