/* A thread that does the waiting and parsing for an event loop, and leaves its news for it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct event_base;
struct background;

struct background_work {
    const char *source; /* what it reads, for the log */
    /* On the thread. It must return once stop_fd is readable. */
    void (*run)(void *context, int stop_fd);
    void (*on_news)(void *context); /* on the loop */
    void *context;
};

/* The thread starts when the loop next runs. */
struct background *background_new(struct event_base *loop, struct background_work work);
void background_free(struct background *background); /* waits for the thread */

/* On the thread; waits up to wait_ns for a stop. A request that a stop cut short did not fail. */
bool background_is_stopping(int stop_fd, int64_t wait_ns);

/* Both sides hold the lock while they touch the news. */
void background_lock(struct background *background);
void background_unlock(struct background *background);
void background_announce(struct background *background);
