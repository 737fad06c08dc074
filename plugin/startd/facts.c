#include "startd/classad.h"
#include "store/heartbeat.h"
#include "store/paths.h"
#include "store/snapshot.h"

/* A restart of collectd must not let jobs through a closed gate. */
static const double RESTART_SECONDS = 5;

/* This runs every second, so a snapshot that has not changed is not parsed again. */
static bool load_snapshot(struct ad_facts *facts) {
    struct stat file = {0};
    const struct stat *known = &facts->snapshot_file;
    if (stat(FORMAT("%s/" SNAPSHOT_FILE, paths_run_dir()), &file) == 0 && facts->snapshot &&
        file.st_ino == known->st_ino && file.st_mtim.tv_sec == known->st_mtim.tv_sec &&
        file.st_mtim.tv_nsec == known->st_mtim.tv_nsec)
        return false;
    json_decref(facts->snapshot);
    facts->snapshot =
        document_load_for_boot(paths_run_dir(), SNAPSHOT_FILE, node_boot_id("").text, false);
    facts->snapshot_file = file;
    facts->collectd_gone = false;
    return true;
}

bool classad_learn(struct ad_facts *facts, double now) {
    bool loaded = load_snapshot(facts), was_current = facts->current;
    facts->collectd_gone |= !heartbeat_collectd_lives(facts->snapshot);
    struct sample_timing timing = heartbeat_timing(facts->snapshot);
    facts->monitor = advert_monitor(!facts->collectd_gone, now - timing.began_at, timing.interval,
                                    facts->stall_limit);
    if (facts->monitor != MONITOR_STOPPED)
        facts->lived_at = now;
    bool collectd_seen = facts->lived_at > 0 && now - facts->lived_at < RESTART_SECONDS;
    facts->gate = collectd_seen ? gate_read(paths_run_dir()) : (struct gate){0};
    bool stalled = facts->monitor == MONITOR_STALLED && facts->stall_closes;
    if (stalled && !facts->gate.holders)
        TEXT_COPY(facts->gate.reason, "collectd is stalled, and the node may be thrashing");
    facts->healthy = !facts->gate.holders && !stalled;
    /* Slow samples close the gate too, but loans and requeues need their figures in the ad. */
    if (facts->monitor == MONITOR_STALLED && sampling_is_slow(&timing) &&
        sample_freshness(&timing, now) == SAMPLE_FRESH)
        facts->monitor = MONITOR_MEASURING;
    facts->current = facts->monitor == MONITOR_MEASURING ? facts->snapshot : NULL;
    return loaded || was_current != (facts->current != NULL);
}
