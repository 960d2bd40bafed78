#include "tracer/nvtx.h"

#include "base/clock.h"
#include "base/text_map.h"
#include "tracer/exact.h"
#include "tracer/link.h"
#include "tracer/tracer.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <wchar.h>

enum {
    DEEPEST = 64,
    MOST_STARTED = 1024,
    MOST_REGISTERED = 65536,
    TEXT_BYTES = 1024,
};

/* A domain's handle and a registered text's are both the text itself. */
struct open_range {
    const char *domain;
    int64_t start_ns;
    uint32_t name, thread;
    uint64_t id; /* of one that was started; 0 in a free place */
};

struct range_stack {
    struct open_range ranges[DEEPEST];
    unsigned depth, too_deep;
    uint32_t thread;
    bool is_main;
};

static _Thread_local struct range_stack stack;
static _Atomic uint32_t main_range;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct text_map registered;
static struct open_range started[MOST_STARTED];
static uint64_t last_id;

static uint32_t own_range(void)
{
    return stack.depth > 0 ? stack.ranges[stack.depth - 1].name : 0;
}

/* PyTorch runs the backward pass in threads of its own, while the main thread waits in a range. */
uint32_t nvtx_current_range(void)
{
    return stack.depth > 0 ? own_range() : main_range;
}

static const char *narrow(const wchar_t *wide, char text[TEXT_BYTES])
{
    size_t length = 0;

    for (; wide != NULL && *wide != 0 && length + 5 < TEXT_BYTES; wide++) {
        uint32_t code = (uint32_t)*wide & 0x1fffff;
        unsigned more = code < 0x80 ? 0 : code < 0x800 ? 1 : code < 0x10000 ? 2 : 3;
        text[length++] = (char)((more ? 0xff80U >> more : 0) | code >> (6 * more));
        while (more-- > 0)
            text[length++] = (char)(0x80 | (code >> (6 * more) & 0x3f));
    }
    text[length] = '\0';
    return text;
}

static const char *message_of(const struct nvtx_attributes *attributes, char text[TEXT_BYTES])
{
    if (attributes == NULL || attributes->size < sizeof(*attributes))
        return NULL;
    if (attributes->message_type == NVTX_WIDE_TEXT)
        return narrow(attributes->message, text);
    bool is_text =
        attributes->message_type == NVTX_TEXT || attributes->message_type == NVTX_REGISTERED_TEXT;
    return is_text ? attributes->message : NULL;
}

/* Its name is 0 if nobody listens. */
static struct open_range open_range(const char *domain, const char *message, uint32_t parent)
{
    struct open_range range = {.domain = domain};
    char text[TEXT_BYTES];

    if (!tracer_begin_ranges())
        return range;
    if (stack.thread == 0) {
        stack.thread = (uint32_t)syscall(SYS_gettid);
        stack.is_main = stack.thread == (uint32_t)getpid();
    }
    snprintf(text, sizeof(text), "%s%s%s", domain ? domain : "", domain ? ": " : "",
             message && *message ? message : "(no name)");
    range.name = link_range_name(text, parent);
    range.thread = stack.thread;
    exact_enter_range(text, range.name);
    range.start_ns = clock_wall_ns();
    return range;
}

static void finish_range(const struct open_range *range)
{
    struct trace_event event = {.start_ns = (uint64_t)range->start_ns,
                                .end_ns = (uint64_t)max_i64(clock_wall_ns(), range->start_ns),
                                .kind = EVENT_RANGE,
                                .name = range->name,
                                .stream = range->thread};

    if (range->name == 0)
        return;
    if (link_plan()->count == 0) /* under --exact its time would mislead */
        link_send(TRACE_EVENT, &event, sizeof(event));
    exact_leave_range(range->name);
}

static int push_in(const char *domain, const char *message)
{
    if (stack.depth == DEEPEST)
        return (int)(DEEPEST + stack.too_deep++);
    /* A library's range, as CUB makes for each call, must not hide the program's own. */
    uint32_t parent = domain != NULL ? nvtx_current_range() : own_range();
    stack.ranges[stack.depth] = open_range(domain, message, parent);
    stack.depth++;
    if (stack.is_main)
        main_range = own_range();
    return (int)stack.depth - 1;
}

/* Each domain has a stack of its own, so this need not end the innermost range. */
static int pop_in(const char *domain)
{
    unsigned after = stack.depth;

    if (stack.too_deep > 0)
        return (int)(DEEPEST + --stack.too_deep);
    while (after > 0 && stack.ranges[after - 1].domain != domain)
        after--;
    if (after == 0)
        return -1;
    finish_range(&stack.ranges[after - 1]);
    memmove(&stack.ranges[after - 1], &stack.ranges[after],
            (stack.depth-- - after) * sizeof(*stack.ranges));
    if (stack.is_main)
        main_range = own_range();
    return (int)after - 1;
}

