/* The checks that `slotmem doctor` makes on HTCondor. */
#include "cli/doctor.h"

#include <fnmatch.h>

void doctor_startd(struct doctor *doctor) {
    AUTO_FREE char *names = NULL;
    if (cli_open_startd(&doctor->condor, &doctor->sampler))
        names = STARTD_STATUS(&doctor->condor, "-af", "Name");
    doctor->startd_answers = names && names[0];
    if (!doctor->startd_answers)
        doctor_say(doctor, GRADE_FAULT,
                   doctor->sampler.startd.pid
                       ? "Read its StartLog, and check that ALLOW_READ lets this node in."
                       : "Start HTCondor, with `use ROLE : Execute` in its config.",
                   "%s: %s", doctor->sampler.startd.pid ? "It does not answer" : "None runs",
                   doctor->condor.problem);
    else if (!doctor->sampler.startd.pid && doctor->sampler.host.can_inspect)
        doctor_say(doctor, GRADE_FAULT, "Start HTCondor as root, in collectd's PID namespace.",
                   "A startd answers, but none runs here as root, so no job is measured.");
    else
        doctor_say(doctor, GRADE_OK, "", "The startd answers.");
}

/* Returns false, after saying so, if the startd does not answer. */
static bool read_setting(struct doctor *doctor, const char *name, struct setting *out) {
    bool answered = startd_read_setting(&doctor->condor, name, out);
    if (!answered)
        doctor_say(doctor, GRADE_UNKNOWN, "Try again.", "%s", doctor->condor.problem);
    return answered;
}

void doctor_cgroups(struct doctor *doctor) {
    static const char *const LOSS = "HTCondor sets no limit, and cache and stalls are unknown";
    const struct cgroup_tree *tree = &doctor->sampler.host.cgroups;
    struct setting base;
    struct setting policy;
    if (!tree->found) {
        doctor_say(doctor, GRADE_WARNING, "Mount cgroup v2, with the memory controller.",
                   "No memory cgroup is mounted: %s.", LOSS);
        return;
    }
    if (!doctor_needs_startd(doctor))
        return;
    unsigned outside = 0;
    VEC_EACH (job, &doctor->sampler.ledger.jobs)
        outside += job->state == JOB_RUNNING && job->totals.holds.live && !job->cgroup.path[0];
    if (!read_setting(doctor, "BASE_CGROUP", &base) ||
        !read_setting(doctor, "CGROUP_MEMORY_LIMIT_POLICY", &policy))
        return;
    if (!base.defined)
        doctor_say(doctor, GRADE_WARNING, "Set BASE_CGROUP = htcondor.",
                   "BASE_CGROUP is empty: %s.", LOSS);
    else if (outside && doctor->sampler.host.can_inspect)
        doctor_say(doctor, GRADE_WARNING, "Look for cgroup errors in their StarterLogs.",
                   "%u running jobs have no cgroup: %s.", outside, LOSS);
    else
        doctor_say(doctor, GRADE_OK, "", "cgroup %s, with CGROUP_MEMORY_LIMIT_POLICY = %s.",
                   tree->v1 ? "v1" : "v2", policy.defined ? policy.value : "none");
}

static bool heeds_slotmem(const char *value) {
    return strcasestr(value, "slotmem");
}

/* HTCondor's own settings that 50-slotmem.conf extends. It extends those for the vanilla universe
 * only where the site has set them. */
static const char *const EXTENDED[] = {"STARTD_ATTRS",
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
                                       "KILL_VANILLA"};

/* SLOT_TYPE_2_START replaces START in the slots of type 2. */
static void check_slot_types(struct doctor *doctor) {
    AUTO_FREE char *text =
        CONDOR_RUN(&doctor->condor, "condor_config_val", "-address", doctor->condor.address,
                   "-startd", "-dump", "-expand", "SLOT_TYPE_");
    for (char *rest = text, *line; text && (line = text_split(&rest, '\n'));) {
        const char *name = text_split(&line, ' ');
        for (size_t i = 0; name && !heeds_slotmem(line) && i < COUNT_OF(EXTENDED); i++)
            if (!fnmatch(FORMAT("SLOT_TYPE_+([0-9])_%s", EXTENDED[i]), name,
                         FNM_EXTMATCH | FNM_CASEFOLD))
                doctor_say(doctor, GRADE_FAULT, FORMAT("Build it on $(%s).", EXTENDED[i]),
                           "%s replaces slotmem's %s in those slots.", name, EXTENDED[i]);
    }
}

/* Each setting that the drop-in extends must still mention slotmem in the startd. */
void doctor_policy(struct doctor *doctor) {
    struct setting setting;
    if (!doctor_needs_startd(doctor) || !read_setting(doctor, "SlotmemDraining", &setting))
        return;
    if (!setting.defined) {
        doctor_say(doctor, GRADE_WARNING,
                   FORMAT("Copy %s/share/slotmem/condor/50-slotmem.conf to /etc/condor/config.d/, "
                          "and run condor_reconfig.",
                          doctor->prefix),
                   "50-slotmem.conf is not in force. Measuring and vacate work without it; the "
                   "machine ad and the other actions that steer HTCondor do not.");
        return;
    }
    unsigned before = doctor->faults;
    for (size_t i = 0; i < COUNT_OF(EXTENDED); i++) {
        if (!read_setting(doctor, EXTENDED[i], &setting))
            return;
        if (!heeds_slotmem(setting.value) && (setting.defined || !strstr(EXTENDED[i], "_VANILLA")))
            doctor_say(doctor, GRADE_FAULT,
                       "Make a current copy of 50-slotmem.conf sort after that file, and run "
                       "condor_reconfig.",
                       "%s has lost slotmem's part. It was last set in %s.", EXTENDED[i],
                       setting.source[0] ? setting.source : "a file that empties it");
    }
    check_slot_types(doctor);
    if (doctor->faults == before)
        doctor_say(doctor, GRADE_OK, "", "The startd heeds 50-slotmem.conf.");
}

void doctor_rights(struct doctor *doctor) {
    if (!doctor_needs_startd(doctor))
        return;
    if (geteuid()) {
        doctor_say(doctor, GRADE_UNKNOWN, "Run it as root.", "The scripts run with root's rights.");
        return;
    }
    AUTO_FREE char *table = CONDOR_RUN(&doctor->condor, "condor_ping", "-address",
                                       doctor->condor.address, "-table", "ADMINISTRATOR");
    if (table && strstr(table, " ALLOW "))
        doctor_say(doctor, GRADE_OK, "", "The startd lets root drain it.");
    else
        doctor_say(doctor, GRADE_FAULT,
                   "Add this node's condor user to ALLOW_ADMINISTRATOR, and take it out of "
                   "DENY_ADMINISTRATOR. `condor_ping -verbose ADMINISTRATOR` gives its name.",
                   "The startd refuses root the ADMINISTRATOR right, so drain and undrain fail.");
}
