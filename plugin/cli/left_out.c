#include "cli/left_out.h"

static const struct {
    const char *key, *text;
} CAUSES[LEFT_OUT_CAUSES] = {
    [LEFT_OUT_DAMAGED] = {"damaged", "damaged, with no ClusterId or ProcId"},
    [LEFT_OUT_REPEATED] = {"repeated", "a second record of the same job"},
    [LEFT_OUT_NO_SLOT] = {"no_slot", "in no slot (scheduler, local or grid universe)"},
    [LEFT_OUT_NEVER_RAN] = {"never_ran", "never ran"},
    [LEFT_OUT_NO_REQUEST] = {"no_request",
                             "no request (no value for RequestMemory, nor MemoryProvisioned)"},
    [LEFT_OUT_NO_PEAK] = {"no_peak", "no peak (no MemoryUsage or ResidentSetSize above 0)"},
    [LEFT_OUT_NO_RUN_TIME] = {"no_run_time", "no run time (not ended, or no dates that fit)"},
};

void left_out_print(const struct left_out *left_out) {
    for (size_t i = 0; i < LEFT_OUT_CAUSES; i++)
        if (left_out->jobs[i])
            printf("Left out %.0f: %s.\n", left_out->jobs[i], CAUSES[i].text);
}

void left_out_put(struct builder *out, const struct left_out *left_out) {
    struct builder counts = builder_begin();
    for (size_t i = 0; i < LEFT_OUT_CAUSES; i++)
        put_number(&counts, CAUSES[i].key, left_out->jobs[i]);
    put(out, "left_out", builder_end(&counts));
}
