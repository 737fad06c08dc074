/* HTCondor keeps `slotmem learn --follow` running beside the schedd. See 50-slotmem-schedd.conf. */
#include "cli/learn.h"

#include "cli/cli.h"

static bool follow;

static const struct flag FLAGS[] = {{"--follow", .on = &follow}, {0}};

static const char *const MODES[] = {"off", "up", "both"};

/* News must be acted on before the negotiator matches the next sibling. A pass costs the schedd
 * more the more jobs it has, so the rest after it grows with those. */
static const double POLL_SECONDS = 0.1, REST_SECONDS = 0.4, REST_SECONDS_PER_JOB = 0.001;
static const double REST_SECONDS_PER_ENDED_JOB = 0.00005;
static const double RETRY_SECONDS = 5, SETTINGS_SECONDS = 30, MAX_QUIET_SECONDS = 300;

static struct learning learning = {.condor = {.as_caller = true, .timeout_seconds = 300}};
static bool have_settings;
static char caveat[PROBLEM_SIZE]; /* Why the mode is not the one that was set. */

static void take_mode(const char *value) {
    for (enum learn_mode mode = 0; mode < COUNT_OF(MODES); mode++)
        if (strcasecmp(value, MODES[mode]) == 0) {
            learning.mode = mode;
            return;
        }
    TEXT_COPY(caveat, "SLOTMEM_LEARN must be off, up or both");
}

/* A rule on the status alone takes a held job at once. One that also waits leaves time to release
 * it. */
static bool may_remove_short_job(const char *rule) {
    return strcasestr(rule, "RequestMemory") || strcasestr(rule, "MemoryProvisioned") ||
           strcasestr(rule, "HoldReason") ||
           (strcasestr(rule, "JobStatus") && !strcasestr(rule, "EnteredCurrentStatus"));
}

static bool read_settings(void) {
    AUTO_FREE char *settings =
        CONDOR_RUN(&learning.condor, "condor_config_val", "-dump", "-expand");
    if (!settings) {
        log_line(LOG_ERR, "%s", learning.condor.problem);
        return false;
    }
    learning.mode = LEARN_OFF;
    learning.max_request[0] = caveat[0] = '\0';
    if (!learning.history_file[0])
        condor_file_setting(&learning.condor, "HISTORY", learning.history_file,
                            sizeof learning.history_file);
    bool removes = false;
    for (char *rest = settings, *line; (line = text_split(&rest, '\n'));) {
        const char *name = text_split(&line, ' ');
        const char *value = text_after(line, "= ");
        if (!name || !value || !value[0])
            continue;
        if (strcasecmp(name, "SLOTMEM_LEARN") == 0)
            take_mode(value);
        else if (strcasecmp(name, "SLOTMEM_MAX_REQUEST_MEMORY") == 0)
            TEXT_COPY(learning.max_request, value);
        else if (strcasestr(name, "SYSTEM_PERIODIC_REMOVE") && !strcasestr(name, "_REASON") &&
                 !strcasestr(name, "_NAMES"))
            removes |= may_remove_short_job(value);
    }
    /* The drop-in always sets this. Without the drop-in, no lowered job would be released. */
    if (!learning.max_request[0])
        learning.mode = LEARN_OFF;
    if (removes && learning.mode == LEARN_BOTH) {
        learning.mode = LEARN_UP;
        TEXT_COPY(caveat, "nothing is lowered, as SYSTEM_PERIODIC_REMOVE could remove a job that "
                          "then ran short");
    }
    return have_settings = true;
}

static void exit_at_once(int signal_number) {
    (void)signal_number;
    _exit(EXIT_SUCCESS);
}

/* Reads the settings again, and returns whether they have changed. */
static bool refresh_settings(void) {
    static struct formatted recorded;
    if (!read_settings())
        return false;
    struct formatted now = text_formatted("learning is %s, up to %s MiB%s%s", MODES[learning.mode],
                                          learning.max_request, caveat[0] ? ": " : "", caveat);
    bool changed = !text_equal(now.text, recorded.text);
    if (changed)
        learn_record(&learning, NULL, now.text);
    recorded = now;
    return changed;
}

/* The master sends SIGHUP for a reconfig, SIGTERM to stop, and SIGQUIT to stop fast. */
static int follow_queue(void) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGTERM);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    signal(SIGQUIT, exit_at_once);
    pid_t master = getppid();
    char queue_log[PATH_MAX] = "";
    struct {
        double settings, rested, pass;
    } due = {0};
    off_t seen = -1;
    for (int received = 0; received != SIGTERM && getppid() == master;) {
        if (received == SIGHUP || clock_uptime() >= due.settings) {
            if (!queue_log[0] || !learning.log_dir[0]) {
                condor_file_setting(&learning.condor, "JOB_QUEUE_LOG", queue_log, sizeof queue_log);
                condor_file_setting(&learning.condor, "LOG", learning.log_dir,
                                    sizeof learning.log_dir);
            }
            if (refresh_settings())
                due.pass = due.rested = 0;
            due.settings = clock_uptime() + SETTINGS_SECONDS;
        }
        /* The schedd appends each change of a job to this file. */
        struct stat log;
        if (have_settings && clock_uptime() >= due.rested && stat(queue_log, &log) == 0 &&
            (log.st_size != seen || clock_uptime() >= due.pass)) {
            seen = log.st_size;
            learn_pass(&learning);
            bool failed = learning.problem[0];
            bool done = learning.mode == LEARN_OFF && !learning.changed_jobs && !failed;
            double rest = REST_SECONDS + REST_SECONDS_PER_JOB * (double)learning.queued_jobs +
                          REST_SECONDS_PER_ENDED_JOB * (double)learning.ended_jobs;
            due.rested = done ? INFINITY : clock_uptime() + rest;
            due.pass = clock_uptime() + (failed ? RETRY_SECONDS : MAX_QUIET_SECONDS);
        }
        struct timespec wait = clock_timespec(isinf(due.rested) ? SETTINGS_SECONDS : POLL_SECONDS);
        received = sigtimedwait(&signals, NULL, &wait);
    }
    /* If the drop-in has been removed, no other process will come to restore the jobs. */
    if (!isinf(due.rested) && read_settings() && !learning.max_request[0])
        learn_pass(&learning);
    return EXIT_SUCCESS;
}

static int command_learn(void) {
    if (follow)
        return follow_queue();
    if (!refresh_settings())
        return EXIT_FAILURE;
    learn_pass(&learning);
    return learning.problem[0] ? EXIT_FAILURE : EXIT_SUCCESS;
}

COMMAND(learn, FOR_SCRIPTS, FLAGS,
        "Set idle jobs' requests to what their siblings needed, as SLOTMEM_LEARN says.");
