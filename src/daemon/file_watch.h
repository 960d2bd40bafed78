/* Noticing that a file has changed: written, replaced, or re-pointed as a ConfigMap is. */
#pragma once

struct event_base;
struct file_watch;

struct file_watch *file_watch_new(struct event_base *loop, const char *path,
                                  void (*on_change)(void *context), void *context);
void file_watch_free(struct file_watch *watch); /* accepts NULL */
