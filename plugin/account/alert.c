#include "account/alert.h"

/* Samples jitter. Without some slack, `For 30` at an interval of 10 could take 40 s. */
static const double JITTER_SHARE = 0.05;

/* A job that has no cgroup after this long will not get one. */
static const double STARTING_SECONDS = 120;

int alert_find(const struct alert_rules *rules, const char *name) {
    const struct alert_rule *found = VEC_FIND(rule, rules, strcasecmp(rule->name, name) == 0);
    return found ? (int)(found - rules->at) : -1;
}

bool alert_is_for_jobs(const struct alert_rule *rule) {
    return VEC_FIND(condition, rule, value_is_of_slot(condition->value));
}

bool alert_uses(const struct alert_rule *rule, enum value value) {
    return VEC_FIND(condition, rule, condition->value == value);
}

static bool is_room(enum value value) {
    return value == NODE_AVAILABLE || value == NODE_HEADROOM || value == NODE_SWAP_FREE;
}

bool alert_means_room(const struct alert_rule *rule) {
    return !VEC_FIND(condition, rule, !condition->above || !is_room(condition->value));
}

static double bound_of(const struct condition *condition, const double values[VALUE_COUNT]) {
    enum value whole = value_is_of_slot(condition->value) ? SLOT_ALLOCATED : NODE_TOTAL;
    return amount_of(condition->bound, values[whole]);
}

enum truth alert_test(const struct alert_rule *rule, const double values[VALUE_COUNT]) {
    /* A job with no process is starting or exiting, and that must not clear its alerts. */
    if (alert_is_for_jobs(rule) && (isnan(values[SLOT_ALLOCATED]) || values[SLOT_LIVE] == 0))
        return TRUTH_UNKNOWN;
    enum truth all = TRUTH_YES;
    VEC_EACH (condition, rule) {
        double value = values[condition->value];
        double bound = bound_of(condition, values);
        if (isnan(value) || isnan(bound))
            return TRUTH_UNKNOWN;
        if (condition->above ? value <= bound : value >= bound)
            all = TRUTH_NO;
    }
    return all;
}

enum alert_change alert_step(const struct alert_rule *rule, struct alert_timer *timer,
                             enum truth now, double elapsed) {
    bool unbroken = timer->now == now;
    timer->now = now;
    if (now == TRUTH_UNKNOWN)
        return ALERT_SAME;
    if (now != timer->last)
        timer->seconds = 0;
    else if (unbroken)
        timer->seconds += elapsed;
    timer->last = now;
    double wanted = timer->firing ? rule->clear_for_seconds : rule->for_seconds;
    double slack = unbroken ? elapsed * JITTER_SHARE : 0;
    if (timer->firing == (now == TRUTH_YES) || timer->seconds + slack < wanted)
        return ALERT_SAME;
    timer->firing = !timer->firing;
    return timer->firing ? ALERT_RAISED : ALERT_CLEARED;
}

void alert_explain(const struct alert_rule *rule, const struct alert_timer *timer,
                   const double values[VALUE_COUNT], char *out, size_t size) {
    out[0] = '\0';
    VEC_EACH (condition, rule) {
        enum unit unit = VALUES[condition->value].unit;
        double value = values[condition->value];
        double bound = bound_of(condition, values);
        bool holds = condition->above ? value > bound : value < bound;
        text_append(out, size, "%s is %s (%s%s %s), ", value_name(condition->value).text,
                    show(value, unit).text, holds ? "" : "not ",
                    condition->above ? "above" : "below", show(bound, unit).text);
    }
    text_append(out, size, "for %s", show(timer->seconds, UNIT_SECONDS).text);
}

static bool needs_exceeding(const struct condition *condition, const double values[VALUE_COUNT]) {
    double bound = bound_of(condition, values);
    switch (condition->above ? condition->value : VALUE_COUNT) {
    case SLOT_USED_RATIO:
        return bound >= 1;
    case SLOT_USED:
        return bound >= values[SLOT_ALLOCATED] && condition->bound.is_share;
    case SLOT_EXCEEDED:
    case SLOT_EXCEEDED_SECONDS:
    case NODE_EXCEEDED:
    case NODE_EXCEEDED_SLOTS:
        return bound >= 0;
    default:
        return false;
    }
}

const char *alert_obstacle(const struct alert_rule *rule, const double values[VALUE_COUNT]) {
    bool capped = values[SLOT_LIMIT] <= values[SLOT_ALLOCATED] && values[NODE_SWAP_TOTAL] == 0;
    bool started = values[SLOT_RUNNING_SECONDS] > STARTING_SECONDS && values[SLOT_LIVE] > 0;
    VEC_EACH (condition, rule) {
        enum value value = condition->value;
        if (capped && needs_exceeding(condition, values))
            return "under a hard limit a job is killed before it exceeds, unless a process is "
                   "outside its cgroup; watch slot_seconds-to_limit instead";
        if (started && isnan(values[value == SLOT_TO_LIMIT ? SLOT_LIMIT : value]) &&
            (value == SLOT_TO_LIMIT || value == SLOT_LIMIT || value == SLOT_CACHE ||
             value == SLOT_STALL))
            return "it needs a value that the jobs' cgroups do not give here";
    }
    return NULL;
}
