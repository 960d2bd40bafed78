#include "lib/guard.h"

#include "base/text.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_NAME = 255
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static jmp_buf out_of_memory;
static _Thread_local char error[WARPGAUGE_TEXT_SIZE];

const char *warpgauge_version(void)
{
    return WARPGAUGE_VERSION;
}

const char *warpgauge_error(void)
{
    return error;
}

warpgauge_result guard_fail(warpgauge_result result, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(error, sizeof(error), format, arguments);
    va_end(arguments);
    text_make_printable(error);
    return result;
}

static warpgauge_result attempt(call_body *body, const struct library_call *call)
{
    if (setjmp(out_of_memory) != 0)
        return guard_fail(WARPGAUGE_NO_ROOM, "out of memory");
    return body(call);
}

warpgauge_result guard_run(call_body *body, const struct library_call *call)
{
    int cancellable;

    /* A thread cancelled while it waits for the engine would keep the lock for good. */
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
    pthread_mutex_lock(&lock);
    error[0] = '\0';
    warpgauge_result result = attempt(body, call);
    pthread_mutex_unlock(&lock);
    pthread_setcancelstate(cancellable, NULL);
    return result;
}

warpgauge_result guard_open(call_body *body, const struct library_call *call)
{
    if (call->out == NULL)
        return guard_fail(WARPGAUGE_BAD_ARGUMENT, "the place for the new handle is NULL");
    *(warpgauge_handle *)call->out = 0;
    return guard_run(body, call);
}

warpgauge_result guard_name(const char *name, const char *what)
{
    if (name == NULL)
        return guard_fail(WARPGAUGE_BAD_ARGUMENT, "the %s is NULL", what);
    if (name[0] == '\0' || strnlen(name, LONGEST_NAME + 1) > LONGEST_NAME)
        return guard_fail(WARPGAUGE_BAD_ARGUMENT, "the %s must have 1 to %d bytes", what,
                          LONGEST_NAME);
    return WARPGAUGE_OK;
}

warpgauge_result guard_names(const char *const *names, size_t count, size_t most, const char *what)
{
    if (names == NULL || count == 0 || count > most)
        return guard_fail(WARPGAUGE_BAD_ARGUMENT, "give a list of 1 to %zu %ss", most, what);
    for (size_t i = 0; i < count; i++) {
        if (guard_name(names[i], what) != WARPGAUGE_OK)
            return WARPGAUGE_BAD_ARGUMENT;
    }
    return WARPGAUGE_OK;
}

/* Ends the call with WARPGAUGE_NO_ROOM if `memory` is NULL. */
static void *guard_allocated(void *memory)
{
    if (memory == NULL)
        longjmp(out_of_memory, 1);
    return memory;
}

/*
 * The layers below end the process when memory runs out, which a library must not do. The linker
 * sends their allocations here, where a failure abandons the call and what it had allocated.
 */
void *guard_calloc(size_t count, size_t size) __asm__("__wrap_xcalloc");
void *guard_realloc(void *old, size_t count, size_t size) __asm__("__wrap_xrealloc");
char *guard_strdup(const char *text) __asm__("__wrap_xstrdup");

void *guard_calloc(size_t count, size_t size)
{
    return guard_allocated(calloc(count ? count : 1, size));
}

void *guard_realloc(void *old, size_t count, size_t size)
{
    return guard_allocated(reallocarray(old, count ? count : 1, size));
}

char *guard_strdup(const char *text)
{
    return guard_allocated(strdup(text));
}
