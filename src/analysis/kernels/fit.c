/*
 * Each kernel's activity. A sample is taken to be the sum, over what ran in it, of that kernel's
 * share of the sample times its activity. docs/internals/analysis.md explains the uncertainty.
 */
#include "analysis/kernels/least_squares.h"
#include "analysis/kernels/overlap.h"
#include "analysis/kernels/table.h"
#include "analysis/signals.h"

enum {
    /* The columns: the time in which nothing ran, all minor operations, then the major ones. */
    COLUMN_REST,
    COLUMN_MINOR,
    FIRST_MAJOR,
    MOST_COPY_COLUMNS = 16,
    MOST_KERNEL_COLUMNS = 400,
    MOST_COLUMNS = FIRST_MAJOR + MOST_COPY_COLUMNS + MOST_KERNEL_COLUMNS,
    /* A loop repeats the model's errors, so more samples than these do not average them away. */
    MOST_INDEPENDENT = 30,
};

#define LEAST_NOISE 0.005 /* of a sample, however well the fit happens to match */
#define MOST_UNCERTAINTY 0.25
#define POOR_FROM 0.15        /* root mean square of the residuals */
#define SHORT_BELOW 0.3       /* of a sample */
#define INSEPARABLE_FROM 25.0 /* times the variance that the kernel would have by itself */

struct fit_column {
    double samples, shares;
    double squared_residuals[AFTER_FITTED]; /* weighted by its shares */
    struct weighted_mean sm_clock;
};

struct activity_fit {
    const struct run_input *input;
    size_t *column_of; /* by operation */
    struct normal_equations equations;
    struct fit_column columns[MOST_COLUMNS];
    bool decided, recorded[AFTER_FITTED];
    double products[AFTER_FITTED][MOST_COLUMNS], solutions[AFTER_FITTED][MOST_COLUMNS];

    /* The sample in hand. */
    size_t count, used[MOST_COLUMNS];
    double shares[MOST_COLUMNS];
};

static size_t assign_columns(struct activity_fit *fit, const struct kernel_table *table)
{
    size_t count = FIRST_MAJOR;

    for (size_t i = 0; i < fit->input->operation_count; i++)
        fit->column_of[i] = COLUMN_MINOR;
    for (size_t i = 0; i < table->copies.count && i < MOST_COPY_COLUMNS; i++)
        fit->column_of[table->copies.items[i] - table->rows] = count++;
    for (size_t i = 0; i < table->kernels.count && i < MOST_KERNEL_COLUMNS; i++)
        fit->column_of[table->kernels.items[i] - table->rows] = count++;
    return count;
}

/* The signals are those of the first sample, so that one set of equations serves for all. */
static bool is_usable(struct activity_fit *fit, const struct sample_overlap *overlap)
{
    if (overlap->count == 0 || overlap->foreign > 0 || overlap->crowded)
        return false;
    for (int signal = FIRST_FITTED; signal < AFTER_FITTED; signal++) {
        bool has = !isnan(overlap->sample.values[signal]);
        if (!fit->decided)
            fit->recorded[signal] = has;
        if (fit->recorded[signal] && !has)
            return false;
    }
    return fit->decided = true;
}

static void take_shares(struct activity_fit *fit, const struct sample_overlap *overlap)
{
    double minor = 0;

    fit->count = 0;
    for (size_t i = 0; i < overlap->count; i++) {
        size_t column = fit->column_of[overlap->shares[i].operation];
        if (column == COLUMN_MINOR) {
            minor += overlap->shares[i].share;
            continue;
        }
        fit->used[fit->count] = column;
        fit->shares[fit->count++] = overlap->shares[i].share;
    }
    for (size_t column = COLUMN_REST; column < FIRST_MAJOR; column++) {
        fit->used[fit->count] = column;
        fit->shares[fit->count] = column == COLUMN_REST ? 1 - overlap->covered : minor;
        fit->count += fit->shares[fit->count] > 1e-9;
    }
}

static void add_equation(struct activity_fit *fit, const double *values)
{
    for (size_t i = 0; i < fit->count; i++) {
        size_t at = fit->used[i];
        double share = fit->shares[i], *row = fit->equations.gram + at * fit->equations.size;
        for (size_t other = 0; other < fit->count; other++)
            row[fit->used[other]] += share * fit->shares[other];
        for (int signal = FIRST_FITTED; signal < AFTER_FITTED; signal++)
            fit->products[signal][at] += share * values[signal];
        fit->columns[at].samples++;
        fit->columns[at].shares += share;
        mean_add(&fit->columns[at].sm_clock, values[SIGNAL_SM_CLOCK], share);
    }
}

