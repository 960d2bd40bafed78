#include "outputs/plot/plot.h"

void plot_write_assets(FILE *to)
{
    fprintf(to, "<style>\n%s</style>\n<script>\n%s</script>\n", plot_style, plot_script);
}
