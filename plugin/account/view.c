#include "account/view.h"

const struct subject *view_find(const struct view *view, const struct identity *who) {
    if (identity_is_node(who))
        return &view->node;
    return VEC_FIND(job, &view->jobs, identity_same_run(&job->who, who));
}
