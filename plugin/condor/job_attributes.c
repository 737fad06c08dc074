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

/* Most names in a history are of no interest, and the table turns them down at one look. */
static uint64_t lengths_by_initial[32];

__attribute__((constructor)) static void note_lengths(void) {
    for (size_t i = 0; i < JOB_ATTRIBUTE_COUNT; i++)
        lengths_by_initial[NAMES[i].name[0] % 32] |= UINT64_C(1) << NAMES[i].length % 64;
}

enum job_attribute job_attribute_find(const char *name) {
    size_t length = strlen(name);
    if (!(lengths_by_initial[(unsigned char)name[0] % 32] >> length % 64 & 1))
        return JOB_ATTRIBUTE_COUNT;
    enum job_attribute found = 0;
    while (found < JOB_ATTRIBUTE_COUNT &&
           (NAMES[found].length != length || ((NAMES[found].name[0] ^ name[0]) & ~' ') ||
            strcasecmp(NAMES[found].name, name) != 0))
        found++;
    return found;
}
