#include "schedd/daemon.h"

#include "action/pause.h"
#include "base/system.h"
#include "schedd/held.h"
#include "schedd/learning.h"
#include "schedd/liveness.h"
#include "schedd/restore.h"

#include <grp.h>
#include <malloc.h>
#include <pwd.h>
#include <sys/file.h>
#include <sys/prctl.h>

static const double POLL_SECONDS = 0.1, TOOL_SECONDS = 120;

/* After a failure every job is looked at again, ever more rarely while failures go on. */
static const double FIRST_RETRY_SECONDS = 1, LAST_RETRY_SECONDS = 30;

/* A log that keeps going wrong must not have the schedd asked for its queue all the time. */
static const double REST_PER_REPAIR = 50;

static struct resizer resizer = {.condor = {.as_caller = true, .timeout_seconds = TOOL_SECONDS}};

static struct {
    struct daemon_options options;
    char settings_problem[PROBLEM_SIZE]; /* While this is set, no job is changed. */
    char problem[PROBLEM_SIZE];          /* The failure that the journal has last been told of. */
    double retry_at, retry_seconds, repair_at, liveness_at, caught_up_at;
    bool said_damaged;
} state = {.retry_at = INFINITY};

/* The master starts the daemon as root, since it cannot be told to use HTCondor's own user. That
 * is the one in CONDOR_IDS, or else the one called condor. */
static bool become_condor(const char *configured_ids) {
    if (geteuid())
        return true;
    const char *ids = getenv("CONDOR_IDS") ?: configured_ids;
    uint64_t user = 0;
    uint64_t group = 0;
    const struct passwd *named = ids[0] ? NULL : getpwnam("condor");
    if (named) {
        user = named->pw_uid;
        group = named->pw_gid;
    } else if (!text_digits(&ids, &user) || *ids++ != '.' || !text_digits(&ids, &group)) {
        user = 0;
    }
    if (!user || user > INT32_MAX || group > INT32_MAX) {
        log_line(LOG_ERR, "HTCondor has no user of its own here: set CONDOR_IDS");
        return false;
    }
    const struct passwd *entry = getpwuid((uid_t)user);
    /* The tools read their ads through /proc/PID/fd, which a change of user would close to them. */
    if ((entry ? initgroups(entry->pw_name, (gid_t)group) : setgroups(0, NULL)) < 0 ||
        setgid((gid_t)group) < 0 || setuid((uid_t)user) < 0 || prctl(PR_SET_DUMPABLE, 1) < 0) {
        log_line(LOG_ERR, "cannot become HTCondor's user: %s", strerror(errno));
        return false;
    }
    return true;
}

static bool learns(void) {
    return resizer.settings.installed && resizer.settings.learn != LEARN_OFF &&
           !resizer.only_restores;
}

static void forget_weighing(struct queued *record, void *unused) {
    (void)unused;
    record->weighed_mib = 0;
}

static void review_all(void) {
    resizer.table.all_changed = true;
    job_table_walk(&resizer.table, forget_weighing, NULL);
}

static void read_settings(void) {
    struct schedd_settings fresh;
    bool good = settings_read(&resizer.condor, &fresh);
    TEXT_COPY(state.settings_problem, good ? "" : resizer.condor.problem);
    if (!fresh.log_dir[0])
        return settings_free(&fresh);
    settings_free(&resizer.settings);
    resizer.settings = fresh;
    /* A SUBMIT_REQUIREMENT may call userMap(), whose maps a tool loads only if it is told to. */
    setenv("_CONDOR_TOOL_CLASSAD_USER_MAP_NAMES", fresh.user_maps, 1);
}

static void take_up_settings(void) {
    static struct formatted recorded;
    struct formatted now = settings_describe(&resizer.settings);
    if (!state.settings_problem[0] && state.options.follow && !text_equal(now.text, recorded.text))
        resizer_record(&resizer,
                       (struct resizer_line){"settings", "done", .reason = (recorded = now).text});
    resizer.table.on_leaving = learns() ? learning_notice_leaving : NULL;
    if (!learns())
        learning_stop();
    review_all();
    state.liveness_at = 0;
}

