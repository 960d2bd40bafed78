/* DCGM_EXP_FIELD_POLICY_*: a row for each condition of each GPU's policy. */
#include "outputs/prometheus/page.h"

#include "services/policy/policies.h"

enum {
    IDS_PER_GPU = 10, /* the rows have no label for the GPU, so the id shows it */
};

static struct optional_real value_of(unsigned field_id, const struct doc_policy *policy,
                                     const struct doc_condition *condition)
{
    struct optional_integer threshold = policy_threshold(&policy->terms, condition->condition);

    switch (field_id) {
    case FIELD_EXP_POLICY_ENABLED:
        return real_if(true, 1);
    case FIELD_EXP_POLICY_VALUE:
        return real_if(condition->value.known, (double)condition->value.value);
    case FIELD_EXP_POLICY_THRESHOLD:
        return real_if(threshold.known, (double)threshold.value);
    case FIELD_EXP_POLICY_COUNT: /* with no reading, 0 would be a claim */
        return real_if(condition->value.known || condition->notices > 0,
                       (double)condition->notices);
    default:
        return condition->last_notice;
    }
}

static void render_policy(struct page *page, const struct field *field,
                          const struct doc_policy *policy, struct metric_family *family)
{
    const struct serve_options *options = page->input->options;

    FOR_EACH(condition, policy->conditions) {
        struct optional_real value = value_of(field->id, policy, condition);
        struct labels *labels = page_scratch(page);
        if (!options->no_hostname)
            labels_add(labels, options->hostname_label, options->hostname);
        labels_add_number(labels, "field_id", condition->field);
        labels_add_number(labels, "policy_id",
                          IDS_PER_GPU * policy->gpu.value + condition->condition + 1);
        if (value.known)
            family_row(family, labels, NULL, "%.0f", value.value);
    }
}

void render_policies(struct page *page, const struct field *field, struct metric_family *family)
{
    const struct page_input *input = page->input;
    struct arena arena = {0};
    doc_policies policies = policies_describe(input->policies, NULL, &arena);

    FOR_EACH(policy, policies) {
        if (policy->gpu.known &&
            watch_view(input->watch, engine_gpu(input->engine, (unsigned)policy->gpu.value)) !=
                NULL)
            render_policy(page, field, policy, family);
    }
    arena_free(&arena);
}
