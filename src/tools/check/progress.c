#include "tools/check/progress.h"

#include "tools/check/print.h"

#include <stdio.h>

#define REDRAW_NS (100 * MS)
#define CLEAR_LINE "\r\033[K"

enum {
    MOST_SHOWN = 3 /* a line that wraps cannot be redrawn */
};

/* For each test that is running: on how many GPUs, and how far the slowest has come. */
static void draw(struct progress_view *view)
{
    size_t shown = 0;

    fputs(CLEAR_LINE, stderr);
    for (enum check_test test = 0; test < CHECK_TEST_COUNT && shown < MOST_SHOWN; test++) {
        size_t count = 0;
        double least = 1;
        for (const struct shown_gpu *gpu = view->gpus; gpu < view->gpus + MAX_GPUS; gpu++) {
            if (!gpu->is_running || gpu->test != test)
                continue;
            count++;
            least = gpu->done < least ? gpu->done : least;
        }
        shown += count > 0;
        if (count > 0)
            fprintf(stderr, "%s %.0f%% (%zu GPU%s)  ", check_test_name(test), 100 * least, count,
                    count > 1 ? "s" : "");
    }
    view->has_drawn = true;
    view->drawn_ns = clock_now_ns();
}

void progress_show(void *context, const struct check_progress *progress)
{
    struct progress_view *view = context;
    const struct check_result *result = progress->result;
    int64_t number = progress->gpu->gpu.value;

    if (number < MAX_GPUS)
        view->gpus[number] = (struct shown_gpu){result == NULL, progress->test, progress->done};
    if (view->is_terminal && (result != NULL || clock_now_ns() - view->drawn_ns >= REDRAW_NS))
        draw(view);
    else if (!view->is_terminal && result != NULL)
        fprintf(stderr, "GPU %lld: %s: %s, after %.1f s\n", (long long)number,
                check_test_name(progress->test), verdict_word(result->verdict), result->seconds);
}

void progress_end(struct progress_view *view)
{
    if (view->has_drawn)
        fputs(CLEAR_LINE, stderr);
}
