#include "rpc/client/engine_address.h"

#include "base/util.h"

#include <limits.h>
#include <string.h>
#include <unistd.h>

static const char *after_prefix(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

/* By name alone, with any port: nothing is looked up or dialled. */
static bool is_this_machine(const char *host)
{
    char own[HOST_NAME_MAX + 1] = "localhost";
    const char *const names[] = {"localhost", "127.0.0.1", "0.0.0.0", "[::1]", "::1", own};
    const char *bare = after_prefix(host, "tcp://");
    int64_t port;

    gethostname(own, sizeof(own) - 1);
    host = bare != NULL ? bare : host;
    for (size_t i = 0; i < ARRAY_LEN(names); i++) {
        size_t length = strlen(names[i]);
        if (strncasecmp(host, names[i], length) == 0 &&
            (host[length] == '\0' ||
             (host[length] == ':' && parse_integer(host + length + 1, 1, UINT16_MAX, &port))))
            return true;
    }
    return false;
}

bool engine_address_parse(const char *address, const char **socket)
{
    const char *path = after_prefix(address, "unix://");

    if (path != NULL)
        *socket = path;
    return path != NULL || is_this_machine(address);
}
