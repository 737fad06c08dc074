#include "cli/cli.h"
#include "store/state.h"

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

bool cli_open_sampler(struct sampler *sampler) {
    struct sampler_options options = SAMPLER_DEFAULTS;
    options.patient = true;
    int error = sampler_open(sampler, &options);
    if (error)
        log_line(LOG_ERR, "cannot open /proc: %s", strerror(-error));
    else
        state_restore(sampler, &(struct alert_rules){0}, cli_run_dir(), false);
    return !error;
}

bool cli_open_startd(struct condor *condor, const struct sampler *sampler) {
    pid_t pid = sampler->startd.pid;
    AUTO_CLOSE int startd =
        pid ? proc_hold(sampler->host.proc, pid, sampler->startd.start_ticks) : -1;
    *condor = (struct condor){condor_find_tools("", startd), .timeout_seconds = 15};
    return startd_locate(condor);
}

int cli_print_json(json_t *document) {
    int error =
        json_dumpf(document, stdout, JSON_INDENT(cli_json_lines ? 0 : 2) | JSON_REAL_PRECISION(13));
    json_decref(document);
    return error || putchar('\n') < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

struct shown cli_mib(double bytes) {
    struct shown out = {"?"};
    if (!isnan(bytes))
        TEXT_FORMAT(out.text, "%.0f", bytes / MIB);
    return out;
}

struct shown cli_text(const json_t *object, const char *key) {
    struct shown out = {"?"};
    if (get_text(object, key)[0])
        GET_LABEL(out.text, object, key);
    return out;
}
