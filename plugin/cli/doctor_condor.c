/* The checks that `slotmem doctor` makes on HTCondor. */
#include "cli/doctor.h"

#include <fnmatch.h>

static struct condor condor;
static bool startd_answers;

/* Returns whether the startd answers. If it does not, this adds a finding that says so. */
static bool can_ask_startd(void) {
    if (!startd_answers)
        doctor_unknown("Mend the startd first.", "Only the startd can say.");
    return startd_answers;
}

void doctor_startd(void) {
    AUTO_FREE char *names = NULL;
    if (cli_open_startd(&condor, doctor.sampler))
        names = STARTD_STATUS(&condor, "-af", "Name");
    startd_answers = names && names[0];
    if (!startd_answers && doctor.sampler->startd.pid)
        doctor_fault("Read its StartLog, and check that ALLOW_READ lets this node in.",
                     "It does not answer: %s", condor.problem);
    else if (!startd_answers)
        doctor_fault("Start HTCondor, with `use ROLE : Execute` in its config.", "None runs: %s",
                     condor.problem);
    else if (!doctor.sampler->startd.pid && doctor.sampler->host.can_inspect)
        doctor_fault("Start HTCondor as root, in collectd's PID namespace.",
                     "A startd answers, but none runs here as root, so no job is measured.");
    else
        doctor_ok("The startd answers.");
}

/* Returns false, after saying so, if the startd does not answer. */
static bool read_setting(const char *name, struct setting *out) {
    bool answered = startd_read_setting(&condor, name, out);
    if (!answered)
        doctor_unknown("Try again.", "%s", condor.problem);
    return answered;
}

void doctor_cgroups(void) {
    static const char *const LOSS = "HTCondor sets no limit, and cache and stalls are unknown";
    const struct cgroup_tree *tree = &doctor.sampler->host.cgroups;
    struct setting base;
    struct setting policy;
    if (!tree->found) {
        doctor_warning("Mount cgroup v2, with the memory controller.",
                       "No memory cgroup is mounted: %s.", LOSS);
        return;
    }
    if (!can_ask_startd())
        return;
    unsigned outside = 0;
    VEC_EACH (job, &doctor.sampler->ledger.jobs)
        outside += job->state == JOB_RUNNING && job->totals.holds.live && !job->cgroup.path[0];
    if (!read_setting("BASE_CGROUP", &base) || !read_setting("CGROUP_MEMORY_LIMIT_POLICY", &policy))
        return;
    if (!base.defined)
        doctor_warning("Set BASE_CGROUP = htcondor.", "BASE_CGROUP is empty: %s.", LOSS);
    else if (outside && doctor.sampler->host.can_inspect)
        doctor_warning("Look for cgroup errors in their StarterLogs.",
                       "%u running jobs have no cgroup: %s.", outside, LOSS);
    else
        doctor_ok("cgroup %s, with CGROUP_MEMORY_LIMIT_POLICY = %s.", tree->v1 ? "v1" : "v2",
                  policy.defined ? policy.value : "none");
}

static bool heeds_slotmem(const char *value) {
    return strcasestr(value, "slotmem");
}

/* HTCondor's own settings that 50-slotmem.conf extends. It extends those for the vanilla universe
 * only where the site has set them. */
static const char *const EXTENDED[] = {
    "STARTD_ATTRS",
    "MAXJOBRETIREMENTTIME",
    "STARTD_CRON_JOBLIST",
    "START",
    "PREEMPT",
    "WANT_SUSPEND",
    "WANT_HOLD",
    "WANT_HOLD_SUBCODE",
    "WANT_HOLD_REASON",
    "KILL",
    "PREEMPT_VANILLA",
    "WANT_SUSPEND_VANILLA",
    "KILL_VANILLA",
};

/* SLOT_TYPE_2_START replaces START in the slots of type 2. */
static void check_slot_types(void) {
    AUTO_FREE char *text = CONDOR_RUN(&condor, "condor_config_val", "-address", condor.address,
                                      "-startd", "-dump", "-expand", "SLOT_TYPE_");
    for (char *rest = text, *line; text && (line = text_split(&rest, '\n'));) {
        const char *name = text_split(&line, ' ');
        for (size_t i = 0; name && !heeds_slotmem(line) && i < COUNT_OF(EXTENDED); i++)
            if (!fnmatch(FORMAT("SLOT_TYPE_+([0-9])_%s", EXTENDED[i]), name,
                         FNM_EXTMATCH | FNM_CASEFOLD))
                doctor_fault(FORMAT("Build it on $(%s).", EXTENDED[i]),
                             "%s replaces slotmem's %s in those slots.", name, EXTENDED[i]);
    }
}

/* Each setting that the drop-in extends must still mention slotmem in the startd. */
void doctor_policy(void) {
    struct setting setting;
    if (!can_ask_startd() || !read_setting("SlotmemDraining", &setting))
        return;
    if (!setting.defined) {
        doctor_warning(
            FORMAT("Copy %s/share/slotmem/condor/50-slotmem.conf to /etc/condor/config.d/, "
                   "and run condor_reconfig.",
                   doctor.prefix),
            "50-slotmem.conf is not in force. Measuring and vacate work without it; the "
            "machine ad and the other actions that steer HTCondor do not.");
        return;
    }
    unsigned before = doctor.faults;
    for (size_t i = 0; i < COUNT_OF(EXTENDED); i++) {
        if (!read_setting(EXTENDED[i], &setting))
            return;
        if (!heeds_slotmem(setting.value) && (setting.defined || !strstr(EXTENDED[i], "_VANILLA")))
            doctor_fault("Make a current copy of 50-slotmem.conf sort after that file, and run "
                         "condor_reconfig.",
                         "%s has lost slotmem's part. It was last set in %s.", EXTENDED[i],
                         setting.source[0] ? setting.source : "a file that empties it");
    }
    check_slot_types();
    if (doctor.faults == before)
        doctor_ok("The startd heeds 50-slotmem.conf.");
}

void doctor_rights(void) {
    if (!can_ask_startd())
        return;
    if (geteuid()) {
        doctor_unknown("Run it as root.", "The scripts run with root's rights.");
        return;
    }
    AUTO_FREE char *table =
        CONDOR_RUN(&condor, "condor_ping", "-address", condor.address, "-table", "ADMINISTRATOR");
    if (table && strstr(table, " ALLOW "))
        doctor_ok("The startd lets root drain it.");
    else
        doctor_fault("Add this node's condor user to ALLOW_ADMINISTRATOR, and take it out of "
                     "DENY_ADMINISTRATOR. `condor_ping -verbose ADMINISTRATOR` gives its name.",
                     "The startd refuses root the ADMINISTRATOR right, so drain and undrain fail.");
}
