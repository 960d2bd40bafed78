/* How a struct's members appear in JSON. One table serves both directions. */
#pragma once

#include "codec/codec.h"

#include <jansson.h>
#include <string.h>

struct member;

struct decoder {
    struct arena *arena;
    bool strict;           /* unknown keys, unknown names and null are mistakes, as in a request */
    char key[128];         /* of the mistake, with those of the objects around it */
    struct buffer problem; /* what follows the key in a sentence; empty for a value's wrong type */
};

/* A format of its own, such as a map, is one more of these. */
struct value_type {
    json_t *(*encode)(const struct member *member, const void *value); /* NULL if it is absent */
    bool (*decode)(const struct member *member, const json_t *json, void *value,
                   struct decoder *decoder);
    const char *one, *many; /* "a string", "strings" */
    bool has_absence;       /* if not, a document that lacks the member is refused */
    bool omits_zero;        /* zeroed memory is what a row's `omit` leaves out */
};

struct enum_names {
    const char *(*name)(unsigned value);
    unsigned count;   /* this value itself stands for absence */
    unsigned unknown; /* what a later release's new name is read as */
};

struct member {
    const char *name;
    size_t offset, size; /* in an array or behind a pointer, the size is that of one item */
    const struct value_type *type;
    const struct schema *schema;
    const struct enum_names *names;
    enum {
        HELD_DIRECTLY,
        HELD_IN_ARRAY,   /* an ARRAY_OF; absent while its items are NULL */
        HELD_BY_POINTER, /* absent while NULL */
        HELD_MERGED,     /* its members appear among these */
    } holding;

    /* A row may add these. */
    const char *key;     /* if it differs from the name, or from `b` in `a.b` */
    bool omit;           /* absence, 0 and false are left out, and not written as null or [] */
    bool required;       /* even if the type has a way to be absent */
    bool verbatim;       /* a text is not made printable, and "" is not absence */
    int64_t min, max;    /* of a number; unchecked if both are 0 */
    size_t fewest, most; /* of an array's items; unchecked if `most` is 0 */
};

struct schema {
    const struct member *members;
    size_t count;
};

extern const struct value_type type_bool, type_signed, type_unsigned, type_real, type_text,
    type_chars, type_optional_integer, type_optional_real, type_scalar, type_enum, type_object;

extern const struct value_type type_text_pairs; /* as {key: value}; only texts are read */
extern const struct value_type type_text_set;   /* a text_array, as {text: true} */
extern const struct value_type type_tuple;      /* the members of the row's schema, as an array */
extern const struct value_type type_exact_text; /* not made printable, but "" is absence */

/* A `const char *` that holds any JSON as text, for a reader of that format. */
extern const struct value_type type_fragment;

/* clang-format off */
#define TYPE_OF(value) _Generic((value), \
    bool: &type_bool, double: &type_real, const char *: &type_text, char *: &type_chars, \
    int: &type_signed, long: &type_signed, \
    unsigned short: &type_unsigned, unsigned: &type_unsigned, unsigned long: &type_unsigned, \
    struct optional_integer: &type_optional_integer, struct optional_real: &type_optional_real, \
    struct scalar: &type_scalar)
#define IN(parent, field) (((parent *)0)->field)
#define AT(parent, field) .name = #field, .offset = offsetof(parent, field)

/* Each of these begins a row: {VALUE(struct doc_gpu, uuid), .omit = true}. A `char *` is an array. */
#define VALUE(parent, field) CUSTOM(parent, field, TYPE_OF(IN(parent, field)))
#define CUSTOM(parent, field, its_type) \
    AT(parent, field), .size = sizeof(IN(parent, field)), .type = (its_type)
#define ENUM(parent, field, its_names) CUSTOM(parent, field, &type_enum), .names = &(its_names)
#define OBJECT(parent, field, its_schema) CUSTOM(parent, field, &type_object), .schema = &(its_schema)
#define MERGED(parent, field, its_schema) OBJECT(parent, field, its_schema), .holding = HELD_MERGED
#define POINTER(parent, field, its_schema) AT(parent, field), .size = sizeof(*IN(parent, field)), \
    .type = &type_object, .schema = &(its_schema), .holding = HELD_BY_POINTER
#define ITEMS(parent, field, its_type) AT(parent, field), \
    .size = sizeof(*IN(parent, field).items), .type = (its_type), .holding = HELD_IN_ARRAY
#define VALUES(parent, field) ITEMS(parent, field, TYPE_OF(*IN(parent, field).items))
#define OBJECTS(parent, field, its_schema) ITEMS(parent, field, &type_object), .schema = &(its_schema)

/* const struct schema gpu_schema = SCHEMA({VALUE(...)}, {VALUE(...)}); */
#define SCHEMA(...) {(const struct member[]){__VA_ARGS__}, \
    sizeof((const struct member[]){__VA_ARGS__}) / sizeof(struct member)}
/* clang-format on */

/* Any ARRAY_OF has this layout. */
struct any_array {
    char *items;
    size_t count, capacity;
};

static inline const char *member_key(const struct member *member)
{
    const char *dot = strrchr(member->name, '.');

    return member->key != NULL ? member->key : dot != NULL ? dot + 1 : member->name;
}

/* For the codec's own files, and for readers that have parsed the JSON already. */
json_t *schema_encode(const struct schema *schema, const void *value);
bool schema_decode(const struct schema *schema, const json_t *json, void *out,
                   struct decoder *decoder);

/* The same for one member's value, which is at `at`. Absence is NULL. */
json_t *member_encode(const struct member *member, const void *at);
bool member_decode(const struct member *member, const json_t *json, void *at,
                   struct decoder *decoder);

/* Appends the sentence on the mistake, if there was one, and frees what the decoder holds. */
void decoder_end(struct decoder *decoder, struct buffer *error);

/* Each takes over the JSON. The flags are jansson's. */
void json_append(json_t *json, size_t flags, struct buffer *out);
void json_print(json_t *json, FILE *to);
