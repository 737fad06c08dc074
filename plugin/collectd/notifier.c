/* The notification plugin, notify_slotmem.so. Anyone who reaches collectd can send a notification,
 * so one only wakes the worker, which goes by the read plugin's own latest sample. */
#include "collectd/notifier.h"

#include "action/mode.h"
#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "linux/node.h"

#include <dlfcn.h>
#include <poll.h>
#include <pthread.h>
#include <sys/eventfd.h>

const char PLUGIN_NAME[] = "notify_slotmem";

enum { IDLE_MILLISECONDS = 1000, BUSY_MILLISECONDS = 50 };

static const double STOPPING_SECONDS = 3;

static struct policy policy;
static struct engine engine = {.policy = &policy, .clock = clock_uptime};
static const struct view_source *source;
static pthread_t worker;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int bell = -1; /* Open while the worker runs. */
static tips waiting;
static bool stopping;

static const struct view_source *find_source(void) {
    void *reader = dlopen("slotmem.so", RTLD_NOW | RTLD_NOLOAD);
    const struct view_source *found = reader ? dlsym(reader, VIEW_SOURCE_NAME) : NULL;
    if (reader)
        dlclose(reader);
    return found && found->subject_size == sizeof(struct subject) ? found : NULL;
}

static void *work(void *unused) {
    struct view view = {0};
    for (bool busy = false, last = false; !last;) {
        eventfd_t rings;
        if (poll(&(struct pollfd){bell, POLLIN, 0}, 1,
                 busy ? BUSY_MILLISECONDS : IDLE_MILLISECONDS) > 0)
            eventfd_read(bell, &rings);
        pthread_mutex_lock(&lock);
        tips taken = waiting;
        waiting = (tips){0};
        last = stopping;
        pthread_mutex_unlock(&lock);
        if (!last && source->refresh(&view)) {
            VEC_EACH (tip, &taken)
                engine_take_tip(&engine, tip, &view, clock_uptime());
            busy = engine_turn(&engine, &view, clock_uptime());
        }
        VEC_FREE(&taken);
    }
    VEC_FREE(&view.jobs);
    engine_stop(&engine, STOPPING_SECONDS);
    return unused;
}

static int take_notification(const notification_t *notice, user_data_t *unused) {
    (void)unused;
    struct tip tip;
    if (!text_equal(notice->plugin, "slotmem"))
        return 0;
    bool is_tip = notifier_read_tip(notice, &tip);
    pthread_mutex_lock(&lock);
    if (bell >= 0 && is_tip)
        tips_add(&waiting, &tip);
    if (bell >= 0)
        eventfd_write(bell, 1);
    pthread_mutex_unlock(&lock);
    return 0;
}

static int send_counters(void) {
    static const char *const COUNTERS[COUNTED_OUTCOMES] = {
        [OUTCOME_DONE] = "actions_done",
        [OUTCOME_FAILED] = "actions_failed",
        [OUTCOME_REFUSED] = "actions_refused",
        [OUTCOME_DRY_RUN] = "actions_dry_run",
    };
    for (size_t action = 0; action < policy.count; action++)
        for (size_t outcome = 0; outcome < COUNTED_OUTCOMES; outcome++)
            glue_send("node", COUNTERS[outcome], policy.actions[action].name,
                      (value_t){.derive = (derive_t)engine.outcomes[action][outcome]}, 0);
    return 0;
}

static int configure(oconfig_item_t *block) {
    return notifier_configure(&policy, block) ? 0 : -1;
}

static int start_worker(void) {
    AUTO_CLOSE int proc = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
    node_read_boot_id(proc, engine.boot_id, sizeof engine.boot_id);
    engine.dirs = (struct script_dirs){source->run_dir, source->state_dir};
    engine_restore(&engine);
    *source->actions_mode = ACTIONS_MODE_NAMES[policy.dry_run ? ACTIONS_DRY_RUN : ACTIONS_LIVE];
    pthread_mutex_lock(&lock);
    bell = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    int error = bell < 0 ? errno : plugin_thread_create(&worker, work, NULL, "slotmem actions");
    if (error) {
        file_close(&bell);
        bell = -1;
    }
    pthread_mutex_unlock(&lock);
    if (error)
        log_line(LOG_ERR, "cannot start its thread: %s", strerror(error));
    return error ? -1 : 0;
}

static int start(void) {
    if (!policy.count || bell >= 0)
        return 0;
    source = find_source();
    if (!source) {
        log_line(LOG_ERR, "option Action: expects LoadPlugin slotmem, of the same release");
        return -1;
    }
    if (!notifier_link(&policy, source->rules) || !glue_register_types())
        return -1;
    for (size_t i = 0; i < policy.count; i++)
        if (action_follows_threshold(&policy.actions[i]) && !plugin_is_loaded("threshold")) {
            log_line(LOG_ERR, "option OnThreshold in action \"%s\": expects LoadPlugin threshold",
                     policy.actions[i].name);
            return -1;
        }
    return glue_is_test_run() ? 0 : start_worker();
}

static int stop(void) {
    pthread_mutex_lock(&lock);
    stopping = true;
    bool running = bell >= 0;
    if (running)
        eventfd_write(bell, 1);
    pthread_mutex_unlock(&lock);
    if (running)
        pthread_join(worker, NULL);
    pthread_mutex_lock(&lock);
    file_close(&bell);
    bell = -1;
    VEC_FREE(&waiting);
    pthread_mutex_unlock(&lock);
    policy_free(&policy);
    return 0;
}

void module_register(void) {
    plugin_register_complex_config(PLUGIN_NAME, configure);
    plugin_register_init(PLUGIN_NAME, start);
    plugin_register_read(PLUGIN_NAME, send_counters);
    plugin_register_notification(PLUGIN_NAME, take_notification, NULL);
    plugin_register_shutdown(PLUGIN_NAME, stop);
}
