#include "tools/report/page/excerpt.h"

static int earlier_first(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) -
           (*(const int64_t *)a < *(const int64_t *)b);
}

static void add_step(struct excerpt *excerpt, const struct run_step *step)
{
    if (step->number > 0)
        excerpt->starts_ns[excerpt->start_count++] =
            step->span.start_ns - min_i64(span_ns(step->span) / 20, 1000000);
}

void excerpt_init(struct excerpt *excerpt, const struct run_analysis *analysis, int64_t count,
                  int64_t most)
{
    struct time_span main = analysis->phases.main;

    *excerpt = (struct excerpt){.start_count = 1, .share = INT64_MAX / 2};
    if (count <= most)
        return;
    *excerpt = (struct excerpt){.share = most / EXCERPT_PARTS};
    add_step(excerpt, &analysis->steps.typical);
    for (size_t i = 0; i < SLOWEST_STEPS; i++)
        add_step(excerpt, &analysis->steps.slowest[i]);
    for (int64_t i = 0, spread = EXCERPT_PARTS - (int64_t)excerpt->start_count; i < spread; i++)
        excerpt->starts_ns[excerpt->start_count++] = main.start_ns + span_ns(main) / spread * i;
    qsort(excerpt->starts_ns, EXCERPT_PARTS, sizeof(int64_t), earlier_first);
}

bool excerpt_keeps(struct excerpt *excerpt, int64_t start_ns)
{
    for (; excerpt->begun < excerpt->start_count && excerpt->starts_ns[excerpt->begun] <= start_ns;
         excerpt->begun++) {
        if (!excerpt->open)
            excerpt->kept[excerpt->kept_count++] =
                (struct time_span){excerpt->starts_ns[excerpt->begun], INT64_MAX};
        excerpt->open = true;
        excerpt->left += excerpt->share;
    }
    if (excerpt->open && excerpt->left == 0) {
        excerpt->kept[excerpt->kept_count - 1].end_ns = start_ns;
        excerpt->open = false;
    }
    excerpt->left -= excerpt->open;
    return excerpt->open;
}
