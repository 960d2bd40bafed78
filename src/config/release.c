#include "config/release.h"

#include <stdlib.h>
#include <string.h>

#define LIST_4_9_0 "default-counters-4.9.0.csv"

/* clang-format off */
static const struct release_form forms[RELEASE_COUNT] = {
    /*                          name              host label  list        NVLink     health percent level  job 0 */
    [RELEASE_UNTOLD]         = {"auto",           "Hostname", NULL,       "counter", false, false,  false, false},
    [RELEASE_4_8_2]          = {"4.8.2",          "Hostname", NULL,       "counter", false, true,   false, false},
    [RELEASE_4_8_3]          = {"4.8.3",          "hostname", NULL,       "gauge",   true,  true,   false, false},
    [RELEASE_4_8_4]          = {"4.8.4",          "hostname", NULL,       "gauge",   true,  true,   false, false},
    [RELEASE_4_8_3_OR_LATER] = {"4.8.3 or later", "hostname", NULL,       "gauge",   true,  false,  false, false},
    [RELEASE_4_9_0]          = {"4.9.0",          "hostname", LIST_4_9_0, "gauge",   true,  false,  true,  true},
};
/* clang-format on */

const struct release_form *release_form(enum release release)
{
    return &forms[release];
}

enum release release_by_name(const char *name)
{
    enum release release = 0;

    while (release < RELEASE_COUNT && strcmp(forms[release].name, name) != 0)
        release++;
    return release;
}

/* "4.8.3" gives 40803, and "v4.9" 40900. -1 for any other shape. */
static long version_number(const char *text)
{
    long number = 0;
    int parts = 0;

    for (text += *text == 'v';; text++) {
        size_t digits = strspn(text, "0123456789");
        if (digits == 0 || digits > 2 || ++parts > 3)
            return -1;
        number = number * 100 + strtol(text, NULL, 10);
        text += digits;
        if (*text != '.')
            break;
    }
    if (*text != '\0' || parts == 1)
        return -1;
    return parts == 2 ? number * 100 : number;
}

bool release_parse(const char *text, enum release *out)
{
    long version = version_number(text);

    *out = RELEASE_UNTOLD;
    if (text[0] == '\0' || strcmp(text, forms[RELEASE_UNTOLD].name) == 0)
        return true;
    /* A later patch release is taken to keep the form, but not a later minor one. */
    if (version < 0 || version / 100 > version_number(forms[RELEASE_COUNT - 1].name) / 100)
        return false;
    *out = RELEASE_4_8_2;
    for (enum release release = 0; release < RELEASE_COUNT; release++) {
        long first = version_number(forms[release].name);
        if (first >= 0 && first <= version)
            *out = release;
    }
    return true;
}

static bool is_new_in_4_9_0(unsigned id)
{
    return (id >= FIELD_FIRST_OF_4_7 && id <= FIELD_LAST_OF_4_7 && id != FIELD_GPU_UTIL_RATIO) ||
           (id >= FIELD_EXP_SYSTEM_HEALTH && id <= FIELD_EXP_LAST_POLICY);
}

static bool is_new_in_4_8_3(unsigned id)
{
    return id == FIELD_GPU_UTIL_RATIO || id == FIELD_EXP_XID_TOTAL ||
           id == FIELD_EXP_CLOCK_EVENTS_TOTAL;
}

static const char *first_listed(const struct counters *counters, bool (*is_new)(unsigned id))
{
    for (size_t i = 0; counters != NULL && i < counters->count; i++) {
        if (is_new(counters->rows[i].field->id))
            return counters->rows[i].name;
    }
    return "";
}

static const char *when(bool holds, const char *sign)
{
    return holds ? sign : "";
}

enum release release_shown(const struct release_signs *signs, const struct counters *counters,
                           const char **sign)
{
    /* The charts before 4.9.0 set the time-out variables or write version 1, and no later one does.
     */
    bool is_older_chart =
        signs->schema == SCHEMA_1 ||
        (signs->schema == SCHEMA_NONE && strstr(signs->since_4_8_3, "_TIMEOUT") != NULL);
    const char *older_sign =
        signs->schema == SCHEMA_1 ? "a version 1 YAML file" : signs->since_4_8_3;
    const struct {
        enum release release;
        const char *sign;
    } strongest_first[] = {
        {RELEASE_4_9_0, when(signs->schema == SCHEMA_2_OF_4_9_0, "the YAML file's keys")},
        {RELEASE_4_9_0, signs->since_4_9_0},
        {RELEASE_4_9_0, first_listed(counters, is_new_in_4_9_0)},
        {RELEASE_4_8_4, when(signs->schema == SCHEMA_2_OF_4_8_4, "the YAML file's keys")},
        {RELEASE_4_8_4, when(is_older_chart, signs->since_4_8_4)},
        {RELEASE_4_8_3, when(is_older_chart, older_sign)},
        {RELEASE_4_8_3_OR_LATER, signs->since_4_8_4},
        {RELEASE_4_8_3_OR_LATER, signs->since_4_8_3},
        {RELEASE_4_8_3_OR_LATER, when(signs->joined_selector, "a selector with +")},
        {RELEASE_4_8_3_OR_LATER, first_listed(counters, is_new_in_4_8_3)},
    };

    for (size_t i = 0; i < ARRAY_LEN(strongest_first); i++) {
        *sign = strongest_first[i].sign;
        if (**sign != '\0')
            return strongest_first[i].release;
    }
    return RELEASE_UNTOLD;
}
