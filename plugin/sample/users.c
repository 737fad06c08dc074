#include "sample/users.h"

#include "linux/node.h"

/* A name that was not found is tried again, since the directory service may have been down. */
static const double RETRY_SECONDS = 60;

static void look_up(void *data) {
    struct user *user = data;
    node_user_name(user->uid, user->name, sizeof user->name);
}

static bool take_name(struct task **lookup, struct ledger *ledger, const struct user *named) {
    if (!named)
        return false;
    struct user *user = ledger_user(ledger, named->uid);
    if (user)
        TEXT_COPY(user->name, named->name);
    task_release(lookup);
    return true;
}

void users_name(struct task **lookup, struct pass *pass, struct ledger *ledger) {
    VEC_EACH (job, &ledger->jobs)
        ledger_note_user(ledger, job->identity.user);
    if (*lookup && !take_name(lookup, ledger, task_result(*lookup, 0)))
        return;
    VEC_EACH (user, &ledger->users) {
        bool due = !user->name[0] || (!user_name_is_known(user->name) &&
                                      ledger->now - user->looked_up_at >= RETRY_SECONDS);
        struct user *question = due ? malloc(sizeof *question) : NULL;
        if (!question)
            continue;
        user->looked_up_at = ledger->now;
        *question = *user;
        *lookup = task_start(look_up, free, question);
        if (!take_name(lookup, ledger, pass_await(pass, *lookup)))
            return;
    }
}
