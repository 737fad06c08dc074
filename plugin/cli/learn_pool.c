#include "cli/learn.h"

#include "base/system.h"

#include <sys/mman.h>

/* Nodes come and go slowly, and a large pool's collector should not be asked on each pass. */
enum { CACHE_SECONDS = 600, BINDING_CACHE_SECONDS = 60 };

struct ceiling {
    uint64_t key;
    double mib, asked;
};

static VEC(struct ceiling) ceilings;

/* With no requests, only the kind of slot decides a match, and not what is free in it just now. */
static const char NO_REQUESTS[] =
    "\nRequestMemory = 0\nRequestCpus = 0\nRequestDisk = 0\nRequestGPUs = 0\n";

/* Returns a file with the job's ad, for `condor_status -target`, or -1. */
static int write_target(struct condor *condor, const struct sibling *job, const char *requests) {
    AUTO_FREE char *ad =
        CONDOR_RUN(condor, "condor_q", "-long", FORMAT("%u.%u", job->cluster, job->proc));
    size_t length = ad ? strlen(ad) : 0;
    while (length && ad[length - 1] == '\n')
        length--;
    int file = length ? memfd_create("job", MFD_CLOEXEC) : -1;
    if (file < 0 || (file_write_all(file, ad, length) == 0 &&
                     file_write_all(file, requests, strlen(requests)) == 0))
        return file;
    close(file);
    return -1;
}

/* A pool's largest slot is often kept for special jobs, so those that would take this one count
 * first. If none would, it cannot start at any size, and the others will do for now. */
static double ask_pool(struct learning *learning, const struct sibling *job) {
    AUTO_CLOSE int target = write_target(&learning->condor, job, NO_REQUESTS);
    if (target < 0)
        return NAN;
    /* A startd rounds a request up to 128 MiB, and that must still fit. */
    AUTO_FREE char *slots =
        CONDOR_RUN(&learning->condor, "condor_status", "-target",
                   FORMAT("/proc/%d/fd/%d", getpid(), target), "-constraint",
                   "DynamicSlot =!= true", "-af:t", "(MY.START && TARGET.Requirements) =?= true",
                   FORMAT("int(min({%s, ifThenElse(MY.PartitionableSlot =?= true, "
                          "int(MY.TotalSlotMemory / 128) * 128, MY.Memory)}))",
                          learning->max_request));
    double willing = NAN;
    double any = NAN;
    for (char *rest = slots, *cells[2]; ads_row(&rest, cells, COUNT_OF(cells));) {
        any = fmax(any, ads_number(cells[1]));
        if (text_equal(cells[0], "true"))
            willing = fmax(willing, ads_number(cells[1]));
    }
    if (slots && isnan(any))
        TEXT_COPY(learning->condor.problem,
                  "the collector knows no slot, or SLOTMEM_MAX_REQUEST_MEMORY is no number of MiB");
    return isnan(willing) ? any : willing;
}

/* A site's START may refuse large requests, and its largest slot may have too few cores. Returns
 * the size if some slot would start the job at that size, and otherwise 0. */
static double ask_start(struct learning *learning, const struct sibling *job, double mib) {
    AUTO_CLOSE int target =
        write_target(&learning->condor, job, FORMAT("\nRequestMemory = %.0f\n", mib));
    AUTO_FREE char *slots =
        target < 0 ? NULL
                   : CONDOR_RUN(&learning->condor, "condor_status", "-target",
                                FORMAT("/proc/%d/fd/%d", getpid(), target), "-constraint",
                                "DynamicSlot =!= true", "-af",
                                ("(MY.START && MY.TotalSlotMemory >= TARGET.RequestMemory && "
                                 "MY.TotalSlotCpus >= (TARGET.RequestCpus ?: 1)) =?= true"));
    return !slots ? NAN : strstr(slots, "true") ? mib : 0;
}

/* Asks for the largest slot if `mib` is 0, and otherwise whether a job of that size could start. */
static double ask_or_recall(struct learning *learning, const struct sibling *job, double mib,
                            double wanted_mib) {
    double now = clock_uptime();
    uint64_t key = job->cluster_key ^
                   text_hash(learning->max_request, strlen(learning->max_request)) ^
                   (uint64_t)mib << 32;
    VEC_KEEP(each, &ceilings,
             now - each->asked < (each->key == key && each->mib < wanted_mib ? BINDING_CACHE_SECONDS
                                                                             : CACHE_SECONDS));
    const struct ceiling *known = VEC_FIND(each, &ceilings, each->key == key);
    if (known)
        return known->mib;
    double answer = mib ? ask_start(learning, job, mib) : ask_pool(learning, job);
    if (!isnan(answer))
        VEC_ADD(&ceilings, (struct ceiling){key, answer, now});
    return answer;
}

double learn_cap_mib(struct learning *learning, const struct sibling *job, double wanted_mib) {
    double largest = ask_or_recall(learning, job, 0, wanted_mib);
    double size = fmin(largest, wanted_mib);
    return largest > 0 ? ask_or_recall(learning, job, size, size) : largest;
}
