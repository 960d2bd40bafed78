#include "sources/nvidia/nvml/number.h"

void number_publish(struct number number, const struct field *field, bool may_be_negative,
                    struct measurement *out)
{
    double lowest = may_be_negative ? -field->limit : 0;

    if (field->scale != 0)
        number = from_real(number.real * field->scale);
    if (!isfinite(number.real) ||
        (field->limit != 0 && (number.real < lowest || number.real > field->limit))) {
        reason_set(&out->why, STATUS_IMPLAUSIBLE,
                   "the driver gave a value that cannot be true for this field");
        return;
    }
    out->why.status = STATUS_OK;
    out->value.integer = number.integer;
    out->value.real = number.real;
}