static void notice(struct queued *record, void *unused) {
    (void)unused;
    struct job_ad job;
    job_table_read(&resizer.table, record, &job);
    held_notice(&resizer, &job);
    if (restore_is_due(&resizer, &job))
        restore_notice(&resizer, &job);
    if (learns())
        learning_notice(record, &job);
}

static void repair(void) {
    struct queue_log *log = &resizer.log;
    if (!state.said_damaged)
        resizer_record(
            &resizer,
            (struct resizer_line){"read the queue", "failed",
                                  .why = FORMAT("line %zu of %s cannot be read. No job is changed "
                                                "until the schedd has been asked for its queue",
                                                log->damaged_line, resizer.settings.queue_log)});
    state.said_damaged = true;
    double began = clock_uptime();
    if (began < state.repair_at)
        return;
    if (queue_log_repair(log, &resizer.condor, &resizer.table)) {
        resizer_record(&resizer, (struct resizer_line){"read the queue", "done",
                                                       .reason = "the schedd has given it afresh"});
        state.said_damaged = false;
    } else {
        resizer_fail(&resizer);
    }
    double now = clock_uptime();
    state.repair_at = now + fmax(FIRST_RETRY_SECONDS, REST_PER_REPAIR * fmin(now - began, 10));
}

/* Returns whether the table is whole, and all that has changed in it has been noticed. */
static bool look(void) {
    bool whole = resizer_catch_up(&resizer);
    if (resizer.log.damaged_line)
        repair();
    if (whole && resizer.log.file)
        state.caught_up_at = clock_uptime();
    /* Removing the drop-in overrides a pause, since lowered jobs must get their requests back. */
    bool paused = resizer.settings.installed && !resizer.only_restores &&
                  pause_is_on(state.options.run_dir, state.options.state_dir);
    if (resizer.paused && !paused)
        review_all();
    resizer.paused = paused;
    if (!whole)
        return false;
    bool large = resizer.table.all_changed || resizer.table.changed.count > 10000;
    job_table_take_changes(&resizer.table, notice, NULL);
    if (large)
        malloc_trim(0);
    return true;
}

/* A held job is resized, then given any size learned from its siblings, and then released. Returns
 * whether anything is left that could be done now. */
static bool act(bool hurry) {
    size_t edits = resizer.edits;
    bool more = false;
    if (!look())
        return !resizer.paused;
    more |= restore_advance(&resizer);
    if (look())
        more |= held_advance(&resizer);
    if (learns() && look() && !resizer.paused)
        more |= learning_advance(&resizer, hurry) && hurry;
    return more || resizer.edits != edits || resizer.table.changed.count;
}

static void take_failure(void) {
    double now = clock_uptime();
    if (resizer.problem[0] && isinf(state.retry_at)) {
        if (!text_equal(resizer.problem, state.problem))
            resizer_record(&resizer, (struct resizer_line){"follow the queue", "failed",
                                                           .why = resizer.problem});
        state.retry_seconds =
            fmin(fmax(2 * state.retry_seconds, FIRST_RETRY_SECONDS), LAST_RETRY_SECONDS);
        state.retry_at = now + state.retry_seconds;
        TEXT_COPY(state.problem, resizer.problem);
    }
    resizer.problem[0] = '\0';
}

/* Only one daemon acts at a time, and a run that tidies up after it waits for its end. */
static bool has_turn(void) {
    static int lock = -1;
    if (lock < 0)
        lock = file_open_regular(AT_FDCWD,
                                 FORMAT("%s/.slotmem-resizer.lock", resizer.settings.log_dir),
                                 O_RDWR | O_CREAT, 0600);
    return lock < 0 || flock(lock, LOCK_EX | LOCK_NB) == 0;
}

