#include "setup/overcommit.h"

#include "linux/host.h"

#define RESTART                                                                                    \
    "The startd then needs a restart: `condor_restart -peaceful -startd` lets its jobs finish "    \
    "first."

static struct need need(const char *finding, const char *remedy) {
    struct need out;
    text_line(out.finding, sizeof out.finding, finding);
    text_line(out.remedy, sizeof out.remedy, remedy);
    return out;
}

static bool counts_runs(const char *rule) {
    return strcasestr(rule, "NumJobStarts") || strcasestr(rule, "NumShadowStarts") ||
           strcasestr(rule, "JobRunCount");
}

struct need overcommit_lacks(struct condor *files) {
    struct host host;
    struct setting base, limits, start;
    if (host_open(&host, "") < 0)
        return need("/proc cannot be opened.", "Mount it.");
    bool has_v2 = host.cgroups.found && !host.cgroups.v1;
    close(host.proc);
    if (!has_v2)
        return need(
            "overcommit needs cgroup v2 with the memory controller, and this node lacks it.",
            "Boot with systemd.unified_cgroup_hierarchy=1.");
    if (!condor_read_setting(files, "startd", "BASE_CGROUP", &base) ||
        !condor_read_setting(files, "startd", "CGROUP_MEMORY_LIMIT_POLICY", &limits) ||
        !condor_read_setting(files, "startd", "START", &start))
        return need(FORMAT("HTCondor's config cannot be read: %s.", files->problem), "Mend that.");
    if (!base.defined || strcasecmp(limits.value, "hard") != 0)
        return need("overcommit needs cgroup v2 and hard limits, and jobs get none here.",
                    "Set BASE_CGROUP = htcondor and CGROUP_MEMORY_LIMIT_POLICY = hard.");
    if (counts_runs(start.value))
        return need("START counts a job's runs, so a job that has given way might not start again.",
                    "Take that term out of START, or do not overcommit this node.");
    return (struct need){0};
}

struct need overcommit_would_gain_by(struct condor *files, struct condor *startd) {
    enum { ADVERTISED, RAM, CONFIGURED, IS_WHOLE, CELLS };
    static const char RAISE[] =
        "Once the policy is live, set MEMORY = 2 * $(DETECTED_MEMORY), or up to 3 times. " RESTART;
    struct setting memory = {0};
    condor_read_setting(files, "startd", "MEMORY", &memory);
    AUTO_FREE char *rows =
        startd ? STARTD_STATUS(startd, "-constraint", "DynamicSlot =!= true", "-af:tV",
                               "TotalMemory", "SlotmemRam ?: DetectedMemory",
                               FORMAT("int(%s)", memory.defined ? memory.value : "0"),
                               "PartitionableSlot && TotalSlotMemory == TotalMemory")
               : NULL;
    char *rest = rows, *cell[CELLS], *other[CELLS];
    if (!ads_row(&rest, cell, CELLS))
        return need("overcommit gains nothing unless MEMORY is above the RAM.", RAISE);
    double advertised = ads_number(cell[ADVERTISED]), ram = ads_number(cell[RAM]);
    if (!text_equal(cell[IS_WHOLE], "true") || ads_row(&rest, other, CELLS))
        return need(
            "Only a node with one partitionable slot takes opportunistic jobs, and nothing keeps "
            "static slots within the RAM.",
            "Say `use FEATURE : PartitionableSlot`, and define no other slot. " RESTART);
    if (advertised <= ram && ads_number(cell[CONFIGURED]) > ram)
        return need(FORMAT("MEMORY is %s, but the startd still advertises %.0f MiB.",
                           cell[CONFIGURED], advertised),
                    "Restart it: `condor_restart -peaceful -startd` lets its jobs finish first.");
    if (advertised <= ram)
        return need(
            FORMAT("The startd advertises %.0f MiB and has %.0f, so no job runs beyond the RAM.",
                   advertised, ram),
            RAISE);
    return (struct need){0};
}

bool overcommit_check(struct plan *plan, const struct choice *old) {
    enum policy_state state = choice_on_node(&plan->choice, OVERCOMMIT);
    if (choice_on_node(old, OVERCOMMIT) == POLICY_LIVE && state != POLICY_LIVE)
        plan_note(plan,
                  "Warning: nothing keeps this node within its RAM any more. If MEMORY is above "
                  "that, lower it. " RESTART "\n");
    if (!state || plan->root[0])
        return true;
    struct condor files = condor_find_tools("", -1), startd = files;
    struct need lack = overcommit_lacks(&files);
    if (lack.finding[0])
        return plan_fail(plan, "%s %s", lack.finding, lack.remedy);
    struct need gain = overcommit_would_gain_by(&files, startd_locate(&startd) ? &startd : NULL);
    if (gain.finding[0])
        plan_note(plan, "%s %s\n", gain.finding, gain.remedy);
    return true;
}
