#include "condor/schedd_jobs.h"

#include <glob.h>

/* A DAGMan job runs with no shadow. */
static const char STARTED[] = "NumShadowStarts > 0 || NumJobStarts > 0 || JobUniverse == 7";

/* The schedd may be rotating the file at this moment, so one that has gone is no failure. */
static int read_file(const char *path, job_ad_visitor *visit, void *context) {
    FILE *file = fopen(path, "re");
    int damaged = file ? job_ads_read_history(file, visit, context) : -errno;
    if (file)
        fclose(file);
    if (damaged >= 0 || damaged == -ENOENT)
        return damaged > 0 ? damaged : 0;
    log_line(LOG_ERR, "cannot read %s: %s", path, strerror(-damaged));
    return -1;
}

/* These are the files that condor_history reads, which takes many times as long over them. */
static int read_history_files(const char *history, job_ad_visitor *visit, void *context) {
    int damaged = read_file(history, visit, context);
    glob_t rotated = {0};
    glob(FORMAT("%s.[0-9]*T[0-9][0-9][0-9][0-9][0-9][0-9]", history), 0, NULL, &rotated);
    for (size_t i = 0; damaged >= 0 && i < rotated.gl_pathc; i++) {
        int more = read_file(rotated.gl_pathv[i], visit, context);
        damaged = more < 0 ? more : damaged + more;
    }
    globfree(&rotated);
    return damaged;
}

int schedd_read_jobs(double cluster, job_ad_visitor *visit, void *context) {
    struct condor condor = condor_as_caller();
    char history[DIR_SIZE];
    char remote[DIR_SIZE];
    condor_file_setting(&condor, "HISTORY", history, sizeof history);
    condor_file_setting(&condor, "SCHEDD_HOST", remote, sizeof remote);
    char wanted[32] = "true";
    if (!isnan(cluster))
        TEXT_FORMAT(wanted, "ClusterId == %.0f", cluster);
    bool good = job_ads_query(
        &condor,
        CONDOR_WORDS("condor_q", "-allusers", "-constraint", isnan(cluster) ? STARTED : wanted),
        visit, context);
    if (good && history[0] && !remote[0])
        return read_history_files(history, visit, context);
    good = good && job_ads_query(&condor, CONDOR_WORDS("condor_history", "-constraint", wanted),
                                 visit, context);
    if (!good)
        log_line(LOG_ERR, "cannot ask the schedd for its jobs: %s", condor.problem);
    return good ? 0 : -1;
}
