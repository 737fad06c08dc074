#include "account/definitions.h"

const char *const DEFINED_NAMES[] = {"alert", "action", "setting"};

static bool defines(const struct definition *definition, enum defined kind, const char *name) {
    return definition->kind == kind && strcasecmp(definition->name, name) == 0;
}

static bool wins_over(const struct definition *later, const struct definition *earlier) {
    return !later->policy[0] || (!strcasecmp(earlier->policy, WEAKEST_POLICY) &&
                                 strcasecmp(later->policy, WEAKEST_POLICY) != 0);
}

bool definitions_add(definitions *all, enum defined kind, const char *name, const char *policy,
                     bool for_jobs) {
    struct definition added = {kind, .for_jobs = for_jobs};
    TEXT_COPY(added.name, name);
    TEXT_COPY(added.policy, policy);
    const struct definition *place = VEC_ADD(all, added);
    return place && definitions_winner(all, kind, name) == place;
}

const struct definition *definitions_find(const definitions *all, enum defined kind,
                                          const char *name, const char *policy) {
    return VEC_FIND(each, all, defines(each, kind, name) && !strcasecmp(each->policy, policy));
}

const struct definition *definitions_winner(const definitions *all, enum defined kind,
                                            const char *name) {
    const struct definition *winner = NULL;
    VEC_EACH (each, all)
        if (defines(each, kind, name) && (!winner || wins_over(each, winner)))
            winner = each;
    return winner;
}

bool definition_is_overridden(const definitions *all, const struct definition *definition) {
    return definition->policy[0] && definitions_find(all, definition->kind, definition->name, "");
}

size_t definitions_count(const definitions *all, enum defined kind, bool by_site) {
    size_t count = 0;
    VEC_EACH (each, all)
        count += each->kind == kind && !each->policy[0] == by_site &&
                 definitions_winner(all, kind, each->name) == each;
    return count;
}
