#include "condor/job_attributes.h"

#include "base/common.h"

#define AS_ROW(name) {#name, sizeof #name - 1},
#define AS_LIST(name) "," #name

static const struct {
    const char *name;
    size_t length;
} NAMES[] = {JOB_ATTRIBUTES(AS_ROW)};

const char *const JOB_ATTRIBUTE_LIST = &JOB_ATTRIBUTES(AS_LIST)[1];

const char *job_attribute_name(enum job_attribute attribute) {
    return NAMES[attribute].name;
}

enum job_attribute job_attribute_find(const char *name) {
    size_t length = strlen(name);
    enum job_attribute found = 0;
    while (found < JOB_ATTRIBUTE_COUNT &&
           (NAMES[found].length != length || ((NAMES[found].name[0] ^ name[0]) & ~' ') ||
            strcasecmp(NAMES[found].name, name) != 0))
        found++;
    return found;
}
