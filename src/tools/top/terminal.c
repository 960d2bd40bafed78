#include "tools/top/terminal.h"

#include "base/clock.h"
#include "tools/top/fit.h"

#include <curses.h>
#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    EIGHTHS = 8,
    CONTROL_L = 12,
};

static const struct {
    attr_t attributes;
    short colour; /* -1 for the terminal's own */
} styles[STYLE_COUNT] = {
    [STYLE_PLAIN] = {A_NORMAL, -1},
    [STYLE_FAINT] = {A_DIM, -1},
    [STYLE_STRONG] = {A_BOLD, -1},
    [STYLE_BAR] = {A_REVERSE, -1},
    [STYLE_ALARM_BAR] = {A_REVERSE | A_BOLD, COLOR_YELLOW},
    [STYLE_WARNING] = {A_BOLD, COLOR_YELLOW},
    [STYLE_FAULT] = {A_BOLD, COLOR_RED},
    [STYLE_BLUE] = {A_NORMAL, COLOR_BLUE},
    [STYLE_GREEN] = {A_NORMAL, COLOR_GREEN},
    [STYLE_MAGENTA] = {A_NORMAL, COLOR_MAGENTA},
    [STYLE_CYAN] = {A_NORMAL, COLOR_CYAN},
};

static SCREEN *screen;
static bool coloured;
static volatile sig_atomic_t must_end, must_suspend;

static void on_signal(int signal_number)
{
    if (signal_number == SIGTSTP)
        must_suspend = 1;
    else
        must_end = 1;
}

/* Left to itself, ncurses ignores the signal while it draws, and that Ctrl-Z is lost. */
static void catch_suspension(void)
{
    struct sigaction now;

    if (sigaction(SIGTSTP, NULL, &now) == 0 && now.sa_handler == SIG_DFL)
        sigaction(SIGTSTP, &(struct sigaction){.sa_handler = on_signal, .sa_flags = SA_RESTART},
                  NULL);
}

static void release_suspension(void)
{
    struct sigaction now;

    if (sigaction(SIGTSTP, NULL, &now) == 0 && now.sa_handler == on_signal)
        signal(SIGTSTP, SIG_DFL);
}

static void suspend(void)
{
    endwin();
    release_suspension();
    must_suspend = 0;
    raise(SIGTSTP);
    catch_suspension();
    def_shell_mode(); /* the user may have changed it meanwhile */
    refresh();
}

static void choose_colours(void)
{
    const char *refusal = getenv("NO_COLOR");

    coloured = (refusal == NULL || refusal[0] == '\0') && has_colors() && start_color() == OK &&
               use_default_colors() == OK;
    for (int style = 1; coloured && style < STYLE_COUNT; style++)
        init_pair((short)style, styles[style].colour, -1);
}

bool terminal_open(void)
{
    static const int endings[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM};

    catch_suspension();
    screen = newterm(NULL, stdout, stdin);
    if (screen == NULL) {
        release_suspension();
        return false;
    }
    if (tigetstr("cup") == NULL) {
        terminal_close();
        return false;
    }
    for (size_t i = 0; i < ARRAY_LEN(endings); i++)
        sigaction(endings[i], &(struct sigaction){.sa_handler = on_signal}, NULL);
    cbreak();
    noecho();
    nodelay(stdscr, true);
    keypad(stdscr, true);
    set_escdelay(50);
    curs_set(0);
    choose_colours();
    return true;
}

void terminal_close(void)
{
    endwin();
    delscreen(screen);
    release_suspension();
}

static enum input meaning_of(int key)
{
    switch (key) {
    case 'q':
    case 'Q':
        return INPUT_QUIT;
    case KEY_UP:
    case 'k':
        return INPUT_UP;
    case KEY_DOWN:
    case 'j':
        return INPUT_DOWN;
    case 'w':
    case '?':
        return INPUT_WHY;
    case CONTROL_L:
        clearok(curscr, true);
        return INPUT_REDRAW;
    default:
        return INPUT_REDRAW;
    }
}

enum input terminal_wait(struct pollfd other, int64_t longest_ns)
{
    int64_t until_ns = clock_now_ns() + longest_ns;
    struct pollfd watched[] = {{.fd = isatty(STDIN_FILENO) ? STDIN_FILENO : -1, .events = POLLIN},
                               {.fd = STDOUT_FILENO},
                               other};

    while (!must_end && (watched[1].revents & (POLLHUP | POLLERR)) == 0) {
        if (must_suspend) {
            suspend();
            return INPUT_REDRAW;
        }
        int key = getch();
        if (key == KEY_RESIZE || (key != ERR && watched[0].fd >= 0))
            return meaning_of(key);
        int64_t left_ns = until_ns - clock_now_ns();
        if (left_ns <= 0 || watched[2].revents != 0)
            return INPUT_NONE;
        poll(watched, ARRAY_LEN(watched), (int)(left_ns / MS + 1));
    }
    return INPUT_QUIT;
}

struct area terminal_begin(void)
{
    erase();
    return (struct area){0, 0, LINES, COLS};
}

void terminal_show(void)
{
    refresh();
}

int draw_text(struct area area, int row, int column, enum style style, const char *format, ...)
{
    struct buffer fitted = {0};
    char text[2048];
    va_list arguments;

    if (row < 0 || row >= area.height || column < 0)
        return column;
    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    int width = fit_clipped(&fitted, text, area.width - column);
    attr_set(styles[style].attributes, (short)(coloured ? style : 0), NULL);
    mvaddstr(area.top + row, area.left + column, fitted.data);
    buffer_free(&fitted);
    return column + width;
}

void draw_cell(struct area area, int row, int column, int width, enum style style, const char *text)
{
    struct buffer cell = {0};

    fit_padded(&cell, text, width);
    draw_text(area, row, column, style, "%s", cell.data);
    buffer_free(&cell);
}

struct area draw_heading(struct area area, const char *title)
{
    for (int column = 0; column < area.width; column++)
        draw_text(area, 0, column, STYLE_FAINT, locale_is_utf8() ? "\u2500" : "-");
    draw_text(area, 0, 1, STYLE_STRONG, " %s ", title);
    return (struct area){area.top + 1, area.left, area.height - 1, area.width};
}

void draw_bar(struct area area, int column, double share, enum style style)
{
    static const char *const blocks[EIGHTHS] = {"\u2581", "\u2582", "\u2583", "\u2584",
                                                "\u2585", "\u2586", "\u2587", "\u2588"};
    static const char *const marks[EIGHTHS] = {"_", ".", ",", ":", "-", "=", "*", "#"};

    if (isnan(share))
        return;
    /* The top eighth stays clear, so that graphs above one another do not merge. */
    int level = 1 + (int)lround(fmin(fmax(share, 0), 1) * (area.height * EIGHTHS - 2));
    for (int row = area.height - 1; level > 0; row--, level -= EIGHTHS) {
        int64_t glyph = min_i64(level, EIGHTHS) - 1;
        draw_text(area, row, column, style, "%s", (locale_is_utf8() ? blocks : marks)[glyph]);
    }
}
