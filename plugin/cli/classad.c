/* Prints the machine ad in STARTD_CRON's format. With --follow it stays and prints what changes,
 * so that closing the gate takes no timer, and no new process on a node that has no memory. */
#include "startd/classad.h"

#include "base/child.h"
#include "base/task.h"
#include "cli/cli.h"
#include "loan/watchdog.h"
#include "startd/job_ads.h"

#include <poll.h>
#include <sys/inotify.h>
#include <sys/mman.h>

/* A collectd that dies or stalls changes no file, so that is checked on a timer. */
enum { CHECK_MILLISECONDS = 1000 };

/* This allows for two restarts by the startd, each after a period of up to 5 s. */
enum { RESTART_SECONDS = 15 };

enum { MAX_TRIES = 5, TIMEOUT_SECONDS = 30, RETRY_SECONDS = 5 };

static const char SETTINGS[] =
    "$(STARTD_CRON_SLOTMEM_EXECUTABLE) $(STARTD_CRON_SLOTMEM_ARGS) $(STARTD_CRON_SLOTMEM_ENV)";

/* Returns the cron job's settings for the caller to free, or NULL if they are not known. */
static char *read_settings(void) {
    struct condor condor = {.as_caller = true};
    return CONDOR_RUN(&condor, "condor_config_val", "-macro", SETTINGS);
}

static bool would_start_the_same(const char *settings_at_start) {
    char program[PATH_MAX] = "";
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0 || strstr(program, "(deleted)"))
        return false;
    AUTO_FREE char *settings = read_settings();
    /* A cron job that has been given another name cannot be compared. */
    return settings && settings_at_start && strstr(settings, "classad") &&
           text_equal(settings, settings_at_start);
}

static void wait_for_the_end(void *signals) {
    AUTO_FREE char *settings = read_settings();
    int number;
    while (sigwait(signals, &number) == 0 && number == SIGHUP && would_start_the_same(settings)) {
    }
}

/* The gate cannot close while this process is down, so it outlives the SIGHUP of a condor_reconfig,
 * unless the startd would now start it differently. The first call takes over the signals. */
static bool must_end(void) {
    static struct task *watcher;
    sigset_t *signals = watcher ? NULL : calloc(1, sizeof *signals);
    if (signals) {
        sigaddset(signals, SIGHUP);
        sigaddset(signals, SIGTERM);
        sigprocmask(SIG_BLOCK, signals, NULL);
        watcher = task_start(wait_for_the_end, free, signals);
    }
    return task_result(watcher, 0);
}

static void run_with_retries(void *program) {
    for (int tries = 0; tries < MAX_TRIES; tries++, clock_pause(RETRY_SECONDS)) {
        char *arguments[] = {program, NULL};
        struct child_result result =
            child_run(&(struct child_request){arguments, environ, TIMEOUT_SECONDS, 0});
        free(result.output);
        if (child_succeeded(&result))
            return;
        char how[80];
        child_describe(&result, TIMEOUT_SECONDS, how, sizeof how);
        log_line(LOG_WARNING, "%s failed (%s), so the collector may lag", arguments[0], how);
    }
}

/* HTCondor 23.9 answers a cron job's `update:true` with the daemon's ad alone, so a reopened node
 * would look closed for minutes. The program given with --nudge has the slots' ads sent. */
static void update_collector(const char *program, bool news) {
    static struct task *running;
    static bool wanted;
    wanted |= news;
    if (task_result(running, 0))
        task_release(&running);
    char *copy = wanted && !running ? strdup(program) : NULL;
    if (copy) {
        running = task_start(run_with_retries, free, copy);
        wanted = !running;
    }
}

/* Watches the run directory, and the marks that `grow` and `requeue` leave in it. */
struct watch {
    int inotify, marks;
    bool marks_changed;
};

/* This is done in each round, since a directory may be made late, or anew. */
static void add_watches(struct watch *watch) {
    inotify_add_watch(watch->inotify, paths_run_dir(), IN_MOVED_TO | IN_DELETE);
    int marks = inotify_add_watch(watch->inotify, FORMAT("%s/" TAGS_DIR, paths_run_dir()),
                                  IN_MOVED_TO | IN_DELETE);
    watch->marks_changed |= marks != watch->marks || watch->inotify < 0;
    watch->marks = marks;
}

/* Returns false once nobody reads the output. */
static bool wait_for_change(struct watch *watch) {
    struct pollfd sources[] = {{.fd = STDOUT_FILENO}, {.fd = watch->inotify, .events = POLLIN}};
    _Alignas(struct inotify_event) char events[4096];
    watch->marks_changed = false;
    (void)poll(sources, COUNT_OF(sources), CHECK_MILLISECONDS);
    for (ssize_t length; (length = read(watch->inotify, events, sizeof events)) > 0;)
        for (const char *at = events; at < events + length;) {
            const struct inotify_event *event = (const struct inotify_event *)at;
            watch->marks_changed |= event->wd == watch->marks || event->mask & IN_Q_OVERFLOW;
            at += sizeof *event + event->len;
        }
    return !sources[0].revents;
}

static void follow(struct ad_facts *facts, const char *update_program, bool job_ads) {
    AUTO_CLOSE int inotify = inotify_init1(IN_NONBLOCK | IN_CLOEXEC);
    struct watch watch = {inotify, .marks_changed = true};
    /* Where the limit allows, this keeps the code in RAM while the node thrashes. */
    mlockall(MCL_CURRENT | MCL_ONFAULT);
    /* collectd may be restarting at this very moment, which must not open the gate. */
    facts->lived_at = clock_uptime();
    static struct loan_watchdog guard;
    while (!must_end()) {
        add_watches(&watch);
        facts->lent_bytes = loan_watchdog_turn(&guard, paths_run_dir());
        bool news = classad_print_changes(facts, watch.marks_changed);
        if (fflush(stdout) != 0)
            return;
        if (job_ads)
            job_ads_update(facts->current, facts->snapshot_file.st_mtim);
        if (update_program)
            update_collector(update_program, news);
        if (!wait_for_change(&watch))
            return;
    }
    classad_print_last(facts, clock_wall() + RESTART_SECONDS);
}

static struct {
    bool follow, job_ads;
    const char *update_program, *stall;
} given = {.stall = "auto"};

static const struct flag FLAGS[] = {
    {"--follow", .on = &given.follow},
    {"--job-ads", .on = &given.job_ads},
    {"--nudge", "PROGRAM", .text = &given.update_program},
    {"--close-on-stall", "auto|never|TIME", .text = &given.stall},
    {0},
};

static int command_classad(void) {
    struct amount limit = {.number = NAN};
    bool never = text_equal(given.stall, "never");
    if (!never && !text_equal(given.stall, "auto") &&
        (!amount_parse(given.stall, UNIT_SECONDS, &limit) || limit.number <= 0)) {
        log_line(LOG_ERR, "--close-on-stall expects auto, never, or %s",
                 amount_expected(UNIT_SECONDS));
        return EXIT_USAGE;
    }
    struct ad_facts facts = {.stall_limit = limit.number, .stall_closes = !never};
    if (given.follow)
        follow(&facts, given.update_program, given.job_ads);
    else
        classad_print_changes(&facts, true);
    json_decref(facts.snapshot);
    return EXIT_SUCCESS;
}

COMMAND(classad, FOR_SCRIPTS, FLAGS, "Print the machine ad's attributes, for STARTD_CRON.");
