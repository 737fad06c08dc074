#include "startd/reconfig.h"

#include "base/task.h"
#include "condor/client.h"

#include <signal.h>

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

bool reconfig_must_end(void) {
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
