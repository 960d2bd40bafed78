#include "xid/line_parser.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/text.h"

enum {
    XID_OFF_THE_BUS = 79,
    MAX_CODE = 65535,
    FIRST_USER_PRIORITY = 8, /* a priority is facility * 8 + level; the kernel is facility 0 */
    NOTICE_LINES = 3,
};

static bool skip(const char **text, const char *prefix)
{
    size_t length = strlen(prefix);

    if (strncmp(*text, prefix, length) != 0)
        return false;
    *text += length;
    return true;
}

static void skip_spaces(const char **text)
{
    *text += strspn(*text, " \t");
}

/* A number too large for its type reads as the largest. */
static bool scan_number(const char **text, unsigned long long *out)
{
    char *end;

    if (!isdigit((unsigned char)**text))
        return false;
    *out = strtoull(*text, &end, 10);
    *text = end;
    return true;
}

static void decode_escapes(char *text)
{
    char *to = text;

    for (const char *from = text; *from;) {
        if (from[0] == '\\' && from[1] == 'x' && isxdigit((unsigned char)from[2]) &&
            isxdigit((unsigned char)from[3])) {
            long byte = strtol((char[]){from[2], from[3], '\0'}, NULL, 16);
            *to++ = (char)(byte ? byte : '?');
            from += 4;
        } else {
            *to++ = *from++;
        }
    }
    *to = '\0';
}

/* A date, a host and "kernel:", or a bare ISO time. NULL for another program's line. */
static const char *skip_syslog_header(const char *text)
{
    static const char tag[] = " kernel";
    const char *colon = strstr(text, ": ");
    const char *found = strstr(text, tag);

    for (; found && colon && found < colon; found = strstr(found + 1, tag)) {
        const char *rest = found + strlen(tag);
        if (skip(&rest, ": ") || skip(&rest, " - - - "))
            return rest;
    }
    return isdigit((unsigned char)*text) ? strchr(text, ' ') : NULL;
}

/* What follows the header of whichever form this is; NULL unless the kernel wrote it. */
static const char *skip_header(const char *text)
{
    const char *rest = text;
    unsigned long long priority;

    if (scan_number(&rest, &priority) && *rest == ',') {
        rest = strchr(rest, ';');
        return rest && priority < FIRST_USER_PRIORITY ? rest + 1 : NULL;
    }
    if (skip(&text, "<") &&
        !(scan_number(&text, &priority) && priority < FIRST_USER_PRIORITY && skip(&text, ">")))
        return NULL;
    if (skip(&text, "kern  :"))
        return (rest = strchr(text, ':')) ? rest + 1 : NULL;
    /* journalctl -o short-monotonic puts a dmesg time stamp before the host. */
    if (*text == '[' && (rest = strchr(text, ']')) && rest[1] == ' ') {
        const char *tag = strchr(rest + 2, ' ');
        if (tag && skip(&tag, " kernel: "))
            return tag;
    }
    if (skip(&text, "kernel: ") || !isalnum((unsigned char)*text) || !strncmp(text, "NVRM:", 5))
        return text;
    return skip_syslog_header(text);
}

/* The driver's message must open the kernel's, so that text quoted in another is not believed. */
static const char *find_driver_message(char *line, unsigned *times)
{
    const char *text = skip_header(line);
    unsigned long long repeats;

    *times = 1;
    while (text) {
        skip_spaces(&text);
        if (skip(&text, "NVRM: "))
            return text;
        if (skip(&text, "message repeated ")) {
            if (!scan_number(&text, &repeats) || repeats == 0 || !skip(&text, " times: ["))
                return NULL;
            *times = repeats < XID_MAX_REPEATS ? (unsigned)repeats : XID_MAX_REPEATS;
            char *last = line + strlen(line) - 1;
            if (*last == ']')
                *last = '\0';
        } else {
            text = *text == '[' ? strchr(text, ']') : NULL;
            text = text ? text + 1 : NULL;
        }
    }
    return NULL;
}

static void copy_printable(char *to, size_t size, const char *from, size_t length)
{
    text_copy(to, length < size ? length + 1 : size, from);
    text_make_printable(to);
}

/* A name may hold ", " itself. The kernel cuts names to 15 bytes, so a later separator within
 * that reach belongs to the name unless what it closes looks like the driver's "Ch 08". */
