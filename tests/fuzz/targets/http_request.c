/* What a client sends to a server that wants a password, and each line of it as a header's value.
 */
#include "base/clock.h"
#include "fuzz.h"
#include "http/body.h"
#include "http/server.h"

#include <arpa/inet.h>
#include <crypt.h>
#include <event2/event.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGE "the guarded page\n"
#define LOGIN "Ym9iOm9wZW5lZCF+" /* "bob:opened!~", which base64 can spell in no other way */
#define ADMITTED "GET /page HTTP/1.1\r\nAuthorization: Basic " LOGIN "\r\n\r\n"

enum {
    QUIET_TURNS = 4
};

static struct event_base *loop;
static struct http_server *server;
static size_t pages_served;

static void serve_page(void *context, struct http_response *response)
{
    (void)context;
    pages_served++;
    response->body = http_body_of(PAGE);
}

static int dial(void)
{
    const char *port = strrchr(http_server_address(server), ':') + 1;
    struct sockaddr_in to = {AF_INET, htons(strtol(port, NULL, 10)), {htonl(INADDR_LOOPBACK)}, {0}};
    int fd = socket(AF_INET, SOCK_STREAM, 0);

    REQUIRE(connect(fd, (struct sockaddr *)&to, sizeof(to)) == 0);
    /* Closing then leaves no port waiting. */
    setsockopt(fd, SOL_SOCKET, SO_LINGER, &(struct linger){1, 0}, sizeof(struct linger));
    return fd;
}

/* Runs the server until it has nothing more to say for now. */
static void listen_to(int fd, struct buffer *heard)
{
    buffer_add(heard, "");
    for (int quiet = 0; quiet < QUIET_TURNS; quiet++) {
        char chunk[4096];
        event_base_loop(loop, EVLOOP_NONBLOCK);
        ssize_t length = recv(fd, chunk, sizeof(chunk), MSG_DONTWAIT);
        if (length > 0) {
            buffer_append(heard, chunk, (size_t)length);
            quiet = 0;
        }
    }
}

static void require_a_scrape_to_work(void)
{
    int64_t deadline_ns = clock_now_ns() + 60 * SECOND;
    struct buffer heard = {0};
    int fd = dial();

    REQUIRE(send(fd, ADMITTED, strlen(ADMITTED), 0) > 0);
    do {
        REQUIRE(clock_now_ns() < deadline_ns);
        listen_to(fd, &heard);
    } while (strstr(heard.data, "\r\n\r\n" PAGE) == NULL);
    close(fd);
    buffer_free(&heard);
}

static void start(void)
{
    static char path[32];
    struct buffer error = {0};
    int config = memfd_create("web.yml", 0);

    dprintf(config, "basic_auth_users: {bob: %s}\n",
            crypt("opened!~", "$2b$04$......................"));
    snprintf(path, sizeof(path), "/proc/self/fd/%d", config);
    loop = event_base_new();
    server = http_server_new(loop, "127.0.0.1:0", &error);
    REQUIRE(server != NULL && http_server_secure(server, path, &error));
    http_server_route(server, "/page", serve_page, NULL);
    require_a_scrape_to_work();
}

static bool holds(const struct buffer *bytes, const char *part)
{
    return memmem(bytes->data, bytes->length, part, strlen(part)) != NULL;
}

/* The first byte also chooses where the request is cut in two. */
static void converse(const struct buffer *said)
{
    size_t cut = said->length * ((unsigned char)said->data[0] % 8) / 8;
    size_t served_before = pages_served;
    struct buffer heard = {0};
    int fd = dial();

    send(fd, said->data, cut, MSG_DONTWAIT | MSG_NOSIGNAL);
    listen_to(fd, &heard);
    send(fd, said->data + cut, said->length - cut, MSG_DONTWAIT | MSG_NOSIGNAL);
    listen_to(fd, &heard);
    close(fd);
    require_a_scrape_to_work();
    REQUIRE(heard.length == 0 || strncmp(heard.data, "HTTP/", strlen("HTTP/")) == 0);
    REQUIRE(holds(said, LOGIN) || (pages_served == served_before + 1 && !holds(&heard, " 200 ") &&
                                   !holds(&heard, " 404 ")));
    buffer_free(&heard);
}

static void check_encodings(const char *value)
{
    bool accepted = http_accepts_gzip(value);
    struct buffer longer = {0};

    REQUIRE(!accepted || strcasestr(value, "gzip") != NULL || strchr(value, '*') != NULL);
    buffer_printf(&longer, "br;q=0, %s, zstd", value);
    REQUIRE(http_accepts_gzip(longer.data) == accepted);
    buffer_clear(&longer);
    buffer_printf(&longer, "gzip;q=0, %s", value);
    REQUIRE(!http_accepts_gzip(longer.data));
    buffer_free(&longer);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct buffer said = {0};

    if (server == NULL)
        start();
    buffer_append(&said, data, size);
    converse(&said);
    for (char *rest = said.data, *line; (line = strsep(&rest, "\r\n")) != NULL;)
        check_encodings(line + strcspn(line, " "));
    buffer_free(&said);
    return 0;
}
