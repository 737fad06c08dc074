#include "setup/systemd.h"

#include "setup/program.h"

#define UNIT_DIR "/etc/systemd/system/collectd.service.d"
#define BOUND "CapabilityBoundingSet="

bool systemd_runs(const struct plan *plan) {
    return !plan->root[0] && access("/run/systemd/system", F_OK) == 0;
}

/* A drop-in of that name which the admin has put there stays, and serves. */
static void plan_drop_in(struct plan *plan, const char *name) {
    struct formatted path = text_formatted(UNIT_DIR "/%s", name);
    AUTO_FREE char *text = plan_read_shipped(plan, FORMAT("systemd/%s", name));
    const char *section = text ? strstr(text, "\n[") : NULL;
    if (section && (!plan_exists(plan, path.text) || plan_is_ours(plan, path.text)))
        plan_want(plan, path.text, FORMAT(SETUP_HEADER "%s", section));
}

static bool lacks_capability(struct plan *plan, const char *bound) {
    AUTO_FREE char *shipped = plan_read_shipped(plan, "systemd/slotmem.conf");
    for (char *rest = shipped, *line; shipped && (line = text_split(&rest, '\n'));) {
        if (!text_after(line, BOUND))
            continue;
        for (char *names = line + strlen(BOUND), *name; (name = strsep(&names, " "));)
            if (!strcasestr(bound, name))
                return true;
    }
    return false;
}

/* The capabilities add to a unit that has a bound, and would take the others from one without. */
void systemd_plan(struct plan *plan) {
    plan_drop_in(plan, "slotmem-memory.conf");
    AUTO_FREE char *bound =
        systemd_runs(plan)
            ? program_output(plan, CONDOR_WORDS("systemctl", "show",
                                                "--property=CapabilityBoundingSet", "collectd"))
            : NULL;
    if (plan_is_ours(plan, UNIT_DIR "/slotmem.conf") ||
        (bound && text_after(bound, BOUND) && lacks_capability(plan, bound)))
        plan_drop_in(plan, "slotmem.conf");
}

bool systemd_restart_collectd(struct plan *plan) {
    return PROGRAM_RUN(plan, "systemctl", "daemon-reload") &&
           PROGRAM_RUN(plan, "systemctl",
                       choice_has_node_policy(&plan->choice) ? "restart" : "try-restart",
                       "collectd");
}
