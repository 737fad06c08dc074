#include "sample/users.h"

#include "linux/node.h"

/* A name that was not found is tried again, since the directory service may have been down. */
static const double RETRY_SECONDS = 60;

static void look_up(void *data) {
    struct user *user = data;
    node_user_name(user->uid, user->name, sizeof user->name);
}

static bool is_due(const struct user *user, double now) {
    return !user->name[0] ||
           (!user_name_is_known(user->name) && now - user->looked_up_at >= RETRY_SECONDS);
}

void users_name(struct task **lookup, struct pass *pass, struct ledger *ledger) {
    VEC_EACH (job, &ledger->jobs)
        ledger_note_user(ledger, job->identity.user);
    for (;;) {
        const struct user *due =
            *lookup ? NULL : VEC_FIND(user, &ledger->users, is_due(user, pass->now));
        struct user *question = due ? malloc(sizeof *question) : NULL;
        if (question)
            *question = *due;
        const struct user *answer = pass_run_task(pass, lookup, look_up, free, question);
        if (!answer)
            return;
        struct user *user = ledger_user(ledger, answer->uid);
        TEXT_COPY(user->name, answer->name);
        user->looked_up_at = pass->now;
        task_release(lookup);
    }
}
