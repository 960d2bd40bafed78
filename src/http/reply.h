/* Sending a response. */
#pragma once

#include "http/server.h"

struct evbuffer;
struct evhttp_request;
struct web_list;

enum {
    HTTP_STATUS_UNAUTHORIZED = 401,
    HTTP_STATUS_TOO_MANY_REQUESTS = 429,
};

/* `configured` is more headers, or NULL. The request and its connection may be gone on return. */
void http_reply(struct evhttp_request *request, const struct http_response *response,
                const struct web_list *configured);

/* What a scraper sends, and what needs none of evhttp's rules on versions and framing. */
bool http_reply_is_ordinary(struct evhttp_request *request);
bool http_reply_may_gzip(struct evhttp_request *request);

/* Writes a success for an ordinary request. Returns what the socket did not take, or NULL. */
struct evbuffer *http_reply_directly(int fd, const struct http_response *response, bool may_gzip);
/* Frees that rest. The request and its connection may be gone on return. */
void http_reply_rest(struct evhttp_request *request, struct evbuffer *rest);
