/* Prints the machine ad's measurements and its gate. docs/machine-ad.md describes them. */
#include "cli/classad.h"

static void put_figure(FILE *out, const char *name, double number, int decimals) {
    if (isfinite(number))
        fprintf(out, "%s = %.*f\n", name, decimals, number);
    else
        fprintf(out, "%s = undefined\n", name);
}

static void put_mib(FILE *out, const char *name, double bytes) {
    put_figure(out, name, floor(bytes / MIB), 0);
}

/* The startd evaluates SlotmemMeasured itself, so a slot's next job never gets this figure. */
static void put_job_mib(FILE *out, const char *name, double bytes) {
    if (isfinite(bytes))
        fprintf(out, "%s = ifThenElse(MY.SlotmemMeasured, %.0f, undefined)\n", name,
                advert_steady_mib(bytes));
    else
        put_figure(out, name, NAN, 0);
}

void classad_put_node(FILE *out, const struct ad_facts *facts) {
    static const char *const STATES[] = {[MONITOR_STOPPED] = "stopped",
                                         [MONITOR_STALLED] = "stalled",
                                         [MONITOR_MEASURING] = "measuring"};
    const json_t *node = json_object_get(classad_current(facts), "node");
    put_mib(out, "SlotmemAvailable", get_number(node, "available_bytes"));
    put_mib(out, "SlotmemHeadroom", get_number(node, "headroom_bytes"));
    put_mib(out, "SlotmemLeftover", get_number(node, "leftover_bytes"));
    put_figure(out, "SlotmemZombiePressure", get_number(node, "zombie_pressure"), 2);
    put_figure(out, "SlotmemUpdated", get_number(facts->snapshot, "time"), 0);
    fprintf(out, "SlotmemState = \"%s\"\n", STATES[facts->monitor]);
    fprintf(out, "SlotmemHealthy = %s\n", facts->healthy ? "true" : "false");
    if (facts->healthy)
        fputs("SlotmemClosedReason = undefined\n", out);
    else
        fprintf(out, "SlotmemClosedReason = \"%s\"\n", facts->gate.reason);
}

void classad_put_slot(FILE *out, const json_t *slot, double seen_at) {
    /* JobStart tells this run from the next, when a vacated job comes back to its slot. */
    if (slot)
        fprintf(out,
                "SlotmemMeasured = MY.SlotmemState =?= \"measuring\" && MY.GlobalJobId =?= \"%s\" "
                "&& (MY.JobStart <= %.0f) =?= true\n",
                get_identity(slot).global_job_id, seen_at + 1);
    else
        fputs("SlotmemMeasured = false\n", out);
    put_job_mib(out, "SlotmemUsed", get_number(slot, "used_bytes"));
    put_job_mib(out, "SlotmemPeak", get_number(slot, "peak_bytes"));
}
