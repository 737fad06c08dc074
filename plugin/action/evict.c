#include "action/evict.h"

#include "linux/proc.h"

static const double KILL_SECONDS = 15;

/* False while /proc cannot be read. */
static bool ends_within(int proc, const struct identity *who, double seconds) {
    for (double deadline = clock_uptime() + seconds;; clock_pause(0.05)) {
        struct proc_stat stat;
        int error = proc_read_stat_of(proc, who->starter, &stat);
        if (error ? error == -ESRCH : stat.zombie || stat.start_ticks != who->starter_ticks)
            return true;
        if (clock_uptime() >= deadline)
            return false;
    }
}

/* condor_vacate cannot do this safely. By address it vacates every slot; by name it fails in many
 * versions, may hit the slot's next job, and waits out the retirement time. A starter serves one
 * run of one job, and evicts that gracefully on SIGTERM, and at once on SIGQUIT. */
static int tell_starter(const struct host *host, struct tags tags, const struct identity *who,
                        int signal_number) {
    AUTO_CLOSE int starter = proc_hold(host->proc, who->starter, who->starter_ticks);
    if (starter < 0)
        return starter;
    /* The tag is only for counting, so the job is vacated even if it cannot be written. */
    struct builder tag = builder_begin_for_boot(host->boot_id);
    tag_set(tags, TAG_VACATE, who, &tag);
    int error = proc_signal(starter, signal_number);
    if (error)
        tag_remove(tags, TAG_VACATE, who);
    return error;
}

int evict_at_once(const struct host *host, struct tags tags, const struct identity *who) {
    return tell_starter(host, tags, who, SIGQUIT);
}

struct result evict_vacate(const struct host *host, struct tags tags, const struct identity *who,
                           double grace_seconds) {
    struct formatted job = identity_describe(who);
    AUTO_CLOSE int run_dir = file_own_dir(tags.run_dir); /* collectd may never have made it. */
    tags_sweep(tags, host->proc);
    int error = tell_starter(host, tags, who, SIGTERM);
    if (error == -ESRCH)
        return result_of(RESULT_REFUSED, "%s has ended", job.text);
    if (error)
        return result_of(RESULT_FAILED, "cannot signal starter %d: %s", who->starter,
                         strerror(-error));
    if (ends_within(host->proc, who, grace_seconds))
        return result_of(RESULT_DONE, "vacated %s", job.text);
    bool ended =
        evict_at_once(host, tags, who) == -ESRCH || ends_within(host->proc, who, KILL_SECONDS);
    return result_of(ended ? RESULT_DONE : RESULT_FAILED, "%s did not leave within %g s, and %s",
                     job.text, grace_seconds,
                     ended ? "was killed" : "has outlived its kill so far");
}

/* If a later file has replaced any of these settings, the job would be evicted and not resized. */
static struct result check_startd_would_hold(struct condor *startd) {
    enum { SETTINGS = 6 };
    if (!startd_locate(startd))
        return result_of_silent_startd(startd->problem);
    AUTO_FREE char *policy = condor_run(
        startd,
        CONDOR_WORDS("condor_config_val", "-address", startd->address, "PREEMPT", "WANT_SUSPEND",
                     "MAXJOBRETIREMENTTIME", "WANT_HOLD", "WANT_HOLD_SUBCODE", "WANT_HOLD_REASON"),
        &(bool){0});
    if (!policy || !(strstr(policy, "SlotmemStop") || strstr(policy, "Not defined")))
        return result_of_silent_startd(startd->problem);
    int heeding = 0;
    for (char *rest = policy, *line; (line = text_split(&rest, '\n'));)
        heeding += strstr(line, "SlotmemStop") != NULL;
    if (heeding != SETTINGS)
        return result_of(RESULT_REFUSED, "the startd would not hold the job: put 50-slotmem.conf "
                                         "in force, after your own policy");
    return GO_ON;
}

/* An execute node has no rights at the schedd, but its startd can hold a job that it runs. This
 * leaves a tag in the run directory, `slotmem classad` turns that into an attribute of the slot,
 * and 50-slotmem.conf has the startd act on the attribute. */
struct result evict_requeue(const struct host *host, struct tags tags, struct condor *startd,
                            const struct identity *who, const char *reason, double wait_seconds) {
    struct result result = check_startd_would_hold(startd);
    if (result.kind)
        return result;
    struct formatted job = identity_describe(who);
    tags_sweep(tags, host->proc);
    int error = tag_stop(tags, host->proc, who, reason, wait_seconds);
    if (error == -ESRCH)
        return result_of(RESULT_REFUSED, "%s has ended", job.text);
    if (error)
        return result_of(RESULT_FAILED, "cannot ask the startd to hold %s", job.text);
    if (!ends_within(host->proc, who, wait_seconds)) {
        tag_remove(tags, TAG_STOP, who);
        return result_of(RESULT_FAILED, "%s is still there after %g s: see the startd's log",
                         job.text, wait_seconds);
    }
    return GO_ON;
}
