/* DCGM's request for a diagnostic, with the input in each of its texts; and a host's address. */
#include "base/tcp.h"
#include "compat/dcgmi/diag/request.h"
#include "fuzz.h"

#include <string.h>
#include <unistd.h>

static void check_address(const uint8_t *data, size_t size)
{
    struct buffer text = {0};
    struct tcp_address address;

    buffer_append(&text, data, size);
    if (text.data != NULL && tcp_address_parse(text.data, 1, &address))
        REQUIRE(address.port != 0 && address.host[0] != '\0' && strstr(text.data, address.host));
    buffer_free(&text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static dcgmRunDiag_v10 request;
    struct invocation run = {.verb = &diag_verb};
    int outcome;

    check_address(data, size);
    for (size_t at = 0; size > 0 && at < sizeof(request); at += size)
        memcpy((char *)&request + at, data,
               (size_t)min_i64((int64_t)size, (int64_t)(sizeof(request) - at)));
    text_array flags = diag_request_read(&request, &run.arena);

    /* Whatever a client sends is some flag's value, and never a flag or a file of its choice. */
    REQUIRE(options_parse(&run, (int)flags.count, (char **)flags.items, &outcome));
    REQUIRE(run.host == NULL);
    const char *file = option_text(&run, "configfile"), *folder = "/proc/self/fd/";
    int64_t fd;
    if (file != NULL) {
        REQUIRE(strncmp(file, folder, strlen(folder)) == 0);
        REQUIRE(parse_integer(file + strlen(folder), 0, INT32_MAX, &fd) && close((int)fd) == 0);
    }
    arena_free(&run.arena);
    return 0;
}
