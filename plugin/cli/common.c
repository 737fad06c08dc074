/* What several commands read: the journals, the pause, and whether this is an access point. */
#include "action/pause.h"
#include "cli/schedd.h"

bool cli_read_journal(const char *dir, const char *name, journal_visitor *visit, void *context) {
    int damaged = journal_read(dir, name, visit, context);
    if (damaged > 0)
        log_line(LOG_WARNING, "passed over %d damaged lines of the journal", damaged);
    if (damaged < 0)
        log_line(LOG_ERR, "cannot read %s/%s: %s", dir, name, file_problem(damaged));
    return damaged >= 0;
}

void cli_put_pause(struct builder *out) {
    double until = pause_end(paths_run_dir(), paths_state_dir());
    put_flag(out, "paused", until > clock_wall());
    put_number(out, "paused_until", get_flag(out->object, "paused") ? ceil(until) : NAN);
}

bool schedd_is_default(void) {
    /* Whoever names a state directory wants the journal in it. */
    if (!text_equal(paths_state_dir(), STATE_DIR))
        return false;
    struct condor condor = condor_as_caller();
    char daemons[1024];
    condor_file_setting(&condor, "DAEMON_LIST", daemons, sizeof daemons);
    return strcasestr(daemons, "SCHEDD") && (geteuid() || !strcasestr(daemons, "STARTD"));
}
