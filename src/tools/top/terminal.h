/* The terminal: the only part of top that knows ncurses. */
#pragma once

#include "base/util.h"

#include <poll.h>

enum style {
    STYLE_PLAIN,
    STYLE_FAINT,
    STYLE_STRONG,
    STYLE_BAR, /* reversed */
    STYLE_ALARM_BAR,
    STYLE_WARNING,
    STYLE_FAULT,
    STYLE_BLUE,
    STYLE_GREEN,
    STYLE_MAGENTA,
    STYLE_CYAN,
    STYLE_COUNT
};

enum input {
    INPUT_NONE, /* the time is up, or the other file is ready */
    INPUT_QUIT,
    INPUT_REDRAW,
    INPUT_UP,
    INPUT_DOWN,
    INPUT_WHY,
};

struct area {
    int top, left, height, width;
};

/* False if the terminal is unknown or cannot address its cursor. */
bool terminal_open(void);
void terminal_close(void);

/* Waits for a key, a resize, a signal to end, or another file. */
enum input terminal_wait(struct pollfd other, int64_t longest_ns);

/* Starts a frame and gives the whole screen. */
struct area terminal_begin(void);
void terminal_show(void);

/* Draws what fits of the text, within the area; returns the column after it. */
int draw_text(struct area area, int row, int column, enum style style, const char *format, ...)
    PRINTF_LIKE(5, 6);

/* Padded as by fit_padded. */
void draw_cell(struct area area, int row, int column, int width, enum style style,
               const char *text);

/* A line across the area's first row, with a title in it. Returns the rest of the area. */
struct area draw_heading(struct area area, const char *title);

/* One column of a graph, filled to `share`. A NAN is a gap, and a 0 the thinnest bar. */
void draw_bar(struct area area, int column, double share, enum style style);