static size_t name_length(const char *name)
{
    static const size_t kernel_limit = 15;
    const char *end = strstr(name, ", ");

    if (!end)
        return strlen(name);
    for (const char *next; (next = strstr(end + 2, ", ")); end = next)
        if ((size_t)(next - name) > kernel_limit || strncmp(end + 2, "Ch ", 3) == 0)
            break;
    return (size_t)(end - name);
}

static const char *scan_process(const char *text, struct xid *xid)
{
    unsigned long long pid;

    if (!skip(&text, "pid="))
        return text;
    skip(&text, "'");
    if (scan_number(&text, &pid) && pid <= INT_MAX)
        xid->pid = (int)pid;
    text += strcspn(text, ", ");
    text += strspn(text, ", ");
    if (!skip(&text, "name="))
        return text;
    size_t length = name_length(text);
    if (strncmp(text, "<unknown>", 9) != 0)
        copy_printable(xid->process, sizeof(xid->process), text, length);
    text += length;
    return text + strspn(text, ", ");
}

/* Takes what follows "Xid (". */
static bool scan_xid(const char *text, struct xid_line *out)
{
    unsigned long long code;

    text = pci_address_scan(text, &out->gpu);
    if (!text || (*text != ')' && *text != ' '))
        return false;
    text += strcspn(text, ")"); /* a MIG instance is charged to its GPU */
    if (!skip(&text, "): ") || !scan_number(&text, &code) || code == 0 || code > MAX_CODE)
        return false;
    if (*text && !strchr(", ", *text))
        return false;
    out->xid.code = (unsigned)code;
    text = scan_process(text + strspn(text, ", "), &out->xid);
    copy_printable(out->xid.detail, sizeof(out->xid.detail), text, strlen(text));
    return true;
}

/* The messages that tell of a lost GPU without an Xid number, on one line or several. */
static bool scan_bus_notice(struct xid_parser *parser, const char *text, struct xid_line *out)
{
    bool opens_long_form = skip(&text, "The NVIDIA GPU ");

    if (opens_long_form || skip(&text, "GPU at ") || skip(&text, "GPU ")) {
        parser->notice_lines_left = 0;
        if (pci_address_scan(text, &parser->notice_gpu))
            parser->notice_lines_left = opens_long_form ? NOTICE_LINES : 1;
    }
    if (parser->notice_lines_left == 0)
        return false;
    parser->notice_lines_left--;
    if (!strstr(text, "fallen off the bus"))
        return false;
    parser->notice_lines_left = 0;
    out->gpu = parser->notice_gpu;
    out->times = 1;
    out->xid.code = XID_OFF_THE_BUS;
    TEXT_COPY(out->xid.detail, xid_message(XID_OFF_THE_BUS));
    return true;
}

/* Notices, and one Xid 79 line before or after them, are a single loss. */
static bool is_new_loss(struct xid_parser *parser, const struct xid_line *line, bool is_xid_line)
{
    struct bus_loss now = {line->gpu, line->xid.at_ns + XID_PAIRING_SECONDS * SECOND, is_xid_line};

    for (size_t i = 0; i < ARRAY_LEN(parser->losses); i++) {
        struct bus_loss *loss = &parser->losses[i];
        if (line->xid.at_ns >= loss->until_ns || !pci_address_equal(&loss->gpu, &line->gpu))
            continue;
        bool is_new = is_xid_line && loss->had_xid_line;
        loss->had_xid_line |= is_xid_line;
        loss->until_ns = now.until_ns;
        return is_new;
    }
    parser->losses[parser->next_loss++ % ARRAY_LEN(parser->losses)] = now;
    return true;
}

bool xid_parser_feed(struct xid_parser *parser, const char *line, size_t length, int64_t now_ns,
                     struct xid_line *out)
{
    char copy[XID_LINE_LIMIT + 1];

    length = length < XID_LINE_LIMIT ? length : XID_LINE_LIMIT;
    if (!memmem(line, length, "NVRM: ", 6))
        return false;
    memcpy(copy, line, length);
    copy[line[length - 1] == '\r' ? length - 1 : length] = '\0';
    decode_escapes(copy);

    *out = (struct xid_line){.xid = {.origin = XID_FROM_LOG, .at_ns = now_ns}};
    const char *message = find_driver_message(copy, &out->times);
    if (!message)
        return false;
    bool is_xid_line = skip(&message, "Xid (");
    if (!(is_xid_line ? scan_xid(message, out) : scan_bus_notice(parser, message, out)))
        return false;
    return out->xid.code != XID_OFF_THE_BUS || is_new_loss(parser, out, is_xid_line);
}
