#include "setup/terms.h"

#include "base/system.h"

#include <fnmatch.h>

/* HTCondor's own settings that 50-slotmem.conf extends. It extends those for the vanilla universe
 * only where the site has set them. */
static const char *const OF_STARTD[] = {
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
    "CHIRP_DELAYED_UPDATE_PREFIX",
    "CHIRP_DELAYED_UPDATE_MAX_ATTRS",
    "PREEMPT_VANILLA",
    "WANT_SUSPEND_VANILLA",
    "KILL_VANILLA",
    NULL,
};

/* Each term names slotmem, but for the one that only adds to a number. */
static bool has_term(const char *name, const char *value) {
    return strcasestr(value, strstr(name, "_MAX_ATTRS") ? ") + " : "slotmem");
}

static bool visit_lost(struct condor *condor, const char *daemon, const char *const *names,
                       lost_term_visitor *visit, void *context) {
    for (struct setting setting; *names; names++) {
        if (!condor_read_setting(condor, daemon, *names, &setting))
            return false;
        if (!has_term(*names, setting.value) && (setting.defined || !strstr(*names, "_VANILLA")))
            visit(context, *names, setting.source);
    }
    return true;
}

/* SLOT_TYPE_2_START replaces START in the slots of type 2, but their STARTD_ATTRS only add. */
static bool replaces_a_term(const char *name) {
    for (const char *const *term = OF_STARTD; *term; term++)
        if (!text_after(*term, "STARTD_") &&
            !fnmatch(FORMAT("?(STARTD.)SLOT_TYPE_+([0-9])_%s", *term), name,
                     FNM_EXTMATCH | FNM_CASEFOLD))
            return true;
    return false;
}

bool terms_lost_in_startd(struct condor *condor, lost_term_visitor *visit, void *context) {
    AUTO_FREE char *text = condor_config_val(condor, "startd", NULL, "-dump", "SLOT_TYPE_");
    for (char *rest = text, *line; text && (line = text_split(&rest, '\n'));) {
        const char *name = text_split(&line, ' ');
        if (name && replaces_a_term(name) && strlen(line) > strlen("= ") &&
            !visit_lost(condor, "startd", CONDOR_WORDS(name), visit, context))
            return false;
    }
    return text && visit_lost(condor, "startd", OF_STARTD, visit, context);
}

bool terms_lost_in_master(struct condor *condor, lost_term_visitor *visit, void *context) {
    return visit_lost(condor, "master", CONDOR_WORDS("DAEMON_LIST"), visit, context);
}
