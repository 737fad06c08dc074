#include "account/pss.h"

#include <sys/param.h>

enum {
    PAGE_BYTES = 4096,
    /* Half of the accuracy that is promised: 2% or 4 MiB. */
    LEAST_TOLERANCE = 2 << 20,
    TOLERANCE_DIVISOR = 100,
    /* Sharing can also change in ways that no counter shows, so uncertainty keeps creeping up. */
    AGEING_DIVISOR = 32,
};

static int64_t positive(int64_t number) {
    return number > 0 ? number : 0;
}

static int64_t all_of(struct pages pages) {
    return pages_in_ram(pages) + pages.swap;
}

int64_t pages_in_ram(struct pages pages) {
    return pages.anon + pages.shmem + pages.huge + pages.locked;
}

void pages_add(struct pages *sum, struct pages more) {
    sum->anon += more.anon;
    sum->shmem += more.shmem;
    sum->swap += more.swap;
    sum->huge += more.huge;
    sum->locked += more.locked;
}

int64_t pss_begin(struct pss *pss, struct pages mapped, bool forked) {
    *pss = (struct pss){.mapped = mapped, .basis = forked ? PSS_UNREAD : PSS_WHOLE};
    if (forked)
        return 0;
    pss->own = (struct pages){.anon = mapped.anon, .swap = mapped.swap};
    return all_of(mapped) - all_of(pss->own);
}

/* Lost pages are taken to have been the process's own, which errs low. */
static void lose(struct pages *own, struct pages before, struct pages after) {
    own->anon = positive(own->anon - positive(before.anon - after.anon));
    own->shmem = positive(own->shmem - positive(before.shmem - after.shmem));
    own->swap = positive(own->swap - positive(before.swap - after.swap));
    own->huge = positive(own->huge - positive(before.huge - after.huge));
    own->locked = positive(own->locked - positive(before.locked - after.locked));
}

static int64_t unbilled_anon(struct pages mapped, struct pages own) {
    return positive(mapped.anon + mapped.swap - own.anon - own.swap);
}

/* A shared page is at least half somebody else's. */
static int64_t most_shared(struct pages mapped, struct pages own) {
    return 2 * unbilled_anon(mapped, own);
}

int64_t pss_follow(struct pss *pss, struct pages mapped, uint64_t faults) {
    struct pages before = pss->mapped;
    int64_t shared = most_shared(before, pss->own);
    int64_t aged = unbilled_anon(before, pss->own) / AGEING_DIVISOR;
    int64_t uncertainty =
        llabs(before.shmem - mapped.shmem) + llabs(before.huge - mapped.huge) +
        llabs(before.locked - mapped.locked) +
        positive(before.shmem + before.huge - pss->own.shmem - pss->own.huge) / AGEING_DIVISOR;
    int64_t grown = positive(mapped.anon - before.anon);
    int64_t swapped = llabs(before.swap - mapped.swap);
    lose(&pss->own, before, mapped);
    pss->mapped = mapped;
    if (pss->basis == PSS_PRIVATE && !swapped)
        pss->own.anon += grown;
    if (pss->basis != PSS_WHOLE)
        return 0;

    /* What moves to or from swap may be the shared part. */
    int64_t moved_shared = MIN(shared, swapped);
    pss->own.anon += mapped.swap < before.swap ? positive(grown - moved_shared) : grown;
    pss->own.swap += positive(mapped.swap - before.swap - moved_shared);
    /* Any fault may have copied a shared page: one huge page can explain all of the growth. */
    int64_t copied = (int64_t)faults * PAGE_BYTES;
    int64_t unshared = aged + MIN(shared, copied + positive(before.anon - mapped.anon));
    unshared = MIN(unshared, pss->unaccounted);
    pss->unaccounted += 2 * moved_shared - unshared;
    return uncertainty + moved_shared + unshared;
}

int64_t pss_end(struct pss *pss) {
    int64_t own = all_of(pss->own);
    int64_t uncertainty =
        pss->basis == PSS_WHOLE ? MIN(own, positive(all_of(pss->mapped) - own)) + pss->own.huge : 0;
    *pss = (struct pss){0};
    return uncertainty;
}

void pss_settle(struct pss *pss, struct pages then, struct pages own) {
    *pss = (struct pss){.mapped = then, .own = own, .unaccounted = most_shared(then, own)};
}

void pss_settle_alone(struct pss *pss, int64_t anon, int64_t own_anon) {
    /* A shared page counts a half at most, so at least this much is private. */
    pss->own = (struct pages){.anon = positive(2 * own_anon - anon)};
    pss->mapped.anon = anon;
    pss->basis = PSS_PRIVATE;
}

int64_t pss_unbilled(const struct pss *pss) {
    return pss->basis == PSS_WHOLE ? 0 : positive(all_of(pss->mapped) - all_of(pss->own));
}

void pss_disown(struct pss *pss) {
    pss->own = (struct pages){0};
    pss->basis = PSS_UNREAD;
}

int64_t pss_tolerance(int64_t job_bytes) {
    return MAX(job_bytes / TOLERANCE_DIVISOR, LEAST_TOLERANCE);
}
