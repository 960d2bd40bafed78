/* `config`: checks the settings of `serve`, and says what they come to. It starts nothing. */
#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "daemon/serve.h"
#include "daemon/serve_setup.h"
#include "tools/common/commands.h"

#include <stdio.h>
#include <string.h>

static void print_value(const char *flag, const char *value)
{
    char *copy = xstrdup(value);

    text_make_printable(copy);
    printf("--%s=%s\n", flag, copy);
    free(copy);
}

static void print_field(const struct counter *row, int64_t usual_ns)
{
    printf("%s, %s, every %.10gs\n", row->name, row->type != NULL ? row->type : "label",
           to_seconds(row->interval_ns > 0 ? row->interval_ns : usual_ns));
}

static void show(const struct serve_options *options, const setting_list *settings,
                 const struct counters *counters)
{
    FOR_EACH(setting, *settings) {
        if (setting->why_ignored == NULL && setting->value[0] != '\0' &&
            strcmp(setting->flag, "config-file") != 0)
            print_value(setting->flag, setting->value);
    }
    printf("\n");
    for (size_t i = 0; i < counters->count; i++)
        print_field(&counters->rows[i], options->interval_ns);
}

static void explain_setting(const struct setting *setting)
{
    print_value(setting->flag, setting->value);
    if (setting->origin == FROM_FILE)
        printf("    from %s\n", setting->place);
    else if (setting->origin == FROM_VARIABLE)
        printf("    from $%s\n", setting->variable);
    else
        printf("    from the command line\n");
    if (setting->origin != FROM_FILE && setting->place != NULL)
        printf("    which goes before %s\n", setting->place);
    if (setting->why_ignored != NULL)
        printf("    has no meaning here: %s\n", setting->why_ignored);
}

static void explain(const struct serve_options *options, const setting_list *settings,
                    const struct counters *counters)
{
    static const char *const schemas[] = {
        [SCHEMA_NONE] = "There is no configuration file.",
        [SCHEMA_1] = "The file is of version 1.",
        [SCHEMA_2_OF_4_8_4] = "The file is of version 2, as dcgm-exporter 4.8.4 has it.",
        [SCHEMA_2_OF_4_9_0] = "The file is of version 2, as dcgm-exporter 4.9.0 has it.",
        [SCHEMA_2_OF_EITHER] = "The file is of version 2."};

    printf("%s What is not named below has its default.\n\n", schemas[options->signs.schema]);
    FOR_EACH(setting, *settings) {
        if (setting->origin != FROM_DEFAULT)
            explain_setting(setting);
    }
    if (options->listed_fields.count > 0)
        printf("%zu fields\n    from the list in %s\n", counters->count, options->config_file);
    for (const struct counter *row = counters->rows; row < counters->rows + counters->count;
         row++) {
        if (row->interval_ns == 0)
            continue;
        print_field(row, options->interval_ns);
        printf("    from %s\n", row->interval_place);
    }
    if (options->release != RELEASE_UNTOLD)
        printf("\nThe page has the form of dcgm-exporter %s.\n",
               release_form(options->release)->name);
}

static const struct config_verb {
    const char *name, *summary;
    void (*print)(const struct serve_options *options, const setting_list *settings,
                  const struct counters *counters);
} verbs[] = {
    {"validate", "Check the settings and the files that they name, as serve --check does", NULL},
    {"show", "Print the settings in effect, and the fields with their intervals", show},
    {"explain", "Say where each setting that was given comes from, and what it overrules", explain},
};

static int print_usage(FILE *to, const char *program, int status)
{
    fprintf(to,
            "Usage: %s COMMAND [FILE] [flags]\n\n"
            "Inspect the settings of the exporter without starting it.\n\nCommands:\n",
            program);
    for (size_t i = 0; i < ARRAY_LEN(verbs); i++)
        fprintf(to, "  %-10s%s\n", verbs[i].name, verbs[i].summary);
    fprintf(to, "\nEach command has --help.\n\nExample:\n  %s validate config.yaml\n", program);
    return status;
}

static int print_help(const struct config_verb *verb, const char *program)
{
    char usage[128], summary[320], example[128];
    struct command_line line = {.usage = usage, .summary = summary, .example = example};

    snprintf(usage, sizeof(usage), "%s [FILE] [flags]", program);
    snprintf(summary, sizeof(summary),
             "%s.\nFILE stands for --config-file FILE. It takes every flag and variable of serve.\n"
             "Exit status: 0 valid, 1 a mistake in the settings, 2 wrong usage.",
             verb->summary);
    snprintf(example, sizeof(example), "%s config.yaml -c 5000", program);
    flags_parse(&line, 2, (char *[]){"", "--help", NULL});
    return 0;
}

static int inspect(const struct config_verb *verb, struct serve_options *options,
                   const setting_list *settings)
{
    struct buffer error = {0};

    options->check = true;
    if (verb->print == NULL)
        return serve_run(options, &(struct serve_role){.client = -1, .log_level = LEVEL_INFO});
    log_configure(LEVEL_WARN, options->log_json);
    log_lines(LEVEL_WARN, options->warnings.data);
    struct counters *counters = serve_first_counters(options, &error);
    int status = counters == NULL;
    if (counters != NULL) {
        serve_options_settle_release(options, counters);
        verb->print(options, settings, counters);
    }
    log_lines(LEVEL_ERROR, error.data);
    buffer_free(&error);
    counters_free(counters);
    return status;
}

/* `arguments` start with the command's own name and then the verb's. */
static int run_verb(const struct config_verb *verb, int count, char **arguments)
{
    char program[64];
    struct serve_options options;
    setting_list settings = {0};
    int skipped = count > 2 && arguments[2][0] != '-' ? 0 : 1;

    snprintf(program, sizeof(program), "%s %s", arguments[0], verb->name);
    for (int i = 2; i < count; i++)
        if (strcmp(arguments[i], "--help") == 0 || strcmp(arguments[i], "-h") == 0)
            return print_help(verb, program);
    arguments[1] = "--config-file";
    arguments[skipped] = program;
    enum parse_outcome outcome =
        serve_options_list(count - skipped, arguments + skipped, &options, &settings);
    int status = outcome == PARSE_RUN ? inspect(verb, &options, &settings)
                                      : serve_status_of(outcome, &options);
    serve_options_free(&options);
    return status;
}

int config_main(int count, char **arguments)
{
    if (count < 2)
        return print_usage(stderr, arguments[0], 2);
    if (strcmp(arguments[1], "--help") == 0 || strcmp(arguments[1], "-h") == 0)
        return print_usage(stdout, arguments[0], 0);
    for (size_t i = 0; i < ARRAY_LEN(verbs); i++)
        if (strcmp(arguments[1], verbs[i].name) == 0)
            return run_verb(&verbs[i], count, arguments);
    flags_fail(arguments[0], "there is no command \"%s\"; there are validate, show and explain",
               arguments[1]);
    return 2;
}
