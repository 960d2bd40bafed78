#include "sources/nvidia/xid/line_parser.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "base/clock.h"
#include "base/text.h"

#define DRIVER_TAG "NVRM: "
#define BOOT_BANNER "Linux version "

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

static bool is_one_of(const char *word, size_t length, const char *const *words)
{
    for (; *words != NULL; words++) {
        if (strlen(*words) == length && strncasecmp(word, *words, length) == 0)
            return true;
    }
    return false;
}

static bool names_kernel(const char *word, size_t length)
{
    return is_one_of(word, length, (const char *[]){"kernel", "kern", "vmunix", NULL});
}

static bool names_level(const char *word, size_t length)
{
    return is_one_of(word, length,
                     (const char *[]){"emerg", "alert", "crit", "err", "error", "warn", "warning",
                                      "notice", "info", "debug", NULL});
}

/* A syslog tag, as in "sshd:" or "sshd[71]:". A time or an address before a colon is none. */
static bool names_program(const char *word, size_t length)
{
    return length > 0 && (isalpha((unsigned char)*word) || strchr("/._(", *word) != NULL) &&
           !names_level(word, length);
}

/*
 * What a header of any form says of the line's author. It is the first name that stands before a
 * colon, so that a program cannot pass for the kernel by what it goes on to write. Returns where
 * the message may start, or NULL for another program's line.
 */
static const char *skip_author(const char *text, const char *message)
{
    const char *first = text + strspn(text, " \t");

    for (const char *word = first; word < message; word += strspn(word, " \t")) {
        size_t length = strcspn(word, " \t"), name = strcspn(word, "[: \t");
        const char *next = word + length + strspn(word + length, " \t");
        bool is_tag = word[length - 1] == ':' || *next == ':' || strncmp(next, "- - ", 4) == 0 ||
                      (isdigit((unsigned char)*next) && strstr(next, " - - ") == strchr(next, ' '));
        if (is_tag && names_kernel(word, name))
            return word + length;
        /* Talos opens each line with the node's name. */
        bool is_host = word == first && strncmp(next, "kern:", 5) == 0;
        if (is_tag && !is_host && word + length <= message && names_program(word, name))
            return NULL;
        word += length;
    }
    return text;
}

/* What follows the priority of a kmsg record or a raw line; NULL unless it is the kernel's. */
static const char *skip_priority(const char *text, bool *is_bare)
{
    const char *rest = text;
    unsigned long long priority;

    *is_bare = scan_number(&rest, &priority) && *rest == ',' && strchr(rest, ';') != NULL;
    if (*is_bare)
        return priority < FIRST_USER_PRIORITY ? strchr(rest, ';') + 1 : NULL;
    rest = text;
    if (skip(&rest, "<") && scan_number(&rest, &priority) && skip(&rest, ">"))
        return priority < FIRST_USER_PRIORITY ? rest : NULL;
    return text;
}

/*
 * After the author's name only levels, time stamps and punctuation may come before the message.
 * Words there are another message of the kernel's, which quotes a process name or a path.
 */
