#include "account/subject.h"

bool identity_is_node(const struct identity *who) {
    return !who->starter && !who->slot[0] && !who->job_id[0];
}

bool identity_same_run(const struct identity *a, const struct identity *b) {
    return a->starter == b->starter && a->starter_ticks == b->starter_ticks;
}

struct formatted identity_describe(const struct identity *who) {
    struct formatted out = {"the node"};
    if (identity_is_node(who))
        return out;
    TEXT_FORMAT(out.text, "%s%s", who->job_id[0] ? "job " : "an unknown job", who->job_id);
    if (who->owner[0])
        TEXT_APPEND(out.text, " of %s", who->owner);
    if (who->slot[0])
        TEXT_APPEND(out.text, " in %s", who->slot);
    return out;
}
