/* Calling a parser with a clean environment, and keeping what it prints. */
#pragma once

#include "unit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define WORDS(...) ((char *[]){"program", __VA_ARGS__, NULL})
#define assert_has(text, part) assert_non_null(strstr(text, part))
#define PARSER_TEST(name) cmocka_unit_test_setup(name, clear_environment)

static char printed[8192];
static FILE *real_stdout, *real_stderr;

static int clear_environment(void **state)
{
    (void)state;
    return clearenv();
}

static int count_words(char **words)
{
    int count = 0;

    while (words[count] != NULL)
        count++;
    return count;
}

static void start_capture(void)
{
    real_stdout = stdout;
    real_stderr = stderr;
    printed[0] = '\0';
    stdout = stderr = fmemopen(printed, sizeof(printed), "w");
}

static void stop_capture(void)
{
    fclose(stdout);
    stdout = real_stdout;
    stderr = real_stderr;
}
