#include "setup/doctor.h"

#include "action/mode.h"
#include "setup/checks.h"
#include "setup/record.h"

static const struct {
    const char *name;
    void (*run)(void);
    bool on_any_machine; /* The others are for an execute node. */
} CHECKS[] = {
    {"privileges", doctor_privileges, false}, {"startd", doctor_startd, false},
    {"cgroups", doctor_cgroups, false},       {"plugins", doctor_plugins, false},
    {"policy", doctor_policy, false},         {"scripts", doctor_scripts, false},
    {"rights", doctor_rights, false},         {"storage", doctor_storage, false},
    {"loans", doctor_loans, false},           {"setup", doctor_setup, true},
    {"schedd", doctor_schedd, true},          {"overcommit", doctor_overcommit, true},
    {"selinux", doctor_selinux, true},
};

/* A machine that has neither daemon in its config is taken to be meant as an execute node. */
static void find_roles(void) {
    struct condor files = condor_find_tools("", -1);
    struct setting daemons = {0};
    condor_read_setting(&files, "master", "DAEMON_LIST", &daemons);
    doctor.submits = condor_lists_daemon(&daemons, "SCHEDD");
    doctor.executes =
        !doctor.submits || doctor.sampler->startd.pid || condor_lists_daemon(&daemons, "STARTD");
}

unsigned doctor_run(struct builder *out) {
    struct sampler *sampler = this_node_sampler();
    /* The checks report these two themselves, so the sampler need not log them. */
    sampler->said_unprivileged = sampler->startd.said_silent = true;
    sampler_run_to_rest(sampler);
    json_auto_t *snapshot = this_node_collectd_snapshot(sampler);
    json_auto_t *saved = actions_mode(paths_run_dir(), sampler->host.boot_id) == ACTIONS_UNKNOWN
                             ? NULL
                             : actions_saved(paths_run_dir(), sampler->host.boot_id);
    doctor.sampler = sampler;
    doctor.snapshot = snapshot;
    doctor.actions = json_object_get(saved, "actions");
    doctor.out = out;
    record_load(&doctor.setup, "");
    find_roles();

    put_list(out, "findings");
    for (size_t i = 0; i < COUNT_OF(CHECKS); i++) {
        doctor.check = CHECKS[i].name;
        if (doctor.executes || CHECKS[i].on_any_machine)
            CHECKS[i].run();
    }
    put_number(out, "faults", doctor.faults);
    return doctor.faults;
}
