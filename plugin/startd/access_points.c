#include "startd/access_points.h"

#include "base/task.h"
#include "condor/client.h"

/* Each node of a large pool asks, so it soon does that only as often as it sends its own ad. */
static const double FIRST_WAIT_SECONDS = 2, LONGEST_WAIT_SECONDS = 300, TIMEOUT_SECONDS = 30;

static void ask(void *data) {
    struct access_points *found = data;
    struct condor collector = {.as_caller = true, .timeout_seconds = TIMEOUT_SECONDS};
    AUTO_FREE char *rows = CONDOR_RUN(&collector, "condor_status", "-schedd", "-constraint",
                                      "SlotmemSecondStart =?= true", "-af:V", "Name");
    found->known = rows;
    for (char *rest = rows, *cell, name[FULL_NAME_SIZE]; ads_row(&rest, &cell, 1);) {
        ads_string(cell, '\0', name, sizeof name);
        if (name[0] && strlen(found->names) + strlen(name) + 2 < sizeof found->names)
            TEXT_APPEND(found->names, "%s%s", found->names[0] ? "," : "", name);
    }
}

void access_points_turn(struct access_points *latest, double now) {
    static struct task *asking;
    static double wait, ask_at;
    const struct access_points *answer = task_result(asking, 0);
    if (answer && answer->known)
        *latest = *answer;
    if (answer)
        task_release(&asking);
    struct access_points *found = !asking && now >= ask_at ? calloc(1, sizeof *found) : NULL;
    if (!found)
        return;
    asking = task_start(ask, free, found);
    wait = fmin(fmax(2 * wait, FIRST_WAIT_SECONDS), LONGEST_WAIT_SECONDS);
    ask_at = now + wait;
}
