/* HTCondor 23.9 answers a cron job's `update:true` with the daemon's ad alone, so a reopened node
 * would look closed for minutes. The program given with --nudge has the slots' ads sent. */
#include "base/child.h"
#include "base/task.h"
#include "cli/classad.h"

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

void classad_update_collector(const char *program, bool news) {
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
