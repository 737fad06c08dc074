/* A site's own rules against jobs that pass their request know nothing of loans. */
#include "schedd/settings.h"
#include "setup/checks.h"

static bool acts_on_use(const char *rule) {
    return strcasestr(rule, "MemoryUsage") || strcasestr(rule, "ResidentSetSize");
}

void doctor_loans(void) {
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
