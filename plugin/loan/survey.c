#include "loan/survey.h"

#include "linux/proc.h"

/* In such steps, the startd's offer does not follow every ripple of the free memory. */
static const double OFFER_STEP_BYTES = 32 * MIB;

static bool add_unless_known(loans *all, const char *base, const struct dirent *found) {
    struct formatted path = text_formatted("%s/%s", base, found->d_name);
    return VEC_FIND(loan, all, loan->inode == found->d_ino) || strlen(path.text) >= CGROUP_SIZE ||
           VEC_ADD(all, loan_begin(path.text, found->d_ino));
}

/* A job can fill its slot long before a sample sees it. Its cgroup has an @ in its name. */
bool survey_list(loans *all, const struct host *host, const char *jobs_cgroup) {
    AUTO_CLOSE int base = jobs_cgroup[0] ? cgroup_open(&host->cgroups, jobs_cgroup) : -EINVAL;
    AUTO_CLOSEDIR DIR *dir = base < 0 ? NULL : file_open_dir(base, ".");
    bool known = dir || base == -ENOENT;
    VEC(uint64_t) inodes = {0};
    for (struct dirent *found; known && dir && (found = readdir(dir));)
        if (found->d_type == DT_DIR && strchr(found->d_name, '@'))
            known = VEC_ADD(&inodes, found->d_ino) && add_unless_known(all, jobs_cgroup, found);
    VEC_EACH (loan, all)
        if (known && !VEC_FIND(inode, &inodes, *inode == loan->inode) &&
            path_below(loan->cgroup, jobs_cgroup))
            loan->inode = 0;
    VEC_FREE(&inodes);
    return known;
}

/* A limit that slotmem cannot have written is HTCondor's or an admin's, and so the job's own. */
static void adopt_limit(struct loan *loan, double earlier_max) {
    double max = loan->found.max_bytes;
    if (max < loan->own_bytes || max > fmax(earlier_max, loan->level_bytes))
        loan->own_bytes = loan->notes.recorded_bytes = max;
    if (!loan->stopped || max == loan->own_bytes)
        loan->level_bytes = max;
}

int survey_job(struct loan *loan, const struct host *host, double now) {
    AUTO_CLOSE int cgroup = loan->inode ? loan_open(loan, host) : -ENOENT;
    struct cgroup_limits found;
    int error = cgroup < 0 ? cgroup : cgroup_read_limits(cgroup, host->cgroups.v1, &found);
    if (error == -ENOENT)
        loan->inode = 0;
    if (error)
        return error;
    double earlier_max = loan->found.max_bytes;
    loan->found = found;
    loan->empty &= !(found.held_bytes > loan->demand.bytes);
    if (!loan->busy)
        adopt_limit(loan, earlier_max);
    if (!loan->demand.since.at)
        loan->notes.owns_high = cgroup_high_is_delegated(cgroup);
    demand_follow(&loan->demand, &found, now);
    /* A job that uses several cores loses more than its time, and one that waits no less. */
    if (loan_is_out(loan) || loan->backing == BACKING_OPPORTUNISTIC)
        loan->work_seconds = fmax(now - loan->started_at, cgroup_cpu_seconds(cgroup));
    return 0;
}

void survey_node(struct lending *lending, const struct host *host, const char *jobs_cgroup,
                 const struct terms *terms) {
    struct host_room room = host_read_room(host, jobs_cgroup);
    bool known = jobs_cgroup[0] && !isnan(room.available_bytes + terms->total_bytes);
    lending->available_bytes = known ? room.available_bytes : NAN;
    if (known)
        lending->least_total_bytes = fmin(terms->total_bytes, room.least_cap_bytes);
}

/* What the jobs that have no limit here, or no cgroup yet, may still take of their allocations. */
static double pending(const loans *all, const struct host *host, const struct terms *terms) {
    double bytes = 0;
    VEC_EACH (job, &terms->jobs)
        if (!VEC_FIND(loan, all,
                      loan->inode && isfinite(loan->own_bytes) && !loan->empty &&
                          (loan->inode == job->cgroup_inode ||
                           text_equal(loan->notes.slot, job->slot))) &&
            proc_is_alive(host->proc, job->starter, job->starter_ticks))
            bytes += fmax(job->allocated_bytes - fmax(job->used_bytes, 0), 0);
    return bytes;
}

/* The lower of two readings holds whether the jobs grew or shrank while they were read. */
double survey_all(struct lending *lending, const struct host *host, const char *jobs_cgroup,
                  const struct terms *terms) {
    survey_node(lending, host, jobs_cgroup, terms);
    double earlier = lending->available_bytes;
    double held = survey_list(&lending->loans, host, jobs_cgroup) ? 0 : NAN;
    VEC_EACH (loan, &lending->loans) {
        int error = survey_job(loan, host, lending->now);
        loan->empty = !error && cgroup_is_empty(&host->cgroups, loan->cgroup);
        if (error != -ENOENT && (error || isfinite(loan->own_bytes)))
            held += error ? NAN : loan->found.held_bytes;
    }
    survey_node(lending, host, jobs_cgroup, terms);
    lending->uncertain_bytes = fabs(lending->available_bytes - earlier);
    double capacity =
        isnan(lending->uncertain_bytes) ? NAN : fmin(earlier, lending->available_bytes) + held;
    lending->capacity_bytes = capacity - pending(&lending->loans, host, terms);
    double unbacked =
        terms->allocated_bytes + terms->unallocated_bytes - capacity + terms->reserve_bytes;
    return ceil(unbacked / OFFER_STEP_BYTES) * OFFER_STEP_BYTES;
}
