/* The plots of every page and report. plot.js describes their use. */
#pragma once

#include <stdio.h>

/* uPlot, followed by plot.js or plot.css. The script is a classic one, not a module. */
extern const char plot_script[], plot_style[];

/* Writes both as HTML elements, for a page that must stand alone. */
void plot_write_assets(FILE *to);
