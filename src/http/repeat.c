#include "http/repeat.h"

#include "http/reply.h"

#include <event2/buffer.h>
#include <event2/bufferevent.h>
#include <event2/http.h>
#include <string.h>

enum {
    MAX_KEPT_BYTES = 1024
};

static bool is_same(const struct buffer *request, struct evbuffer *input)
{
    return evbuffer_get_length(input) == request->length &&
           memcmp(evbuffer_pullup(input, -1), request->data, request->length) == 0;
}

/* Any other response than a plain success is dropped, and evhttp's request asks for it again. */
static bool answer_again(struct http_repeat *repeat, int fd)
{
    struct http_response response = {.status = HTTP_OK, .content_type = HTTP_PLAIN_TEXT};

    repeat->handler(repeat->context, &response);
    bool is_success = response.status == HTTP_OK && response.ticket == 0;
    if (is_success)
        repeat->unsent = http_reply_directly(fd, &response, repeat->accepts_gzip);
    else
        repeat->handler = NULL;
    http_body_release(response.body);
    return is_success && repeat->unsent == NULL;
}

bool http_repeat_answer(struct http_repeat *repeat, struct evbuffer *input, int fd)
{
    size_t length = evbuffer_get_length(input);

    if (!repeat->is_between || repeat->handler == NULL || !is_same(&repeat->request, input)) {
        repeat->handler = NULL;
        buffer_clear(&repeat->request);
        if (repeat->is_between && length <= MAX_KEPT_BYTES)
            buffer_append(&repeat->request, evbuffer_pullup(input, -1), length);
    } else if (answer_again(repeat, fd)) {
        evbuffer_drain(input, length);
        return true;
    }
    repeat->is_between = false;
    return false;
}

bool http_repeat_finish(struct http_repeat *repeat, struct evhttp_request *request)
{
    struct bufferevent *stream =
        evhttp_connection_get_bufferevent(evhttp_request_get_connection(request));
    struct evbuffer *unsent = repeat->unsent;

    if (evbuffer_get_length(bufferevent_get_input(stream)) > 0)
        buffer_clear(&repeat->request); /* those bytes were more than this request */
    if (unsent == NULL)
        return false;
    repeat->unsent = NULL;
    http_reply_rest(request, unsent);
    return true;
}

void http_repeat_learn(struct http_repeat *repeat, struct evhttp_request *request,
                       http_handler *handler, void *context)
{
    if (repeat->request.length == 0 || !http_reply_is_ordinary(request))
        return;
    repeat->handler = handler;
    repeat->context = context;
    repeat->accepts_gzip = http_reply_may_gzip(request);
}

void http_repeat_free(struct http_repeat *repeat)
{
    buffer_free(&repeat->request);
    if (repeat->unsent != NULL)
        evbuffer_free(repeat->unsent);
}
