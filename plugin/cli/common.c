/* What the commands read: the journals and the pause. */
#include "action/pause.h"
#include "cli/cli.h"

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
