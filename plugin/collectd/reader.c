/* The read plugin, slotmem.so: measures, raises alerts, and changes nothing on the node. */
#include "collectd/reader.h"

#include "account/view.h"
#include "collectd/writers.h"
#include "loan/table.h"
#include "sample/events.h"
#include "sample/meminfo_poll.h"
#include "store/journal.h"
#include "store/snapshot.h"
#include "store/starters.h"
#include "store/state.h"
#include "store/tags.h"

#include <malloc.h>
#include <poll.h>
#include <pthread.h>
#include <semaphore.h>
#include <sys/eventfd.h>

const char PLUGIN_NAME[] = "slotmem";

/* Peaks and timers can move in every sample. A crash loses this much of them at most, which grows
 * with the state so that writing it does not take a growing share of the time. */
static const double STATE_SECONDS = 10, STATE_SECONDS_PER_JOB = 0.25;
static const double QUIET_SAMPLES = 12; /* The state is rewritten in case it was lost. */
static const double SNAPSHOT_SECONDS = 0.9, WRITERS_SECONDS = 0.1;

static struct reader_config config;

/* One thread takes the samples and the events, and alone uses what follows. On collectd's read
 * threads, each would keep a sample's worth of freed memory. */
enum { REQUEST_SAMPLE = 1, REQUEST_STOP };
static struct {
    pthread_t thread;
    int requests;
    sem_t sampled;
} worker;

static struct sampler sampler;
static struct events events;
static struct meminfo_poll meminfo_poll;
static bool started, slow;
static struct sample_timing timing;
static struct actions_report actions = {.mode = "none"};

static struct {
    bool enabled, state_failing, snapshot_failing, journal_failing;
    double state_at, snapshot_at;
    uint64_t own_ticks;
    copied_starters starters;
} stored;

static pthread_mutex_t view_lock = PTHREAD_MUTEX_INITIALIZER;
static struct view view;
static bool view_is_new; /* Otherwise it is the old one that notify_slotmem has handed back. */

static void refresh_view(struct view *taken) {
    pthread_mutex_lock(&view_lock);
    if (view_is_new) {
        struct view old = *taken;
        *taken = view;
        view = old;
    }
    view_is_new = false;
    pthread_mutex_unlock(&view_lock);
}

EXPORTED const struct view_source VIEW_SOURCE = {
    sizeof(struct subject), &config.rules, &config.definitions, config.settings, config.run_dir,
    config.state_dir,       &actions,      refresh_view};

static struct view_startd describe_startd(const struct ledger *ledger) {
    const struct startd_link *link = &sampler.startd;
    struct view_startd startd = {.pid = link->pid};
    TEXT_COPY(startd.jobs_cgroup, sampler.availability.jobs_cgroup);
    if (link->pid && link->config_current && !link->config.base_cgroup[0])
        startd.uses_cgroups = TRUTH_NO;
    else if (link->pid && link->config_current && startd.jobs_cgroup[0])
        startd.uses_cgroups = TRUTH_YES;
    VEC_EACH (process, &ledger->processes)
        if (link->pid && process->parent == link->pid && !process->role && !process->verdict.job &&
            startd.helpers.count < MAX_STARTD_HELPERS)
            startd.helpers.at[startd.helpers.count++] = process->pid;
    return startd;
}

static void publish_view(const struct ledger *ledger) {
    pthread_mutex_lock(&view_lock);
    view_is_new = true;
    view.sampled = started;
    view.timing = timing;
    view.complete = ledger->processes_known;
    view.node = ledger->node;
    view.startd = describe_startd(ledger);
    view.jobs.count = view.ended.count = 0;
    VEC_EACH (job, &ledger->jobs) {
        struct subject subject = job->subject;
        subject.cgroup_inode = job->peak.inode;
        subject.ran_from = job->identity.started_at;
        subject.ran_until = job->state == JOB_RUNNING ? ledger->now : job->ending.history_at;
        if (job->state == JOB_RUNNING)
            view.complete &= VEC_ADD(&view.jobs, subject) != NULL;
        else if (subject.cgroup_inode)
            VEC_ADD(&view.ended, subject);
    }
    pthread_mutex_unlock(&view_lock);
}

