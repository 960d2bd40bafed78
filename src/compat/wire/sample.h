/* A value as DCGM's clients get it, where one that is missing is a blank that says why. */
#pragma once

#include "base/buffer.h"
#include "compat/wire/protocol/messages.h"
#include "store/store.h"

struct wire_sample {
    int64_t time_us;
    int status; /* DCGM_ST_OK, even for a blank, unless there is no sample at all */
    bool is_injected;
    union { /* by wire_field_type */
        int64_t integer;
        double real;
        const char *text; /* for this turn of the loop */
    };
};

/* NULL unless DCGM has such a field. */
const struct field *wire_field_by_id(unsigned id);

char wire_field_type(const struct field *field); /* a DCGM_FT_ */

/* A text points into the reading. */
struct wire_sample wire_sample_of(const struct field *field, const struct reading *reading,
                                  int64_t time_us);

/* A plain blank with that status and no time. */
struct wire_sample wire_no_sample(const struct field *field, int status);

/* 0 for the plain blank, up to 3 for "no permission"; or -1 if it is a value. */
int wire_blank_number(const struct field *field, const struct wire_sample *sample);
struct wire_sample wire_blank(const struct field *field, int number, int64_t time_us);

static inline bool wire_sample_is_blank(const struct field *field, const struct wire_sample *sample)
{
    return wire_blank_number(field, sample) >= 0;
}

/* For the services' judges, which take any clock. It stays clear of the ends of their range. */
static inline int64_t wire_sample_time_ns(const struct wire_sample *sample)
{
    return min_i64(max_i64(sample->time_us, 1), INT64_MAX / 2000) * 1000;
}

void wire_add_record(struct buffer *out, dcgmGroupEntityPair_t entity, const struct field *field,
                     const struct wire_sample *sample);