static bool is_only_decoration(const char *text, const char *message)
{
    while (text < message) {
        size_t length = strspn(text, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ");
        const char *closing = *text == '[' ? strchr(text, ']') : NULL;
        if (closing != NULL && closing < message)
            text = closing + 1;
        else if (length > 1 && !names_level(text, length))
            return false;
        else
            text += length > 0 ? length : 1;
    }
    return true;
}

/* Where rsyslog's "message repeated N times: [" begins, or else the message itself. */
static const char *scan_repeats(char *line, const char *message, unsigned *times)
{
    const char *start = strstr(line, "message repeated "), *text = start;
    unsigned long long repeats;

    *times = 1;
    if (start == NULL || start > message)
        return message;
    skip(&text, "message repeated ");
    if (!scan_number(&text, &repeats) || repeats == 0 || !skip(&text, " times: [") ||
        !is_only_decoration(text, message))
        return NULL;
    *times = repeats < XID_MAX_REPEATS ? (unsigned)repeats : XID_MAX_REPEATS;
    char *last = line + strlen(line) - 1;
    if (*last == ']')
        *last = '\0';
    return start;
}

/* The journal's JSON names the author in a member, which may come after the message. */
static bool is_from_other_transport(const char *line)
{
    const char *value = *line == '{' ? strstr(line, "\"_TRANSPORT\"") : NULL;

    if (value == NULL)
        return false;
    skip(&value, "\"_TRANSPORT\"");
    return strncmp(value + strspn(value, " :"), "\"kernel\"", 8) != 0;
}

/* What follows `opening`, if that opens a message which may be the kernel's; otherwise NULL. */
static const char *find_message(char *line, const char *opening, unsigned *times)
{
    bool is_bare;
    const char *text = skip_priority(line, &is_bare);
    const char *message = text != NULL ? strstr(text, opening) : NULL;
    const char *start = message != NULL ? scan_repeats(line, message, times) : NULL;
    const char *rest = start == NULL || is_bare ? text : skip_author(text, start);

    if (start == NULL || rest == NULL || is_from_other_transport(line))
        return NULL;
    /* A header with no author may hold anything, unless it is the kernel's own time stamp. */
    bool is_kernels = rest != text || is_bare ||
                      (*text == '[' && text[1 + strspn(text + 1, " .0123456789")] == ']');
    if (is_kernels && !is_only_decoration(rest, start))
        return NULL;
    return message + strlen(opening);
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
    if (skip(&text, " GPU-I:") && scan_number(&text, &code) && code <= XID_MAX_INSTANCE) {
        out->xid.in_instance = true;
        out->xid.instance = (unsigned)code;
    }
    text += strcspn(text, ")");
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

static bool scan_failed_start(const char *text, struct xid_line *out)
{
    if (!skip(&text, "GPU ") || !(text = pci_address_scan(text, &out->gpu)) ||
        !skip(&text, ": RmInitAdapter failed"))
        return false;
    out->kind = LINE_GPU_FAILED;
    out->times = 1;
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

/* Leaves out colour codes, such as ESC [33m. Returns the length of the copy. */
static size_t copy_plain(char *to, const char *line, size_t length)
{
    size_t kept = 0;

    for (size_t at = 0; at < length; at++) {
        size_t end = at + 2;
        bool opens = line[at] == '\033' && end < length && line[at + 1] == '[';
        while (opens && end < length && (isdigit((unsigned char)line[end]) || line[end] == ';'))
            end++;
        if (opens && end < length && (line[end] == 'm' || line[end] == 'K'))
            at = end;
        else
            to[kept++] = line[at];
    }
    return kept;
}

bool xid_parser_feed(struct xid_parser *parser, const char *line, size_t length, int64_t now_ns,
                     struct xid_line *out)
{
    char copy[XID_LINE_LIMIT + 1] = "";

    length = copy_plain(copy, line, length < XID_LINE_LIMIT ? length : XID_LINE_LIMIT);
    bool is_drivers = memmem(copy, length, DRIVER_TAG, strlen(DRIVER_TAG)) != NULL;
    if (!is_drivers && !memmem(copy, length, BOOT_BANNER, strlen(BOOT_BANNER)))
        return false;
    copy[length > 0 && copy[length - 1] == '\r' ? length - 1 : length] = '\0';
    decode_escapes(copy);

    *out = (struct xid_line){.xid = {.origin = XID_FROM_LOG, .at_ns = now_ns}};
    const char *message = find_message(copy, is_drivers ? DRIVER_TAG : BOOT_BANNER, &out->times);
    if (!message)
        return false;
    if (!is_drivers || skip(&message, "loading NVIDIA")) {
        out->kind = is_drivers ? LINE_DRIVER_LOADED : LINE_BOOTED;
        out->times = 1;
        return true;
    }
    if (scan_failed_start(message, out))
        return true;
    bool is_xid_line = skip(&message, "Xid (");
    if (!(is_xid_line ? scan_xid(message, out) : scan_bus_notice(parser, message, out)))
        return false;
    return out->xid.code != XID_OFF_THE_BUS || is_new_loss(parser, out, is_xid_line);
}