static uint64_t start_in(const char *domain, const char *message)
{
    struct open_range range = open_range(domain, message, 0);

    pthread_mutex_lock(&lock);
    for (size_t tries = 0; tries < MOST_STARTED && range.id == 0; tries++) {
        if (started[++last_id % MOST_STARTED].id != 0)
            continue;
        range.id = last_id;
        started[last_id % MOST_STARTED] = range;
    }
    pthread_mutex_unlock(&lock);
    return range.id;
}

static void end(uint64_t id)
{
    struct open_range range = {0};

    pthread_mutex_lock(&lock);
    if (id != 0 && started[id % MOST_STARTED].id == id) {
        range = started[id % MOST_STARTED];
        started[id % MOST_STARTED].id = 0;
    }
    pthread_mutex_unlock(&lock);
    finish_range(&range);
}

static const char *keep(const char *text)
{
    char cut[TEXT_BYTES];

    TEXT_COPY(cut, text ? text : "");
    pthread_mutex_lock(&lock);
    if (registered.count < MOST_REGISTERED)
        text_map_add(&registered, cut);
    const struct text_entry *entry = text_map_find(&registered, cut);
    pthread_mutex_unlock(&lock);
    return entry != NULL ? entry->key : "(texts past the limit)";
}

/* The rest gives each form of a call the signature that NVTX has for it. */
#define ROOM ((char[TEXT_BYTES]){0})

static int push(const char *text)
{
    return push_in(NULL, text);
}
static int push_wide(const wchar_t *text)
{
    return push_in(NULL, narrow(text, ROOM));
}
static int push_in_domain(const char *domain, const struct nvtx_attributes *attributes)
{
    return push_in(domain, message_of(attributes, ROOM));
}
static int push_ex(const struct nvtx_attributes *attributes)
{
    return push_in_domain(NULL, attributes);
}
static int pop(void)
{
    return pop_in(NULL);
}
static uint64_t start(const char *text)
{
    return start_in(NULL, text);
}
static uint64_t start_wide(const wchar_t *text)
{
    return start_in(NULL, narrow(text, ROOM));
}
static uint64_t start_in_domain(const char *domain, const struct nvtx_attributes *attributes)
{
    return start_in(domain, message_of(attributes, ROOM));
}
static uint64_t start_ex(const struct nvtx_attributes *attributes)
{
    return start_in_domain(NULL, attributes);
}
static void end_in_domain(const char *domain, uint64_t id)
{
    (void)domain;
    end(id);
}
static const char *keep_wide(const wchar_t *text)
{
    return keep(narrow(text, ROOM));
}
static const char *register_text(const char *domain, const char *text)
{
    (void)domain;
    return keep(text);
}
static const char *register_wide(const char *domain, const wchar_t *text)
{
    (void)domain;
    return keep_wide(text);
}

#define CALL(module, number, function)                            \
    {                                                             \
        NVTX_MODULE_##module, number, (nvtx_function *)(function) \
    }

bool nvtx_attach(nvtx_get_exports *get_exports)
{
    static const struct {
        int module;
        unsigned number;
        nvtx_function *function;
    } calls[] = {
        CALL(PLAIN, NVTX_PUSH, push),
        CALL(PLAIN, NVTX_PUSH_WIDE, push_wide),
        CALL(PLAIN, NVTX_PUSH_EX, push_ex),
        CALL(PLAIN, NVTX_POP, pop),
        CALL(PLAIN, NVTX_START, start),
        CALL(PLAIN, NVTX_START_WIDE, start_wide),
        CALL(PLAIN, NVTX_START_EX, start_ex),
        CALL(PLAIN, NVTX_END, end),
        CALL(DOMAINS, NVTX_DOMAIN_PUSH, push_in_domain),
        CALL(DOMAINS, NVTX_DOMAIN_POP, pop_in),
        CALL(DOMAINS, NVTX_DOMAIN_START, start_in_domain),
        CALL(DOMAINS, NVTX_DOMAIN_END, end_in_domain),
        CALL(DOMAINS, NVTX_REGISTER, register_text),
        CALL(DOMAINS, NVTX_REGISTER_WIDE, register_wide),
        CALL(DOMAINS, NVTX_DOMAIN_CREATE, keep),
        CALL(DOMAINS, NVTX_DOMAIN_CREATE_WIDE, keep_wide),
    };
    const struct nvtx_callbacks *callbacks = get_exports(NVTX_TABLE_OF_CALLBACKS);

    if (callbacks == NULL || callbacks->size < sizeof(*callbacks))
        return false;
    for (size_t i = 0; i < ARRAY_LEN(calls); i++) {
        nvtx_function ***table = NULL;
        unsigned count = 0;
        if (callbacks->get_table(calls[i].module, &table, &count) && calls[i].number < count &&
            table[calls[i].number] != NULL)
            *table[calls[i].number] = calls[i].function;
    }
    return true;
}

void nvtx_before_fork(void)
{
    pthread_mutex_lock(&lock);
}

void nvtx_after_fork(bool is_child)
{
    if (is_child) {
        memset(&stack, 0, sizeof(stack));
        memset(started, 0, sizeof(started));
        main_range = 0;
    }
    pthread_mutex_unlock(&lock);
}
