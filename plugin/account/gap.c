#include "account/gap.h"

static unsigned bit_if(bool condition, enum gap_cause cause) {
    return condition ? 1U << cause : 0;
}

unsigned gap_causes(const struct gap_facts *facts) {
    double gap = facts->condor_bytes - facts->used_bytes;
    double noise = fmax(4 * MIB, 0.05 * facts->used_bytes);
    if (isnan(gap))
        return 1U << GAP_UNKNOWN;
    if (fabs(gap) <= noise)
        return 1U << GAP_NONE;
    if (gap < 0)
        return 1U << GAP_STALE | bit_if(facts->shared_bytes > noise, GAP_UNMAPPED);
    unsigned causes = bit_if(facts->peak_bytes - facts->used_bytes > noise, GAP_MAXIMUM);
    if (facts->condor_bytes - facts->peak_bytes <= noise)
        return causes | 1U << GAP_MAXIMUM;
    return causes | 1U << GAP_SPIKE | bit_if(facts->cache_bytes > noise, GAP_CACHE) |
           bit_if(!facts->in_cgroup && facts->live_processes > 1, GAP_SHARED_TWICE) |
           bit_if(!facts->in_cgroup, GAP_MAPPED_FILES);
}