static bool pass(void) {
    if (!resizer.settings.installed || !has_turn())
        return false;
    bool retries = clock_uptime() >= state.retry_at;
    if (retries) {
        state.retry_at = INFINITY;
        if (state.settings_problem[0])
            read_settings();
        take_up_settings();
    }
    TEXT_COPY(resizer.problem, state.settings_problem);
    size_t edits = resizer.edits;
    if (!resizer.problem[0])
        act(false);
    if (retries && !resizer.problem[0])
        state.retry_seconds = state.problem[0] = 0;
    take_failure();
    if (clock_uptime() >= state.liveness_at) {
        liveness_write(&resizer.settings, state.caught_up_at, resizer.paused, state.problem);
        state.liveness_at = clock_uptime() + LIVENESS_SECONDS;
    }
    return resizer.edits != edits;
}

/* Does all that can be done now, and stops at the first failure. */
static int finish(void) {
    TEXT_COPY(resizer.problem, state.settings_problem);
    double deadline = clock_uptime() + TOOL_SECONDS;
    for (size_t edits = resizer.edits; !resizer.problem[0] && act(true); edits = resizer.edits) {
        if (resizer.edits != edits)
            deadline = clock_uptime() + TOOL_SECONDS;
        else if (clock_uptime() > deadline)
            TEXT_COPY(resizer.problem, "the queue could not be read in time");
        else
            clock_pause(POLL_SECONDS);
    }
    if (resizer.problem[0])
        log_line(LOG_ERR, "%s", resizer.problem);
    return resizer.problem[0] ? EXIT_FAILURE : EXIT_SUCCESS;
}

static void exit_at_once(int signal_number) {
    (void)signal_number;
    _exit(EXIT_SUCCESS);
}

/* After an upgrade, a reconfig brings the new program. */
static void become_new_program(void) {
    char program[PATH_MAX] = "";
    char *deleted = readlink("/proc/self/exe", program, sizeof program - 1) > 0
                        ? strstr(program, " (deleted)")
                        : NULL;
    if (!deleted)
        return;
    *deleted = '\0';
    execl(program, program, "learn", "--follow", (char *)NULL);
}

/* The master sends SIGHUP for a reconfig, SIGTERM to stop, and SIGQUIT to stop fast. */
static int follow(const sigset_t *signals) {
    signal(SIGQUIT, exit_at_once);
    pid_t master = getppid();
    for (int received = 0; received != SIGTERM && getppid() == master;) {
        if (received == SIGHUP) {
            become_new_program();
            read_settings();
            take_up_settings();
        }
        struct timespec wait = clock_timespec(pass() ? 0 : POLL_SECONDS);
        received = sigtimedwait(signals, NULL, &wait);
    }
    if (has_turn())
        liveness_remove(&resizer.settings);
    read_settings();
    /* If the drop-in has been removed, no other process will come to restore the jobs. */
    if (resizer.settings.installed)
        return EXIT_SUCCESS;
    take_up_settings();
    return finish();
}

int daemon_run(struct daemon_options options) {
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGHUP);
    sigaddset(&signals, SIGTERM);
    if (options.follow)
        sigprocmask(SIG_BLOCK, &signals, NULL);
    state.options = options;
    resizer.prints = !options.follow;
    resizer.only_restores = options.only_restores;
    state.caught_up_at = clock_uptime();
    /* The ids in this machine's log mean other jobs to another schedd. */
    setenv("_CONDOR_SCHEDD_HOST", "", 1);
    read_settings();
    if (!resizer.settings.log_dir[0]) {
        log_line(LOG_ERR, "%s", state.settings_problem);
        return EXIT_FAILURE;
    }
    if (!become_condor(resizer.settings.condor_ids))
        return EXIT_FAILURE;
    for (double deadline = clock_uptime() + TOOL_SECONDS; !options.follow &&
                                                          !resizer.settings.installed &&
                                                          !has_turn() && clock_uptime() < deadline;)
        clock_pause(POLL_SECONDS);
    take_up_settings();
    return options.follow ? follow(&signals) : finish();
}
