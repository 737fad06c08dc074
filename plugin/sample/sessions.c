#include "sample/sessions.h"

#include "linux/proc.h"

void sessions_read(struct pass *pass, struct ledger *ledger) {
    VEC_EACH (job, &ledger->jobs) {
        struct job_session *session = &job->session;
        const struct identity *who = &job->subject.who;
        if (!session->path[0])
            continue;
        int error = cgroup_read(&pass->host->cgroups, session->path, &session->memory);
        pass_ran_short(pass, error);
        /* The slot's next job has the same path, so this one must outlive the reading. */
        session->readable = !error && job->state == JOB_RUNNING &&
                            proc_is_alive(pass->host->proc, who->starter, who->starter_ticks);
        session->past_unseen = pass->number == 1;
        if (job->state != JOB_RUNNING)
            session->path[0] = '\0';
    }
}
