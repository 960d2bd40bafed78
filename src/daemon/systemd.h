/* What a service says to systemd, and the sockets that it is given. Harmless without systemd. */
#pragma once

struct event;
struct event_base;

/* How many sockets were passed, from descriptor 3 on. No program that we run will inherit them. */
int systemd_take_sockets(void);

void systemd_notify(const char *state); /* such as "READY=1" */
void systemd_notify_reloading(void);

/* Feeds the watchdog for as long as the loop turns. NULL if there is none; else the caller frees
 * it. */
struct event *systemd_watchdog_new(struct event_base *loop);