static void save_state(void) {
    sampler.ledger.changed =
        document_save(config.run_dir, STATE_FILE, state_document(&sampler, &config.rules), 0600,
                      &stored.state_failing) < 0;
    sampler.ledger.drifted = false;
    stored.state_at = sampler.ledger.now;
}

static void put_overrides(struct builder *out, const definitions *all) {
    VEC_EACH (each, all) {
        if (!definition_is_overridden(all, each))
            continue;
        struct builder item = builder_begin();
        put_text(&item, "kind", DEFINED_NAMES[each->kind]);
        put_text(&item, "name", each->name);
        put_text(&item, "policy", each->policy);
        put_item(out, "overrides", builder_end(&item));
    }
}

static void save_snapshot(void) {
    struct builder out = snapshot_begin(&sampler, false);
    put_number(&out, "interval", timing.interval);
    put_number(&out, "took_seconds", timing.took);
    put_number(&out, "previous_took_seconds", timing.previous_took);
    put_text(&out, "actions", actions.mode);
    put_flag(&out, "refuses_jobs", actions.refuses_jobs);
    const char *lending = actions.lending;
    put_text(&out, "lending", lending ? lending : "");
    const char *overcommit = actions.overcommit;
    put_text(&out, "overcommit", overcommit ? overcommit : "");
    if (actions.overcommits) {
        put_flag(&out, "overcommits", true);
        put_text(&out, "exempt_owners", actions.exempt_owners);
        put_text(&out, "exempt_slots", actions.exempt_slots);
    }
    put_list(&out, "overrides");
    put_overrides(&out, &config.definitions);
    if (actions.definitions)
        put_overrides(&out, actions.definitions);
    put_number(&out, "startd_pid", sampler.startd.pid);
    put_number(&out, "collectd_pid", getpid());
    put_number(&out, "collectd_ticks", (double)stored.own_ticks);
    snapshot_put_oom_kills(&out, &sampler.oom_kills);
    sampler.oom_kills.unpublished = false;
    int error = document_save(config.run_dir, SNAPSHOT_FILE, builder_end(&out), 0644,
                              &stored.snapshot_failing);
    /* On a full disk the old snapshot would make collectd look stalled, and close the gate. */
    if (error == -ENOSPC)
        unlink(FORMAT("%s/%s", config.run_dir, SNAPSHOT_FILE));
    stored.snapshot_at = sampler.ledger.now;
}

static void store(void) {
    struct ledger *ledger = &sampler.ledger;
    VEC_EACH (job, &ledger->jobs) {
        if (!job->ending.concluded || job->ending.journaled)
            continue;
        struct tags tags = {config.run_dir, sampler.host.boot_id};
        bool stopped = tags_count_ending(tags, ledger, job, actions.lends);
        if (job->subject.who.global_job_id[0])
            journal_append(config.state_dir, JOBS_JOURNAL,
                           snapshot_ended_job(&sampler, job, stopped), false,
                           &stored.journal_failing);
        reader_account_ending(ledger, job, stopped);
        job->ending.journaled = ledger->changed = true;
    }
    double quiet = fmax(STATE_SECONDS, STATE_SECONDS_PER_JOB * (double)ledger->jobs.count);
    if (!ledger->drifted)
        quiet = fmax(quiet, QUIET_SAMPLES * timing.interval);
    if (ledger->changed || !stored.state_at || ledger->now - stored.state_at >= quiet * 0.95)
        save_state();
    starters_copy_addresses(&stored.starters, &sampler, config.run_dir);
    timing.took = clock_uptime() - timing.began_at;
    if (ledger->now - stored.snapshot_at >= SNAPSHOT_SECONDS || sampler.oom_kills.unpublished)
        save_snapshot();
}

