#include "action/exempt.h"

#include <fnmatch.h>

bool globs_add(char globs[GLOBS_SIZE], const char *more) {
    return text_append(globs, GLOBS_SIZE, "%s%s", globs[0] && more[0] ? " " : "", more);
}

/* Whether the glob's plain beginning agrees with "NAME@", so that some domain might match. */
static bool could_match(const char *glob, const char *name) {
    char start[NAME_SIZE + 1];
    TEXT_FORMAT(start, "%s@", name);
    size_t plain = strcspn(glob, "*?[\\");
    return !name[0] || !strncasecmp(glob, start, plain < strlen(start) ? plain : strlen(start));
}

/* Only a glob that has a character of `full_if_any` is also tried on the name with its domain. */
static enum exemption match(const char *globs, const char *name, const char *full_name,
                            const char *full_if_any, enum exemption found) {
    char copy[GLOBS_SIZE];
    /* Names are kept as labels, in which o'brien is o_brien, so the globs must be spelt alike. */
    TEXT_LABEL(copy, globs);
    for (size_t i = 0; copy[i]; i++)
        if (strchr(" *?[]!^\\", globs[i]))
            copy[i] = globs[i];
    enum exemption result = EXEMPT_NO;
    for (char *rest, *glob = strtok_r(copy, " ", &rest); glob; glob = strtok_r(NULL, " ", &rest)) {
        bool full = strpbrk(glob, full_if_any);
        if ((name[0] && !fnmatch(glob, name, FNM_CASEFOLD)) ||
            (full && full_name[0] && !fnmatch(glob, full_name, FNM_CASEFOLD)))
            return found;
        if (full ? !full_name[0] && could_match(glob, name) : !name[0])
            result = EXEMPT_MAYBE;
    }
    return result;
}

enum exemption exemption_of(const struct exemptions *exempt, const struct identity *who) {
    enum exemption owner = match(exempt->owners, who->owner, who->user, "@", EXEMPT_OWNER);
    enum exemption slot = match(exempt->slots, who->slot, who->name, "@*?[", EXEMPT_SLOT);
    return owner > slot ? owner : slot;
}
