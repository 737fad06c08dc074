/* The checks that `slotmem doctor` makes on HTCondor. */
#include "setup/checks.h"
#include "setup/terms.h"

enum { CRON_SECONDS = 15 };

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
    if (this_node_startd(&condor, doctor.sampler))
        names = STARTD_STATUS(&condor, "-af", "Name");
    startd_answers = names && names[0];
    doctor.startd = startd_answers ? &condor : NULL;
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

/* Only the peaks in jobs' ads depend on the CHIRP settings. */
void doctor_lost_term(void *unused, const char *setting, const char *source) {
    (void)unused;
    bool ours = strstr(source, "slotmem");
    doctor_say(text_after(setting, "CHIRP_") ? GRADE_WARNING : GRADE_FAULT,
               doctor.setup.before
                   ? "Run `slotmem setup`, and condor_reconfig."
                   : "Run `slotmem setup --policy NAME`, which puts slotmem's terms after "
                     "those of every other file.",
               "%s has lost slotmem's part. It was last set in %s%s.", setting,
               source[0] ? source : "a file that empties it", ours ? ", which is out of date" : "");
}

/* The startd's cron job carries the gate and each stop. After a reconfig it takes a moment. */
static void check_machine_ad(void) {
    double deadline = clock_uptime() + CRON_SECONDS;
    while (doctor.snapshot) {
        AUTO_FREE char *fresh = STARTD_STATUS(
            &condor, "-af", "SlotmemState =?= \"measuring\" && time() - SlotmemUpdated < 900");
        if (fresh && strstr(fresh, "true"))
            return;
        if (clock_uptime() > deadline) {
            doctor_fault("Run condor_reconfig, and look for SLOTMEM in the StartLog. The user "
                         "condor must be able to run `slotmem classad`, and to read /run/slotmem.",
                         "The machine ad gets no figures, so the startd hears of no closed gate "
                         "and no job to stop.");
            return;
        }
        clock_pause(1);
    }
}

/* Each setting that the drop-in extends must still mention slotmem in the startd. */
void doctor_policy(void) {
    struct setting setting;
    if (!can_ask_startd() || !read_setting("SlotmemDraining", &setting))
        return;
    bool needed = choice_has_node_policy(&doctor.setup.choice) || doctor_is_live(ELASTIC) ||
                  doctor_is_live(SELF_HEALING) || get_flag(doctor.snapshot, "refuses_jobs");
    if (!setting.defined) {
        struct setting dirs = {0};
        if (doctor.setup.before && read_setting("LOCAL_CONFIG_DIR", &dirs))
            doctor_fault("Run `slotmem setup`, and condor_reconfig.",
                         "The startd has not read slotmem's terms. Its LOCAL_CONFIG_DIR was last "
                         "set in %s.",
                         dirs.source);
        else
            doctor_say(needed ? GRADE_FAULT : GRADE_WARNING, "Run `slotmem setup --policy NAME`.",
                       "50-slotmem.conf is not in force. Measuring and vacate work without it; the "
                       "machine ad and the other actions that steer HTCondor do not.");
        return;
    }
    unsigned before = doctor.faults;
    if (!terms_lost_in_startd(&condor, doctor_lost_term, NULL)) {
        doctor_unknown("Try again.", "%s", condor.problem);
        return;
    }
    if (needed && doctor.faults == before)
        check_machine_ad();
    if (doctor.faults == before)
        doctor_ok("The startd heeds 50-slotmem.conf.%s",
                  get_flag(doctor.snapshot, "refuses_jobs")
                      ? " RefuseJobs is live: unless paused, the node turns down jobs that it has "
                        "no room for, and all while collectd hangs."
                      : "");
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
