/* The report of a check is only ever written. */
#include "model/documents/check.h"

#include "codec/documents.h"
#include "codec/schema.h"

static const char *basis_name(enum check_basis basis)
{
    static const char *const names[CHECK_BASIS_COUNT] = {[BASIS_OWN] = "own",
                                                         [BASIS_PEAK] = "peak",
                                                         [BASIS_LIMIT] = "limit",
                                                         [BASIS_OTHERS] = "others",
                                                         [BASIS_ASKED] = "asked"};

    return names[basis];
}

static const char *ending_name(enum check_ending ending)
{
    static const char *const names[CHECK_ENDING_COUNT] = {[ENDED_WHOLE] = "whole",
                                                          [ENDED_AT_FAILURE] = "failure",
                                                          [ENDED_AT_TIMEOUT] = "timeout",
                                                          [ENDED_CANCELLED] = "cancelled",
                                                          [ENDED_NO_ENGINE] = "no_engine",
                                                          [ENDED_NO_GPUS] = "no_gpus",
                                                          [ENDED_BAD_REQUEST] = "bad_request"};

    return names[ending];
}

const struct enum_names check_test_names = {check_test_name, CHECK_TEST_COUNT, CHECK_TEST_COUNT};
const struct enum_names check_cause_names = {check_cause_name, CHECK_CAUSE_COUNT,
                                             FOUND_EARLIER_FAILURE};
static const struct enum_names verdict_names = {check_verdict_name, CHECK_VERDICT_COUNT,
                                                CHECK_NOT_RUN};
static const struct enum_names quantity_names = {check_quantity_name, CHECK_QUANTITY_COUNT,
                                                 CHECK_QUANTITY_COUNT};
static const struct enum_names basis_names = {basis_name, CHECK_BASIS_COUNT, CHECK_BASIS_COUNT};
static const struct enum_names ending_names = {ending_name, CHECK_ENDING_COUNT, CHECK_ENDING_COUNT};

/* clang-format off */
static const struct schema finding_schema = SCHEMA(
    {ENUM(struct check_finding, verdict, verdict_names)},
    {ENUM(struct check_finding, cause, check_cause_names)},
    {VALUE(struct check_finding, code)},
    {VALUE(struct check_finding, text)},
    {VALUE(struct check_finding, remedy), .omit = true},
    {VALUE(struct check_finding, offset), .omit = true},
    {VALUE(struct check_finding, bits), .omit = true},
    {VALUE(struct check_finding, sm), .omit = true},
    {VALUE(struct check_finding, pipe), .omit = true},
    {VALUE(struct check_finding, xid), .omit = true},
    {VALUE(struct check_finding, peer), .omit = true});

static const struct schema measure_schema = SCHEMA(
    {ENUM(struct check_measure, quantity, quantity_names)},
    {VALUE(struct check_measure, of), .omit = true},
    {VALUE(struct check_measure, measured)},
    {VALUE(struct check_measure, expected), .omit = true},
    {ENUM(struct check_measure, basis, basis_names), .omit = true});

static const struct schema moment_schema = SCHEMA(
    {VALUE(struct check_moment, seconds)},
    {VALUE(struct check_moment, power_watts)},
    {VALUE(struct check_moment, temperature_celsius)},
    {VALUE(struct check_moment, sm_clock_hertz)},
    {VALUE(struct check_moment, clock_events)});

static const struct schema result_schema = SCHEMA(
    {ENUM(struct check_result, test, check_test_names)},
    {ENUM(struct check_result, verdict, verdict_names)},
    {VALUE(struct check_result, seconds)},
    {OBJECTS(struct check_result, measures, measure_schema)},
    {OBJECTS(struct check_result, timeline, moment_schema), .omit = true},
    {OBJECTS(struct check_result, findings, finding_schema)});

static const struct schema tested_gpu_schema = SCHEMA(
    {VALUE(struct check_gpu, gpu)},
    {VALUE(struct check_gpu, uuid)},
    {VALUE(struct check_gpu, name)},
    {VALUE(struct check_gpu, bus_id)},
    {VALUE(struct check_gpu, serial)},
    {VALUE(struct check_gpu, device_id)},
    {ENUM(struct check_gpu, verdict, verdict_names)},
    {OBJECTS(struct check_gpu, tests, result_schema)});

const struct schema check_schema = SCHEMA(
    {VALUE(struct check_report, version)},
    {VALUE(struct check_report, simulated)},
    {VALUE(struct check_report, time)},
    {VALUE(struct check_report, seconds)},
    {VALUE(struct check_report, driver)},
    {ENUM(struct check_report, verdict, verdict_names)},
    {ENUM(struct check_report, ending, ending_names)},
    {VALUE(struct check_report, error), .omit = true},
    {OBJECTS(struct check_report, findings, finding_schema)},
    {OBJECTS(struct check_report, gpus, tested_gpu_schema)},
    {VALUES(struct check_report, notes)});
/* clang-format on */
