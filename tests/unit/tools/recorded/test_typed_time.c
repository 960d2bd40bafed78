/* The times that --from and --to take. */
#include "base/util.h"
#include "tools/recorded/typed_time.h"
#include "unit.h"

#include <math.h>
#include <stdlib.h>
#include <time.h>

/* 2026-03-29 01:30 UTC, half an hour into summer time, when the local clock showed 03:30. */
#define NOW 1774747800.0
#define HOUR 3600.0

static double parse(const char *text, double after)
{
    double time;

    return typed_time_parse(text, NOW, after, &time) ? time : -1;
}

static void assert_time(const char *text, double after, double expected)
{
    if (fabs(parse(text, after) - expected) > 1e-3)
        fail_msg("\"%s\" gives %.3f, not %.3f", text, parse(text, after), expected);
}

static void every_spelling_of_a_moment_gives_the_same(void **state)
{
    static const char *const spellings[] = {"1774747800",
                                            "03:30",
                                            "01:30Z",
                                            "03:30:00",
                                            "2026-03-29 03:30",
                                            "2026-03-29T01:30:00Z",
                                            "2026-03-29T03:30:00+02:00",
                                            "2026-03-28T20:30:00-0500",
                                            "2026-03-29 01:30:00 UTC",
                                            "2026-03-29 03:30:00 CEST",
                                            "2026-03-29T01:30:00.000Z"};

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(spellings); i++)
        assert_time(spellings[i], NAN, NOW);
    assert_time("2026-03-29T01:30:00.25Z", NAN, NOW + 0.25);
    assert_time("2026-03-29", NAN, NOW - 2.5 * HOUR);
    assert_true(parse("2025-10-26 02:30:00 CET", NAN) - parse("2025-10-26 02:30:00 CEST", NAN) ==
                HOUR);
}

static void a_time_of_day_is_the_last_one_or_the_first_after_the_start(void **state)
{
    (void)state;
    assert_time("03:00", NAN, NOW - 0.5 * HOUR);
    assert_time("04:00", NAN, NOW - 22.5 * HOUR); /* that day had 23 hours */
    assert_time("04:00", NOW - 0.5 * HOUR, NOW + 0.5 * HOUR);
    assert_time("01:00", parse("23:00", NAN), NOW - 1.5 * HOUR);
    assert_time("04:00", parse("2026-01-05 03:00", NAN), parse("2026-01-05 04:00", NAN));
}

static void what_is_no_time_is_refused(void **state)
{
    static const char *const texts[] = {
        "",         "noon",     "0315",       "1774747800000",    "nan",         "25:00",
        "03:15 pm", "03:15:99", "2026-02-31", "2026-02-29 10:00", "2026-03-29T", "03:15 PST"};

    (void)state;
    for (size_t i = 0; i < ARRAY_LEN(texts); i++)
        assert_time(texts[i], NAN, -1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_spelling_of_a_moment_gives_the_same),
        cmocka_unit_test(a_time_of_day_is_the_last_one_or_the_first_after_the_start),
        cmocka_unit_test(what_is_no_time_is_refused),
    };

    setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
    tzset();
    return cmocka_run_group_tests(tests, NULL, NULL);
}
