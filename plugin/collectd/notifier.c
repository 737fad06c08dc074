/* The notification plugin, notify_slotmem.so. Anyone who reaches collectd can send a notification,
 * so one only wakes the worker, which goes by the read plugin's own latest sample. */
#include "collectd/notifier.h"

#include "action/mode.h"
#include "linux/node.h"
#include "loan/terms.h"
#include "store/gate.h"

#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

const char PLUGIN_NAME[] = "notify_slotmem";

enum { IDLE_MILLISECONDS = 1000, BUSY_MILLISECONDS = 50 };

static const double STOPPING_SECONDS = 3, FIRST_CHECK_SECONDS = 2;

static struct policy policy;
static struct view view;
static struct engine engine = {{.policy = &policy, .view = &view}, .clock = clock_uptime};
static const struct view_source *source;
static pthread_t worker;
static atomic_bool working;
static int wakeup; /* This eventfd is never closed, so that any thread may write to it. */

static pthread_mutex_t reports_lock = PTHREAD_MUTEX_INITIALIZER;
static threshold_reports reports;

/* Returns NULL if the read plugin is of another release. */
static const struct view_source *find_source(void *reader) {
    const struct view_source *found = dlsym(reader, VIEW_SOURCE_NAME);
    return found && found->subject_size == sizeof(struct subject) ? found : NULL;
}

static void *work(void *unused) {
    while (working) {
        pthread_mutex_lock(&reports_lock);
        threshold_reports taken = reports;
        reports = (threshold_reports){0};
        pthread_mutex_unlock(&reports_lock);
        source->refresh(&view);
        VEC_EACH (report, &taken)
            engine_take_report(&engine, report);
        notifier_follow_loans(&view, false);
        bool busy = engine_turn(&engine);
        VEC_FREE(&taken);
        poll(&(struct pollfd){wakeup, POLLIN, 0}, 1, busy ? BUSY_MILLISECONDS : IDLE_MILLISECONDS);
        eventfd_read(wakeup, &(eventfd_t){0});
    }
    notifier_follow_loans(&view, true);
    engine_stop(&engine, STOPPING_SECONDS);
    return unused;
}

static int take_notification(const notification_t *notice, user_data_t *unused) {
    (void)unused;
    struct threshold_report report;
    if (!working || !text_equal(notice->plugin, "slotmem"))
        return 0;
    if (notifier_read_threshold(notice, &report)) {
        pthread_mutex_lock(&reports_lock);
        threshold_reports_add(&reports, &report);
        pthread_mutex_unlock(&reports_lock);
    }
    eventfd_write(wakeup, 1);
    return 0;
}

static int send_values(void) {
    static const char *const COUNTERS[COUNTED_OUTCOMES] = {
        [OUTCOME_DONE] = "actions_done",
        [OUTCOME_FAILED] = "actions_failed",
        [OUTCOME_REFUSED] = "actions_refused",
        [OUTCOME_DRY_RUN] = "actions_dry_run",
    };
    for (size_t action = 0; action < policy.count; action++)
        for (size_t outcome = 0; outcome < COUNTED_OUTCOMES; outcome++)
            glue_send("node", COUNTERS[outcome], policy.at[action].name,
                      (value_t){.derive = (derive_t)engine.outcomes[action][outcome]}, 0);
    for (size_t action = 0; action < policy.count; action++)
        glue_send("node", "actions_off", policy.at[action].name,
                  (value_t){.gauge = engine.scripts.off[action]}, 0);
    for (enum loan_decision kind = 0; kind < LOAN_DECISIONS; kind++)
        for (size_t outcome = 0; outcome < COUNTED_OUTCOMES; outcome++)
            if ((kind <= DECISION_STOP ? policy.lend : policy.overcommit).on &&
                !policy_find(&policy, LOAN_DECISION_NAMES[kind]))
                glue_send("node", COUNTERS[outcome], LOAN_DECISION_NAMES[kind],
                          (value_t){.derive = (derive_t)notifier_loan_count(kind, outcome)}, 0);
    if (policy.count)
        glue_send("node", "actions_stalled", "", (value_t){.gauge = engine.stalled}, 0);
    return 0;
}

static void turn_all_off(const char *why) {
    log_line(LOG_ERR, "every action is off: %s", why);
    for (size_t action = 0; action < policy.count; action++)
        engine.scripts.off[action] = true;
}

