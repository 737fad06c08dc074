#include "store/this_node.h"

#include "store/heartbeat.h"
#include "store/paths.h"
#include "store/snapshot.h"
#include "store/state.h"
#include "store/tags.h"

struct sampler *this_node_sampler(void) {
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
    state_restore(&sampler, &(struct alert_rules){0}, paths_run_dir(), false);
    return &sampler;
}

bool this_node_startd(struct condor *condor, const struct sampler *sampler) {
    pid_t pid = sampler->startd.pid;
    AUTO_CLOSE int startd =
        pid ? proc_hold(sampler->host.proc, pid, sampler->startd.start_ticks) : -1;
    *condor = condor_find_tools("", startd);
    condor->timeout_seconds = 15;
    return startd_locate(condor);
}

json_t *this_node_collectd_snapshot(const struct sampler *sampler) {
    json_auto_t *snapshot =
        document_load_for_boot(paths_run_dir(), SNAPSHOT_FILE, sampler->host.boot_id, false);
    return heartbeat_freshness(snapshot) == SAMPLE_STALLED ? NULL : json_incref(snapshot);
}

json_t *this_node_snapshot(struct sampler *sampler) {
    json_t *snapshot = sampler->host.can_inspect ? NULL : this_node_collectd_snapshot(sampler);
    if (snapshot)
        return snapshot;
    sampler_run_to_rest(sampler);
    tags_mark_opportunistic((struct tags){paths_run_dir(), sampler->host.boot_id},
                            &sampler->ledger);
    struct builder out = snapshot_begin(sampler, sampler->host.can_inspect);
    return builder_end(&out);
}