static void report_slowness(void) {
    bool was_slow = slow;
    slow = sampling_is_slow(&timing) || (slow && sample_period(&timing) > timing.interval);
    sampler.ledger.node.value[NODE_SAMPLING_SLOW] = slow;
    if (slow && !was_slow)
        log_line(LOG_WARNING,
                 "samples take %.1f s, and the interval is %g s, so alerts and "
                 "actions come later",
                 timing.took, timing.interval);
    if (was_slow && !slow)
        log_line(LOG_NOTICE, "samples keep up with the interval again");
}

/* An early sample is for the alerts. Writers expect values once in an interval. */
static void take_sample(bool early) {
    cdtime_t time = cdtime();
    double cpu = clock_read(CLOCK_THREAD_CPUTIME_ID);
    double now = clock_uptime();
    sampler.startd.reads_rules = actions.overcommits;
    sampler_run(&sampler, clock_wall());
    tags_mark_opportunistic((struct tags){config.run_dir, sampler.host.boot_id}, &sampler.ledger);
    /* Time in which nothing was sampled does not count toward For and ClearFor. */
    reader_judge_alerts(&sampler.ledger, &config.rules,
                        fmin(sampler.pass.elapsed, 2 * sample_period(&timing) + 1), actions.lends);
    timing = (struct sample_timing){now, CDTIME_T_TO_DOUBLE(plugin_get_interval()),
                                    .previous_took = timing.took};
    if (stored.enabled)
        store();
    timing.took = clock_uptime() - now; /* A slow disk delays the actions too. */
    report_slowness();
    publish_view(&sampler.ledger);
    if (!early)
        reader_send_values(&sampler.ledger, time);
    reader_notify(time);
    events_watch_jobs(&events, &sampler.host, &sampler.ledger);
    meminfo_poll_reset(&meminfo_poll, clock_uptime(),
                       early ? clock_read(CLOCK_THREAD_CPUTIME_ID) - cpu : 0);
}

/* A job with an event is read at once, so that its peak and alerts need not wait for a sample. */
static void take_events(void) {
    bool raised = false;
    for (uint32_t serial; (serial = events_next(&events));)
        raised |=
            reader_raise_alerts(&sampler.ledger, sampler_run_job(&sampler, serial), &config.rules);
    if (raised) {
        save_snapshot();
        publish_view(&sampler.ledger);
        reader_notify(cdtime());
    }
}

/* A job can borrow before any sample has learned its allocation. */
static double limit_before_loan(uint64_t cgroup_inode) {
    return loan_table_own_limit(config.run_dir, sampler.host.boot_id, cgroup_inode);
}

/* Listing a kill may have fetched the last readings, and then nothing wakes this thread for them.
 */
static void take_endings(bool log_due, bool emptied) {
    if (log_due)
        sampler_run_oom_kills(&sampler);
    bool killed = sampler.oom_kills.unpublished;
    bool risen = (emptied || killed) && last_peaks_take_early(&sampler.last_peaks, &sampler.ledger);
    if (killed || risen)
        save_snapshot();
}

