/* What the commands read: slotmem's files, the node and the startd. */
#include "action/pause.h"
#include "cli/cli.h"
#include "store/heartbeat.h"
#include "store/snapshot.h"
#include "store/state.h"

#include <libgen.h>

static const char *dir_from(const char *variable, const char *usual) {
    const char *dir = getenv(variable);
    return dir && dir[0] ? dir : usual;
}

const char *cli_run_dir(void) {
    return dir_from("SLOTMEM_RUN_DIR", RUN_DIR);
}

const char *cli_state_dir(void) {
    return dir_from("SLOTMEM_STATE_DIR", STATE_DIR);
}

const char *cli_prefix(void) {
    static char program[DIR_SIZE];
    memset(program, 0, sizeof program);
    bool found = readlink("/proc/self/exe", program, sizeof program - 1) > 0;
    const char *prefix = found ? dirname(dirname(program)) : "/usr";
    return text_equal(prefix, "/") ? "" : prefix;
}

struct sampler *cli_sampler(void) {
    static struct sampler sampler;
    if (sampler.host.root)
        sampler_close(&sampler);
    struct sampler_options options = SAMPLER_DEFAULTS;
    options.patient = true;
    int error = sampler_open(&sampler, &options);
    if (error) {
        log_line(LOG_ERR, "cannot open /proc: %s", strerror(-error));
        exit(EXIT_FAILURE);
    }
    state_restore(&sampler, &(struct alert_rules){0}, cli_run_dir(), false);
    return &sampler;
}

bool cli_open_startd(struct condor *condor, const struct sampler *sampler) {
    pid_t pid = sampler->startd.pid;
    AUTO_CLOSE int startd =
        pid ? proc_hold(sampler->host.proc, pid, sampler->startd.start_ticks) : -1;
    *condor = condor_find_tools("", startd);
    condor->timeout_seconds = 15;
    return startd_locate(condor);
}

struct condor cli_pool(void) {
    return (struct condor){.as_caller = true, .timeout_seconds = 3600};
}

json_t *cli_collectd_snapshot(const struct sampler *sampler) {
    json_auto_t *snapshot =
        document_load_for_boot(cli_run_dir(), SNAPSHOT_FILE, sampler->host.boot_id, false);
    return heartbeat_freshness(snapshot) == SAMPLE_STALLED ? NULL : json_incref(snapshot);
}

json_t *cli_snapshot(struct sampler *sampler) {
    json_t *snapshot = sampler->host.can_inspect ? NULL : cli_collectd_snapshot(sampler);
    if (snapshot)
        return snapshot;
    sampler_run_to_rest(sampler);
    struct builder out = snapshot_begin(sampler, sampler->host.can_inspect);
    return builder_end(&out);
}

bool cli_read_journal(const char *dir, const char *name, journal_visitor *visit, void *context) {
    int damaged = journal_read(dir, name, visit, context);
    if (damaged > 0)
        log_line(LOG_WARNING, "passed over %d damaged lines of the journal", damaged);
    if (damaged < 0)
        log_line(LOG_ERR, "cannot read %s/%s: %s", dir, name, file_problem(damaged));
    return damaged >= 0;
}

void cli_put_pause(struct builder *out) {
    double until = pause_end(cli_run_dir(), cli_state_dir());
    put_flag(out, "paused", until > clock_wall());
    put_number(out, "paused_until", get_flag(out->object, "paused") ? ceil(until) : NAN);
}
