/* Basic authentication. bcrypt runs on another thread, for one password at a time. */
#pragma once

#include "http/secure/web_config.h"

struct event_base;
struct passwords;

enum password_verdict {
    PASSWORD_WRONG,
    PASSWORD_RIGHT,
    PASSWORD_UNDECIDED, /* ask again after on_checked */
};

bool passwords_valid(const struct web_list *users, struct buffer *error);

struct passwords *passwords_new(struct event_base *loop, void (*on_checked)(void *context),
                                void *context);   /* NULL, with errno */
void passwords_free(struct passwords *passwords); /* accepts NULL */

/* Judges an Authorization header, or NULL, against valid users, of whom there is at least one. */
enum password_verdict passwords_judge(struct passwords *passwords, const struct web_list *users,
                                      const char *authorization);
