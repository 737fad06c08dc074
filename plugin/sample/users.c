#include "base/task.h"
#include "base/text.h"
#include "linux/node.h"
#include "sample/steps.h"

/* The directory may have been out of reach. */
static const double RETRY_SECONDS = 60;

static void look_up(void *data) {
    struct user *user = data;
    node_user_name(user->uid, user->name, sizeof user->name);
}

static bool take_name(struct sampler *sampler, const struct user *named) {
    if (!named)
        return false;
    struct user *user = ledger_user(&sampler->ledger, named->uid);
    if (user)
        TEXT_COPY(user->name, named->name);
    task_release(&sampler->naming);
    return true;
}

void users_name(struct sampler *sampler) {
    VEC_EACH (job, &sampler->ledger.jobs)
        ledger_note_user(&sampler->ledger, job->uid);
    if (sampler->naming && !take_name(sampler, task_result(sampler->naming, 0)))
        return;
    VEC_EACH (user, &sampler->ledger.users) {
        bool due = !user->name[0] || (!user_name_is_known(user->name) &&
                                      sampler->ledger.now - user->looked_up_at >= RETRY_SECONDS);
        struct user *question = due ? malloc(sizeof *question) : NULL;
        if (!question)
            continue;
        user->looked_up_at = sampler->ledger.now;
        *question = *user;
        sampler->naming = task_start(look_up, free, question);
        if (!take_name(sampler, sampler_await(sampler, sampler->naming)))
            return;
    }
}
