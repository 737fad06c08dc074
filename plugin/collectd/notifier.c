/* The notification plugin, notify_slotmem.so. Anyone who reaches collectd can send a notification,
 * so one only wakes the worker, which goes by the read plugin's own latest sample. */
#include "collectd/notifier.h"

#include "action/mode.h"
#include "linux/node.h"

#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

const char PLUGIN_NAME[] = "notify_slotmem";

enum { IDLE_MILLISECONDS = 1000, BUSY_MILLISECONDS = 50 };

static const double STOPPING_SECONDS = 3;

static struct policy policy;
static struct view view;
static struct engine engine = {{.policy = &policy, .view = &view}, .clock = clock_uptime};
static const struct view_source *source;
static pthread_t worker;
static atomic_bool working;
static int wakeup; /* This eventfd is never closed, so that any thread may write to it. */

static pthread_mutex_t reports_lock = PTHREAD_MUTEX_INITIALIZER;
static threshold_reports reports;

/* The handle stays open, because the source is used for as long as collectd runs. */
static const struct view_source *find_source(void) {
    void *reader = dlopen("slotmem.so", RTLD_NOW | RTLD_NOLOAD);
    const struct view_source *found = reader ? dlsym(reader, VIEW_SOURCE_NAME) : NULL;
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
        notifier_record_loans(&engine.journal);
        bool busy = engine_turn(&engine);
        VEC_FREE(&taken);
        poll(&(struct pollfd){wakeup, POLLIN, 0}, 1, busy ? BUSY_MILLISECONDS : IDLE_MILLISECONDS);
        eventfd_read(wakeup, &(eventfd_t){0});
    }
    notifier_record_loans(&engine.journal);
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
    if (policy.count)
        glue_send("node", "actions_stalled", "", (value_t){.gauge = engine.stalled}, 0);
    return 0;
}

static int configure(oconfig_item_t *block) {
    return notifier_configure(&policy, block) ? 0 : -1;
}

static int start_worker(void) {
    TEXT_COPY(engine.boot_id, node_boot_id("").text);
    engine.journal = (struct decision_journal){source->run_dir, .state_dir = source->state_dir};
    engine_restore(&engine);
    bool live = VEC_FIND(action, &policy, !action_is_dry(&policy, action));
    source->actions->mode = ACTIONS_MODE_NAMES[live ? ACTIONS_LIVE : ACTIONS_DRY_RUN];
    source->actions->refuses_jobs = policy.refuse_jobs && (policy.refuse_live || !policy.dry_run);
    /* With this, a first sample that never comes is a stall too. */
    view.timing = (struct sample_timing){clock_uptime(),
                                         .interval = CDTIME_T_TO_DOUBLE(plugin_get_interval())};
    wakeup = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    notifier_start_lender(source, &policy.exempt);
    working = wakeup >= 0;
    int error = working ? plugin_thread_create(&worker, work, NULL, "slotmem actions") : errno;
    if (!error)
        return 0;
    working = false;
    log_line(LOG_ERR, "cannot start its thread: %s", strerror(error));
    return -1;
}

static int start(void) {
    if (!policy.count || source)
        return 0;
    source = find_source();
    if (!source) {
        log_line(LOG_ERR, "option Action: expects LoadPlugin slotmem, of the same release");
        return -1;
    }
    if (!notifier_link(&policy, source->rules) || !glue_register_types())
        return -1;
    return glue_is_test_run() ? 0 : start_worker();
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