/* An action that has been removed, made a dry run or left with no alert must not keep jobs off the
 * node. */
static void reopen_gate(void) {
    const char *live[MAX_ACTIONS] = {0};
    size_t count = 0;
    VEC_EACH (action, &policy)
        if (!action_is_dry(&policy, action) && action_has_cause(action))
            live[count++] = action->name;
    if (gate_reopen_except(source->run_dir, live, count) > 0)
        log_line(LOG_NOTICE, "undid a close of the gate by an action that is no longer live");
}

static void start_worker(void) {
    reopen_gate();
    TEXT_COPY(engine.boot_id, node_boot_id("").text);
    engine.journal = (struct decision_journal){source->run_dir, .state_dir = source->state_dir};
    engine_restore(&engine);
    /* With this, a first sample that never comes is a stall too. */
    view.timing = (struct sample_timing){clock_uptime(),
                                         .interval = CDTIME_T_TO_DOUBLE(plugin_get_interval())};
    wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    notifier_start_lender(source, &policy, &engine.journal);
    working = wakeup >= 0;
    int error = working ? plugin_thread_create(&worker, work, NULL, "slotmem actions") : errno;
    if (error) {
        working = false;
        turn_all_off(FORMAT("cannot start its thread: %s", strerror(error)));
        return;
    }
    source->actions->lends = option_is_live(&policy, policy.lend);
    bool live = source->actions->lends || option_is_live(&policy, policy.overcommit) ||
                VEC_FIND(action, &policy, !action_is_dry(&policy, action));
    source->actions->mode = ACTIONS_MODE_NAMES[live ? ACTIONS_LIVE : ACTIONS_DRY_RUN];
}

/* collectd answers a failed start by running on without the plugin's values, so nothing would show
 * that no action runs. The start therefore fails only in a check of the config. */
static int refuse_config(void) {
    turn_all_off("the config has a mistake");
    return glue_is_test_run() ? -1 : 0;
}

static int start(void) {
    static bool started;
    bool needs_worker = policy.count || policy.lend.on || policy.overcommit.on;
    if (started || !(needs_worker || policy.refuse_jobs.on))
        return 0;
    started = true;
    glue_register_types();
    /* The handle stays open, because the source is used for as long as collectd runs. */
    void *reader = dlopen("slotmem.so", RTLD_NOW | RTLD_NOLOAD);
    if (!reader) {
        log_line(LOG_ERR, "option %s: expects LoadPlugin slotmem",
                 policy.count           ? "Action"
                 : policy.lend.on       ? "Lend"
                 : policy.overcommit.on ? "Overcommit"
                                        : "RefuseJobs");
        return refuse_config();
    }
    glue_log_overrides(&policy.definitions);
    source = find_source(reader);
    if (!source) {
        turn_all_off("slotmem.so is of another release than notify_slotmem.so");
        return 0;
    }
    if (!notifier_link(&policy, source))
        return refuse_config();
    source->actions->definitions = &policy.definitions;
    source->actions->overcommits = policy.overcommit.on;
    source->actions->exempt_owners = policy.exempt.owners;
    source->actions->exempt_slots = policy.exempt.slots;
    source->actions->overcommit = terms_describe_overcommit(&policy, false, OBSTACLE_UNKNOWN);
    source->actions->refuses_jobs = option_is_live(&policy, policy.refuse_jobs);
    script_check_turn(&engine.scripts, &policy, clock_uptime(), FIRST_CHECK_SECONDS);
    if (needs_worker && !glue_is_test_run())
        start_worker();
    return 0;
}

static int configure(oconfig_item_t *block) {
    if (glue_asks_for_check(block))
        return start();
    return notifier_configure(&policy, block) ? 0 : -1;
}

static int stop(void) {
    notifier_stop_lender();
    if (atomic_exchange(&working, false)) {
        eventfd_write(wakeup, 1);
        pthread_join(worker, NULL);
    }
    return 0;
}

void module_register(void) {
    plugin_register_complex_config(PLUGIN_NAME, configure);
    plugin_register_init(PLUGIN_NAME, start);
    plugin_register_read(PLUGIN_NAME, send_values);
    plugin_register_notification(PLUGIN_NAME, take_notification, NULL);
    plugin_register_shutdown(PLUGIN_NAME, stop);
}
