#include "startd/nudge.h"

#include "base/child.h"
#include "base/system.h"
#include "base/task.h"

enum { MAX_TRIES = 5, TIMEOUT_SECONDS = 30, RETRY_SECONDS = 5 };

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

void nudge_turn(const char *program, bool due) {
    static struct task *running;
    static bool wanted;
    wanted |= due;
    if (task_result(running, 0))
        task_release(&running);
    char *copy = wanted && !running ? strdup(program) : NULL;
    if (copy) {
        running = task_start(run_with_retries, free, copy);
        wanted = !running;
    }
}
