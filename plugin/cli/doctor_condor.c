/* The checks on HTCondor. */
#include "cli/doctor.h"
#include "condor/knobs.h"

enum { DROP_IN_LIMIT = 1 << 16 };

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
    if (!startd_read_setting(&doctor->condor, "BASE_CGROUP", &base) ||
        !startd_read_setting(&doctor->condor, "CGROUP_MEMORY_LIMIT_POLICY", &policy))
        doctor_say(doctor, GRADE_UNKNOWN, "Try again.", "%s", doctor->condor.problem);
    else if (!base.defined)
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

static void check_slot_types(struct doctor *doctor, const struct knobs *knobs) {
    AUTO_FREE char *text =
        CONDOR_RUN(&doctor->condor, "condor_config_val", "-address", doctor->condor.address,
                   "-startd", "-dump", "-expand", "SLOT_TYPE_");
    char *rest = text;
    for (char *line; text && (line = text_split(&rest, '\n'));) {
        const char *name = text_split(&line, ' ');
        const struct knob *knob = name ? knobs_find_for_slot_type(knobs, name) : NULL;
        if (!knob || heeds_slotmem(line))
            continue;
        char remedy[200];
        TEXT_FORMAT(remedy, "Build it on $(%s).", knob->name);
        doctor_say(doctor, GRADE_FAULT, remedy, "%s replaces slotmem's %s in those slots.", name,
                   knob->name);
    }
}

/* Each setting that the installed drop-in extends must still mention slotmem in the startd. */
void doctor_policy(struct doctor *doctor) {
    if (!doctor_needs_startd(doctor))
        return;
    char path[PATH_MAX];
    char remedy[PATH_MAX];
    AUTO_FREE char *text = NULL;
    struct setting setting;
    TEXT_FORMAT(path, "%s/share/slotmem/condor/50-slotmem.conf", doctor->prefix);
    TEXT_FORMAT(remedy, "Copy %s to /etc/condor/config.d/, and run condor_reconfig.", path);
    ssize_t length = file_load(AT_FDCWD, path, DROP_IN_LIMIT, &text);
    if (length < 0 || !startd_read_setting(&doctor->condor, "SlotmemDraining", &setting)) {
        doctor_say(doctor, GRADE_UNKNOWN, "Run the installed command, or try again.", "%s: %s",
                   path, length < 0 ? strerror((int)-length) : doctor->condor.problem);
        return;
    }
    if (!setting.defined) {
        doctor_say(doctor, GRADE_WARNING, remedy,
                   "50-slotmem.conf is not in force. Measuring and vacate work without it; the "
                   "machine ad and the other actions that steer HTCondor do not.");
        return;
    }
    struct knobs knobs;
    knobs_parse_drop_in(text, &knobs);
    unsigned before = doctor->faults;
    for (const struct knob *knob = knobs.at; knob < knobs.at + knobs.count; knob++) {
        if (!startd_read_setting(&doctor->condor, knob->name, &setting)) {
            doctor_say(doctor, GRADE_UNKNOWN, "Try again.", "%s", doctor->condor.problem);
            return;
        }
        if (!heeds_slotmem(setting.value) && (setting.defined || !knob->conditional))
            doctor_say(doctor, GRADE_FAULT,
                       "Make a current copy of 50-slotmem.conf sort after that file, and run "
                       "condor_reconfig.",
                       "%s has lost slotmem's part. It was last set in %s.", knob->name,
                       setting.source[0] ? setting.source : "a file that empties it");
    }
    check_slot_types(doctor, &knobs);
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
