/* Who has defined each alert, action and setting in collectd's config: the site, or a block that
 * says `Policy "NAME"`. A policy's definition is only a default. */
#pragma once

#include "account/subject.h"

/* This policy has no actions and looser alerts, so it gives way to every other. */
#define WEAKEST_POLICY "watch-only"

enum defined { DEFINED_ALERT, DEFINED_ACTION, DEFINED_SETTING };

/* "alert", "action" and "setting". */
extern const char *const DEFINED_NAMES[];

struct definition {
    enum defined kind;
    char name[NAME_SIZE];
    char policy[NAME_SIZE]; /* It is "" for the site's own. */
    bool for_jobs;          /* It is an alert about jobs. */
};

typedef VEC(struct definition) definitions;

/* Returns whether the new definition is now the one in force. The site's wins over a policy's. Of
 * two by the site the later wins, and of two by policies the earlier. */
bool definitions_add(definitions *all, enum defined kind, const char *name, const char *policy,
                     bool for_jobs);

/* Returns that policy's definition, whether it is in force or not, or NULL. */
const struct definition *definitions_find(const definitions *all, enum defined kind,
                                          const char *name, const char *policy);

/* Returns the definition in force, or NULL. */
const struct definition *definitions_winner(const definitions *all, enum defined kind,
                                            const char *name);

/* Whether this is a policy's definition that the site has replaced. */
bool definition_is_overridden(const definitions *all, const struct definition *definition);

/* How many of that kind are in force from the site, or else from policies. */
size_t definitions_count(const definitions *all, enum defined kind, bool by_site);
