#include "outputs/status/reason_json.h"

#include "base/clock.h"
#include "codec/json_text.h"
#include "outputs/status/advice.h"

json_t *seconds_json(int64_t duration_ns)
{
    int64_t whole_ms = duration_ns / MS;

    return json_real((double)whole_ms / 1e3);
}

json_t *reason_json(const struct reason *why, enum source source, const struct gpu *gpu,
                    const struct field *field)
{
    return json_pack("{ss ss ss si so ss}", "status", status_name(why->status), "layer",
                     layer_name(why->layer), "cause", cause_name(why->cause), "code", why->code,
                     "text", json_text(why->text), "remedy",
                     advice_remedy(why, source, gpu, field));
}