static void add_residuals(struct activity_fit *fit, const double *values)
{
    for (int signal = FIRST_FITTED; signal < AFTER_FITTED; signal++) {
        double residual = values[signal];
        if (!fit->recorded[signal])
            continue;
        for (size_t i = 0; i < fit->count; i++)
            residual -= fit->shares[i] * fit->solutions[signal][fit->used[i]];
        for (size_t i = 0; i < fit->count; i++)
            fit->columns[fit->used[i]].squared_residuals[signal] +=
                fit->shares[i] * residual * residual;
    }
}

static void read_samples(struct activity_fit *fit, void add(struct activity_fit *, const double *))
{
    struct overlap_reader *reader = overlap_new(fit->input, true);

    for (const struct sample_overlap *overlap; (overlap = overlap_next(reader)) != NULL;) {
        if (is_usable(fit, overlap)) {
            take_shares(fit, overlap);
            add(fit, overlap->sample.values);
        }
    }
    overlap_free(reader);
}

static struct estimate absent(enum estimate_status status)
{
    return (struct estimate){status, NAN, NAN};
}

static struct estimate estimate_of(const struct activity_fit *fit, size_t at, int signal)
{
    const struct fit_column *column = &fit->columns[at];
    size_t diagonal = at * fit->equations.size + at;
    double squares = fit->equations.gram[diagonal], inverse = fit->equations.inverse[diagonal];

    if (column->samples == 0)
        return absent(ESTIMATE_NO_SAMPLES);
    if (!fit->recorded[signal])
        return absent(ESTIMATE_NOT_RECORDED);
    if (at == COLUMN_MINOR)
        return absent(ESTIMATE_TOO_MANY);

    /* With few samples the fit matches them by chance, and the residuals say too little. */
    double noise = fmax(sqrt(column->squared_residuals[signal] / column->shares),
                        fmax(LEAST_NOISE, 0.1 / column->samples));
    double value = fit->solutions[signal][at];
    double uncertainty = 2 * noise * sqrt(inverse * fmax(column->samples / MOST_INDEPENDENT, 1));
    /* Nothing is negative, so a kernel has at most the activity of all that shared its samples. */
    double at_most = fmax(fit->products[signal][at] / squares, value);
    uncertainty = fmin(uncertainty, fmax(value, at_most - value));
    if (uncertainty <= MOST_UNCERTAINTY)
        return (struct estimate){ESTIMATE_KNOWN, value, uncertainty};
    if (inverse * squares >= INSEPARABLE_FROM)
        return absent(ESTIMATE_INSEPARABLE);
    return absent(squares < SHORT_BELOW * column->shares ? ESTIMATE_TOO_SHORT : ESTIMATE_UNEVEN);
}

static bool fits_poorly(const struct activity_fit *fit, int signal)
{
    double squares = 0, shares = 0;

    for (size_t at = FIRST_MAJOR; at < fit->equations.size; at++) {
        squares += fit->columns[at].squared_residuals[signal];
        shares += fit->columns[at].shares;
    }
    return squares > POOR_FROM * POOR_FROM * shares;
}

void kernel_table_fit(struct kernel_table *table, const struct run_input *input)
{
    struct activity_fit *fit = xcalloc(1, sizeof(*fit));

    fit->input = input;
    fit->column_of = xcalloc(input->operation_count, sizeof(*fit->column_of));
    normal_equations_init(&fit->equations, assign_columns(fit, table));
    read_samples(fit, add_equation);
    normal_equations_invert(&fit->equations);
    for (int signal = FIRST_FITTED; signal < AFTER_FITTED; signal++) {
        if (fit->recorded[signal])
            normal_equations_solve(&fit->equations, fit->products[signal], fit->solutions[signal]);
    }
    read_samples(fit, add_residuals);
    FOR_EACH(row, table->kernels) {
        size_t at = fit->column_of[*row - table->rows];
        (*row)->activity[SIGNAL_GRAPHICS] = absent(ESTIMATE_NOT_RECORDED);
        for (int signal = FIRST_FITTED; signal < AFTER_FITTED; signal++)
            (*row)->activity[signal] = estimate_of(fit, at, signal);
        (*row)->sm_clock_hz = mean_of(fit->columns[at].sm_clock);
    }
    table->fits_poorly = fits_poorly(fit, SIGNAL_TENSOR) || fits_poorly(fit, SIGNAL_DRAM);
    normal_equations_free(&fit->equations);
    free(fit->column_of);
    free(fit);
}
