#include "codec/documents.h"
#include "codec/schema.h"
#include "tools/counters/report.h"

/* clang-format off */
#define REPORT struct counters_report
#define CATALOG {VALUE(REPORT, chip)}, {VALUE(REPORT, purpose), .key = "for"}
#define SETS {OBJECTS(REPORT, sets, set_schema)}
#define ENDING {VALUE(REPORT, version)}, {VALUE(REPORT, simulated), .omit = true}

static const struct schema size_schema = SCHEMA(
    {ENUM(struct catalog_size, status, status_names)},
    {VALUE(struct catalog_size, reason), .omit = true},
    {VALUE(struct catalog_size, metrics), .omit = true});

static const struct schema chip_schema = SCHEMA(
    {VALUE(struct listed_chip, chip)},
    {VALUES(struct listed_chip, products)},
    {OBJECT(struct listed_chip, sampling, size_schema)},
    {OBJECT(struct listed_chip, ranges, size_schema)});

static const struct schema sub_metric_schema = SCHEMA(
    {VALUE(struct listed_sub_metric, suffix), .verbatim = true},
    {VALUE(struct listed_sub_metric, unit), .verbatim = true});

static const struct schema metric_schema = SCHEMA(
    {VALUE(struct listed_metric, name)},
    {VALUE(struct listed_metric, type)},
    {VALUE(struct listed_metric, unit), .verbatim = true},
    {VALUE(struct listed_metric, hardware_unit), .verbatim = true},
    {VALUE(struct listed_metric, description), .verbatim = true},
    {VALUE(struct listed_metric, full_name), .omit = true},
    {VALUE(struct listed_metric, passes), .omit = true},
    {OBJECTS(struct listed_metric, sub_metrics, sub_metric_schema), .omit = true});

static const struct schema term_schema = SCHEMA(
    {VALUE(struct listed_term, metric)},
    {VALUE(struct listed_term, weight)});

static const struct schema field_schema = SCHEMA(
    {VALUE(struct listed_field, id)},
    {VALUE(struct listed_field, name)},
    {ENUM(struct listed_field, status, status_names)},
    {VALUE(struct listed_field, reason), .omit = true},
    {OBJECTS(struct listed_field, terms, term_schema), .omit = true});

static const struct schema set_schema = SCHEMA(
    {VALUES(struct listed_set, metrics)},
    {VALUE(struct listed_set, may_overflow)},
    {VALUES(struct listed_set, fields), .omit = true});

static const struct schema multi_pass_schema = SCHEMA(
    {VALUE(struct multi_pass_metric, metric)},
    {VALUE(struct multi_pass_metric, passes)});

const struct schema chips_schema = SCHEMA({OBJECTS(REPORT, chips, chip_schema)}, ENDING);
const struct schema metrics_schema = SCHEMA(
    CATALOG, {OBJECTS(REPORT, metrics, metric_schema)}, ENDING);
const struct schema split_schema = SCHEMA(
    CATALOG, {VALUE(REPORT, passes)}, SETS, {OBJECTS(REPORT, multi_pass, multi_pass_schema)}, ENDING);
const struct schema field_plan_schema = SCHEMA(
    CATALOG, {OBJECTS(REPORT, fields, field_schema)}, SETS, ENDING);
const struct schema recording_plan_schema = SCHEMA(
    CATALOG, {VALUES(REPORT, columns)}, {VALUE(REPORT, omitted)}, SETS, ENDING);
/* clang-format on */
