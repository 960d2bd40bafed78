#include "services/workloads/trouble.h"

#include "base/log.h"

#include <string.h>

void trouble_note(struct logged_trouble *trouble, const char *subject, const struct buffer *error)
{
    const char *cause = error->length > 0 ? error->data : "";

    if (strncmp(cause, trouble->cause, sizeof(trouble->cause) - 1) == 0)
        return;
    TEXT_COPY(trouble->cause, cause);
    if (cause[0] != '\0')
        log_warn("cannot read %s: %s", subject, cause);
    else
        log_info("%s can be read again", subject);
}
