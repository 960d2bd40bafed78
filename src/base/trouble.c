#include "base/trouble.h"

#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static char texts[TROUBLE_COUNT][TROUBLE_TEXT_SIZE];
static atomic_uint_fast64_t changes;

bool trouble_set(enum trouble trouble, const char *text)
{
    char wanted[TROUBLE_TEXT_SIZE];

    TEXT_COPY(wanted, text != NULL ? text : "");
    pthread_mutex_lock(&lock);
    bool is_news = strcmp(texts[trouble], wanted) != 0;
    TEXT_COPY(texts[trouble], wanted);
    changes += is_news;
    pthread_mutex_unlock(&lock);
    return is_news;
}

bool trouble_get(enum trouble trouble, char text[TROUBLE_TEXT_SIZE])
{
    pthread_mutex_lock(&lock);
    text_copy(text, TROUBLE_TEXT_SIZE, texts[trouble]);
    pthread_mutex_unlock(&lock);
    return text[0] != '\0';
}

const char *trouble_name(enum trouble trouble)
{
    static const char *const names[TROUBLE_COUNT] = {[TROUBLE_JOB_RECORDS] = "job_records",
                                                     [TROUBLE_HEALTH_STATE] = "health_state",
                                                     [TROUBLE_CONTROL_SOCKET] = "control_socket",
                                                     [TROUBLE_HISTORY] = "history",
                                                     [TROUBLE_INCIDENTS] = "incidents"};

    return names[trouble];
}

uint64_t trouble_changes(void)
{
    return changes;
}
