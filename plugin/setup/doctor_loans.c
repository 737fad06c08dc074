/* What the node can lend, and the site's own rules that would stop a borrower. */
#include "account/view.h"
#include "schedd/settings.h"
#include "setup/checks.h"

static bool acts_on_use(const char *rule) {
    return strcasestr(rule, "MemoryUsage") || strcasestr(rule, "ResidentSetSize");
}

static void check_lending(void) {
    const char *lending = get_text(doctor.snapshot, "lending");
    char line[160];
    text_line(line, sizeof line, lending);
    if (text_after(lending, LENDING_UNALLOCATED) || strstr(lending, "cannot be written"))
        doctor_warning("Idle memory is lent on cgroup v2, with the capabilities and the HTCondor "
                       "settings that `slotmem setup` installs.",
                       "The node lends %s.", line);
    else if (lending[0] && !strstr(lending, "Lend is off"))
        doctor_ok("The node lends %s.", line);
}

/* A site's own rules against jobs that pass their request know nothing of loans. */
void doctor_loans(void) {
    check_lending();
    struct condor condor = {.as_caller = true};
    AUTO_FREE char *config = CONDOR_RUN(&condor, "condor_config_val", "-dump", "-expand",
                                        "SYSTEM_PERIODIC_", "WANT_HOLD", DAEMON_NAME);
    bool releases = config && strstr(config, "\n" DAEMON_NAME " = ");
    bool heeds = config && strcasestr(config, "Slotmem");
    for (char *rest = config, *rule; heeds && (rule = text_split(&rest, '\n'));) {
        const char *name = text_split(&rule, ' ');
        if (!name || !rule || !acts_on_use(rule) || strcasestr(name, "_REASON") ||
            strcasestr(name, "_SUBCODE"))
            continue;
        if (strcasestr(name, "SYSTEM_PERIODIC_REMOVE"))
            doctor_warning(
                "Move that term to SYSTEM_PERIODIC_HOLD, or do not use the elastic policy.",
                "%s would remove a job that borrows memory.", name);
        else if (strcasestr(name, "HOLD") && releases)
            doctor_ok("%s may hold a job that borrows memory. It is then resized and released.",
                      name);
        else if (strcasestr(name, "HOLD"))
            doctor_warning(
                "Put this release's 50-slotmem-schedd.conf in force on each access point, "
                "which resizes and releases such a job.",
                "%s may hold a job that borrows memory.", name);
    }
}
