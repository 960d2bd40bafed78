/* Linked into a sanitized warpgauge, to report what the sanitizers alone would miss or misplace. */
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

void __lsan_do_leak_check(void);
void __sanitizer_print_stack_trace(void);
void __sanitizer_report_error_summary(const char *text);
void __ubsan_get_current_report_data(const char **kind, const char **message, const char **file,
                                     unsigned *line, unsigned *column, char **address);
_Noreturn void __real__exit(int status);
int __real_kill(pid_t pid, int number);
int __real_sigaction(int number, const struct sigaction *action, struct sigaction *before);
_Noreturn void __wrap__exit(int status);
int __wrap_kill(pid_t pid, int number);
int __wrap_sigaction(int number, const struct sigaction *action, struct sigaction *before);
__attribute__((visibility("default"))) void __ubsan_on_report(void);
__attribute__((visibility("default"))) const char *__asan_default_options(void);

static struct sigaction asan_segv;
static void (*product_segv)(int);

/* gcc 12's leak check can misjudge a loaded library's thread-local block, and crash on it. */
const char *__asan_default_options(void)
{
    return "intercept_tls_get_addr=0";
}

/* gcc's UBSan writes to standard error whatever log_path says; these calls write to ASan's log. */
void __ubsan_on_report(void)
{
    const char *kind, *message, *file;
    unsigned line, column;
    char *address;

    __ubsan_get_current_report_data(&kind, &message, &file, &line, &column, &address);
    __sanitizer_report_error_summary(message);
    __sanitizer_print_stack_trace();
}

static bool status_has_line(pid_t pid, const char *wanted)
{
    char text[128];
    bool found = false;

    snprintf(text, sizeof(text), "/proc/%d/status", (int)pid);
    FILE *status = fopen(text, "re");
    if (status == NULL)
        return false;
    while (!found && fgets(text, sizeof(text), status) != NULL)
        found = strcmp(text, wanted) == 0;
    fclose(status);
    return found;
}

/* Workers, the launcher and a command's own engine end this way, which skips the leak check. */
_Noreturn void __wrap__exit(int status)
{
    /* The check traces the process, and fails if something else does. */
    if (status == 0 && status_has_line(getpid(), "TracerPid:\t0\n"))
        __lsan_do_leak_check();
    __real__exit(status);
}

/* The launcher keeps waking workers as they end, which cancels the stop that the check needs. */
int __wrap_kill(pid_t pid, int number)
{
    bool is_needless = number == SIGCONT && !status_has_line(pid, "State:\tT (stopped)\n");

    return __real_kill(pid, is_needless ? 0 : number);
}

/* A bad access is ASan's to report. An injected crash is a signal that was sent, and stays one. */
static void on_segv(int number, siginfo_t *info, void *context)
{
    if (info->si_code > 0 && asan_segv.sa_sigaction != NULL)
        asan_segv.sa_sigaction(number, info, context);
    if (product_segv != NULL)
        product_segv(number);
    raise(number);
}

__attribute__((constructor)) static void take_segv(void)
{
    struct sigaction action = {.sa_sigaction = on_segv,
                               .sa_flags = (int)(SA_SIGINFO | SA_ONSTACK | SA_RESETHAND)};

    __real_sigaction(SIGSEGV, &action, &asan_segv);
}

/* A worker's own handler would otherwise pass our bad access off as the driver's crash. */
int __wrap_sigaction(int number, const struct sigaction *action, struct sigaction *before)
{
    if (number != SIGSEGV || action == NULL)
        return __real_sigaction(number, action, before);
    product_segv = action->sa_handler;
    return 0;
}
