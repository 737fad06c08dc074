#include "account/view.h"

bool view_copy(struct view *to, const struct view *from) {
    __typeof__(to->jobs) jobs = to->jobs;
    *to = *from;
    to->jobs = jobs;
    to->jobs.count = 0;
    VEC_EACH (job, &from->jobs) {
        struct subject *copy = VEC_PUSH(&to->jobs);
        if (!copy) {
            to->sequence = 0;
            return false;
        }
        *copy = *job;
    }
    return true;
}

const struct subject *view_find(const struct view *view, const struct identity *who) {
    if (identity_is_node(who))
        return &view->node;
    VEC_EACH (job, &view->jobs)
        if (identity_same_run(&job->who, who))
            return job;
    return NULL;
}
