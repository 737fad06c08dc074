/* HTCondor 23.9 answers a cron job's `update:true` with the daemon's ad alone, and a reopened
 * node would look closed for minutes. There, a program has the slots' ads sent. */
#include "base/child.h"
#include "base/log.h"
#include "base/task.h"
#include "cli/classad.h"

#include <stdlib.h>
#include <unistd.h>

enum { MAX_TRIES = 5 };
static const double TIMEOUT_SECONDS = 30, RETRY_SECONDS = 5;

struct attempt {
    char *program;
    struct child_result result;
};

static void attempt_run(void *data) {
    struct attempt *attempt = data;
    char *arguments[] = {attempt->program, NULL};
    attempt->result = child_run(&(struct child_request){arguments, environ, TIMEOUT_SECONDS, 0});
    free(attempt->result.output);
}

static void take_result(struct nudge *nudge, double now) {
    const struct attempt *attempt = task_result(nudge->running, 0);
    if (!attempt)
        return;
    if (!child_succeeded(&attempt->result)) {
        char how[80];
        child_describe(&attempt->result, TIMEOUT_SECONDS, how, sizeof how);
        log_line(LOG_WARNING, "%s failed (%s), so the collector may lag", nudge->program, how);
        nudge->wanted |= ++nudge->failures < MAX_TRIES;
        nudge->not_before = now + RETRY_SECONDS;
    }
    task_release(&nudge->running);
}

void classad_nudge(struct nudge *nudge, bool news, double now) {
    if (news) {
        nudge->wanted = nudge->program != NULL;
        nudge->failures = 0;
    }
    take_result(nudge, now);
    if (!nudge->wanted || nudge->running || now < nudge->not_before)
        return;
    struct attempt *attempt = calloc(1, sizeof *attempt);
    if (!attempt)
        return;
    attempt->program = nudge->program;
    nudge->running = task_start(attempt_run, free, attempt);
    nudge->wanted = !nudge->running;
}
