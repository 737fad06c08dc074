#include "startd/access_points.h"

#include "base/task.h"
#include "condor/client.h"

/* Each node of a large pool asks, so it soon does that only as often as it sends its own ad. */
static const double FIRST_WAIT_SECONDS = 2, LONGEST_WAIT_SECONDS = 300, TIMEOUT_SECONDS = 30;

struct question {
    bool answered;
    struct access_points found;
};

static void ask(void *data) {
    struct question *question = data;
    struct condor collector = {.as_caller = true, .timeout_seconds = TIMEOUT_SECONDS};
    AUTO_FREE char *rows = CONDOR_RUN(&collector, "condor_status", "-schedd", "-constraint",
                                      "SlotmemSecondStart =?= true", "-af:V", "Name");
    char *names = question->found.names, name[FULL_NAME_SIZE];
    question->answered = rows;
    for (char *rest = rows, *cell; ads_row(&rest, &cell, 1);) {
        ads_string(cell, '\0', name, sizeof name);
        if (name[0] && strlen(names) + strlen(name) + 2 < sizeof question->found.names)
            TEXT_APPEND(question->found.names, "%s%s", names[0] ? "," : "", name);
    }
}

void access_points_turn(struct access_points *known, double now) {
    static struct task *asking;
    static double wait, ask_at;
    const struct question *done = task_result(asking, 0);
    if (done && done->answered)
        *known = done->found;
    if (done)
        task_release(&asking);
    struct question *question = !asking && now >= ask_at ? calloc(1, sizeof *question) : NULL;
    if (!question)
        return;
    asking = task_start(ask, free, question);
    wait = fmin(fmax(2 * wait, FIRST_WAIT_SECONDS), LONGEST_WAIT_SECONDS);
    ask_at = now + wait;
}
