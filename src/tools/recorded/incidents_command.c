/* warpgauge incidents */
#include "codec/recorder.h"
#include "tools/common/commands.h"
#include "tools/recorded/recorded.h"
#include "tools/recorded/story_output.h"
#include "tools/report/output.h"

#include <string.h>

struct incidents_options {
    struct recorded recorded;
    const char *html;
    bool json;
};

static bool write_page(const struct incidents_options *options, const struct doc_story *story)
{
    struct output output;
    struct reason why;

    if (output_open(&output, options->html, &why) == STATUS_OK) {
        story_write_html(story, output.stream);
        if (output_finish(&output, &why) == STATUS_OK)
            return true;
    }
    fprintf(stderr, "%s: %s: %s\n", options->recorded.program, options->html, why.text);
    return false;
}

static bool show(struct incidents_options *options, const char *id)
{
    const struct rpc_request request = {.command = id != NULL ? RPC_INCIDENT : RPC_INCIDENTS,
                                        .incident.id = id};
    struct rpc_reply reply;
    bool is_done = recorded_ask(&options->recorded, &request, &reply);

    if (is_done && options->html != NULL)
        is_done = write_page(options, reply.incidents.incident);
    else if (is_done && options->json)
        codec_print(id != NULL ? &one_incident_schema : &incident_list_schema, &reply.incidents,
                    stdout);
    else if (is_done && id != NULL)
        story_print(reply.incidents.incident);
    else if (is_done)
        stories_print(&reply.incidents);
    rpc_reply_free(&reply);
    return is_done;
}

static enum parse_outcome check_operands(const char *program, const struct command_line *line,
                                         const struct incidents_options *options)
{
    if (line->operand_count > 0 && strcmp(line->operands[0], "show") != 0)
        return flags_fail(program, "there is no \"%.40s\"; give show and an id, or nothing",
                          line->operands[0]);
    if (line->operand_count == 1 || (line->operand_count == 0 && options->html != NULL))
        return flags_fail(program, "name the incident: show ID");
    if (options->json && options->html != NULL)
        return flags_fail(program, "give --json or --html, and not both");
    return PARSE_RUN;
}

int incidents_main(int count, char **arguments)
{
    struct incidents_options options = {.recorded.program = arguments[0]};
    const struct flag flags[] = {
        JSON_FLAG(&options.json),
        {"html", NULL, NULL, FLAG_TEXT, &options.html, "FILE",
         "With show: write one page for a vendor, with no command lines, pods or jobs.", 0, 0},
        RECORDED_FLAGS(&options.recorded),
    };
    struct command_line line = {
        .usage = "warpgauge incidents [flags] [show ID]",
        .summary =
            "List the faults that the engine has recorded, or show one with the minutes around\n"
            "it. With no engine running, it reads the state folder.",
        .example = "warpgauge incidents show 20260501-031520-gpu5 --html for-the-vendor.html",
        .flags = flags,
        .flag_count = ARRAY_LEN(flags),
        .max_operands = 2};
    enum parse_outcome outcome = flags_parse(&line, count, arguments);

    if (outcome == PARSE_RUN)
        outcome = check_operands(arguments[0], &line, &options);
    bool is_done =
        outcome == PARSE_DONE ||
        (outcome == PARSE_RUN && show(&options, line.operand_count > 0 ? line.operands[1] : NULL));
    recorded_close(&options.recorded);
    return is_done ? 0 : 1;
}