static void *serve(void *unused) {
    struct pollfd sources[] = {
        {worker.requests, POLLIN, 0},
        {stored.enabled ? events.inotify : -1, POLLIN, 0},
        {stored.enabled ? emptying_descriptor(sampler.last_peaks.watcher) : -1, POLLIN, 0},
        {-1, POLLIN, 0}};
    for (;;) {
        eventfd_t request;
        double now = clock_uptime();
        double wait =
            meminfo_poll_wait(&meminfo_poll, &sampler.ledger, &config.rules, now, timing.interval);
        double log_wait =
            stored.enabled ? oom_kills_wait(&sampler.oom_kills, now, &sources[3].fd) : INFINITY;
        double least = fmin(wait, log_wait);
        /* poll() fails for as long as memory or the descriptor limit is short. Samples go on, since
         * the read of a request waits by itself. */
        if (poll(sources, COUNT_OF(sources), isinf(least) ? -1 : (int)ceil(least * 1000)) < 0) {
            if (errno == EINTR)
                continue;
            for (size_t i = 0; i < COUNT_OF(sources); i++)
                sources[i].revents = i == 0 ? POLLIN : 0;
        }
        if (stored.enabled)
            take_endings(sources[3].revents || log_wait == 0, sources[2].revents);
        if (wait == 0 && !sources[0].revents &&
            meminfo_poll_read(&meminfo_poll, &sampler, &config.rules))
            take_sample(true);
        if (sources[1].revents)
            take_events();
        if (!sources[0].revents || eventfd_read(worker.requests, &request) < 0)
            continue;
        if (request >= REQUEST_STOP)
            return unused;
        take_sample(false);
        sem_post(&worker.sampled);
    }
}

/* Always returns 0: collectd would answer a failure by doubling the interval. */
static int read_values(void) {
    if (started && eventfd_write(worker.requests, REQUEST_SAMPLE) == 0)
        (void)TEMP_FAILURE_RETRY(sem_wait(&worker.sampled));
    /* The values that were sent take more memory than all else, until the writers free them. */
    clock_pause(fmin(WRITERS_SECONDS, CDTIME_T_TO_DOUBLE(plugin_get_interval()) / 100));
    malloc_trim(0);
    return 0;
}

static bool start_worker(void) {
    sem_init(&worker.sampled, 0, 0);
    worker.requests = eventfd(0, EFD_CLOEXEC);
    int error =
        worker.requests < 0 ? errno : plugin_thread_create(&worker.thread, serve, NULL, "slotmem");
    if (error)
        log_line(LOG_ERR, "cannot start its thread, so it measures nothing: %s", strerror(error));
    return !error;
}

/* Always returns 0: what can fail here is no fault of the config, and must not fail its check. */
static int start(void) {
    if (started)
        return 0;
    glue_log_overrides(&config.definitions);
    glue_register_types();
    int error = sampler_open(&sampler, &config.options);
    if (error) {
        log_line(LOG_ERR, "cannot open /proc, so it measures nothing: %s", strerror(-error));
        return 0;
    }
    sampler.ledger.node.value[NODE_SAMPLING_SLOW] = 0;
    struct proc_stat own;
    if (proc_read_stat_of(sampler.host.proc, getpid(), &own) == 0)
        stored.own_ticks = own.start_ticks;
    stored.enabled = !glue_is_test_run();
    state_restore(&sampler, &config.rules, config.run_dir, stored.enabled);
    sampler.oom_kills.limit_before_loan = limit_before_loan;
    events_open(&events, &sampler.host);
    last_peaks_open(&sampler.last_peaks, &sampler.pass);
    started = start_worker();
    return 0;
}

static int configure(oconfig_item_t *block) {
    if (glue_asks_for_check(block))
        return start();
    return reader_configure(&config, block) ? 0 : -1;
}

static int stop(void) {
    if (!started)
        return 0;
    if (eventfd_write(worker.requests, REQUEST_STOP) == 0)
        pthread_join(worker.thread, NULL);
    started = false;
    file_close(&worker.requests);
    events_close(&events);
    if (stored.enabled && sampler.pass.number)
        save_state();
    publish_view(&sampler.ledger); /* This tells the actions that sampling has ended. */
    VEC_FREE(&stored.starters);
    sampler_close(&sampler);
    return 0;
}

void module_register(void) {
    reader_set_defaults(&config);
    plugin_register_complex_config(PLUGIN_NAME, configure);
    plugin_register_init(PLUGIN_NAME, start);
    plugin_register_read(PLUGIN_NAME, read_values);
    plugin_register_shutdown(PLUGIN_NAME, stop);
    writers_register();
    check_register();
}
