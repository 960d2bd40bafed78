/* Sending a response. */
#pragma once

#include "http/server.h"

struct evhttp_request;
struct web_list;

enum {
    HTTP_STATUS_UNAUTHORIZED = 401,
    HTTP_STATUS_TOO_MANY_REQUESTS = 429,
};

/* `configured` is more headers, or NULL. The request and its connection may be gone on return. */
void http_reply(struct evhttp_request *request, const struct http_response *response,
                const struct web_list *configured);
