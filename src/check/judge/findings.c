/* Building a result. */
#include "check/judge/judging.h"

#include <stdarg.h>
#include <stdio.h>

_Static_assert(CHECK_CAUSE_COUNT < 64, "each cause needs a bit of `unjudged`");

struct check_finding *add_finding(struct judging *j, enum check_verdict verdict,
                                  enum check_cause cause, const char *format, ...)
{
    struct check_finding *finding = ARRAY_ADD(j->arena, &j->result.findings);
    char text[640];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    *finding =
        (struct check_finding){.verdict = verdict,
                               .cause = cause,
                               .code = check_cause(cause)->code,
                               .text = arena_text(j->arena, text),
                               .remedy = verdict > CHECK_PASS ? check_cause(cause)->remedy : "",
                               .bits = "",
                               .pipe = ""};
    return finding;
}

void add_incident(struct judging *j, const struct doc_incident *incident)
{
    struct check_finding *finding =
        add_finding(j, incident->level == HEALTH_FAILED ? CHECK_FAIL : CHECK_WARN,
                    incident->test[0] != '\0' ? FOUND_EARLIER_FAILURE : FOUND_INCIDENT,
                    "%s Evidence: %s", incident->text, incident->evidence);

    finding->code = arena_text(j->arena, incident->code);
    finding->remedy = arena_text(j->arena, incident->remedy);
    finding->xid = integer_if(incident->xid != 0, incident->xid);
}

void add_measure(struct judging *j, enum check_quantity quantity, const char *of, double measured,
                 enum check_basis basis, double expected)
{
    bool expects = expected > 0 || (basis == BASIS_ASKED && quantity == MEASURED_REPLAYS);

    *ARRAY_ADD(j->arena, &j->result.measures) =
        (struct check_measure){quantity, arena_text(j->arena, of), measured,
                               real_if(expects, expected), expects ? basis : CHECK_BASIS_COUNT};
}

void leave_unjudged(struct judging *j, enum check_cause cause)
{
    j->result.unjudged |= UINT64_C(1) << cause;
}

enum check_cause cause_named(const char *name)
{
    enum check_cause cause = 0;

    while (cause < CHECK_CAUSE_COUNT && strcmp(check_cause_name(cause), name) != 0)
        cause++;
    return cause;
}

/* Makes notes of those that are exempt, and returns the worst verdict that is left. */
enum check_verdict settle_findings(check_findings *findings, const text_array *exempt_causes)
{
    enum check_verdict worst = CHECK_PASS;

    FOR_EACH(finding, *findings) {
        FOR_EACH(name, *exempt_causes) {
            if ((finding->verdict == CHECK_WARN || finding->verdict == CHECK_FAIL) &&
                (strcmp(*name, check_cause_name(finding->cause)) == 0 ||
                 strcmp(*name, finding->code) == 0))
                finding->verdict = CHECK_NOTE;
        }
        worst = check_worse(worst, finding->verdict);
    }
    return worst;
}
