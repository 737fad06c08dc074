#include "condor/workflow.h"

void work_take(struct work_reading *in, enum job_attribute attribute,
               const struct ad_value *value) {
    struct work *work = &in->work;
    if (attribute == DAGManJobId)
        work->dag = ad_value_amount(value);
    if (value->kind != AD_STRING)
        return;
    if (attribute == JobBatchName)
        text_line(work->batch, sizeof work->batch, value->text);
    if (attribute == SlotmemGroup || (attribute == Cmd && !in->has_group)) {
        in->has_group = attribute == SlotmemGroup;
        work->step_key = text_hash(value->text, strlen(value->text)) + in->has_group;
        TEXT_LABEL(work->step, in->has_group ? value->text : basename(value->text));
    }
}

struct work work_settle(const struct work_reading *in) {
    struct work work = in->work;
    work.run_key = work.dag > 0 ? (uint64_t)work.dag : 0;
    work.dag = work.dag > 0 ? work.dag : NAN;
    return work;
}
