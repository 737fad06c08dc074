#include "condor/schedd_jobs.h"

#include <glob.h>

/* The schedd may be rotating the file at this moment, so one that has gone is no failure. */
static bool read_file(const char *path, job_ad_visitor *visit, void *context) {
    FILE *file = fopen(path, "re");
    int error = file ? job_ads_read_history(file, visit, context) : -errno;
    if (file)
        fclose(file);
    if (error < 0 && error != -ENOENT)
        log_line(LOG_ERR, "cannot read %s: %s", path, strerror(-error));
    return error >= 0 || error == -ENOENT;
}

/* These are the files that condor_history reads, which takes many times as long over them. */
static bool read_history_files(const char *history, job_ad_visitor *visit, void *context) {
    bool good = read_file(history, visit, context);
    glob_t rotated = {0};
    glob(FORMAT("%s.[0-9]*T[0-9][0-9][0-9][0-9][0-9][0-9]", history), 0, NULL, &rotated);
    for (size_t i = 0; good && i < rotated.gl_pathc; i++)
        good = read_file(rotated.gl_pathv[i], visit, context);
    globfree(&rotated);
    return good;
}

bool schedd_read_jobs(double cluster, job_ad_visitor *visit, void *context) {
    struct condor condor = condor_as_caller();
    char history[DIR_SIZE];
    char remote[DIR_SIZE];
    condor_file_setting(&condor, "HISTORY", history, sizeof history);
    condor_file_setting(&condor, "SCHEDD_HOST", remote, sizeof remote);
    char started[96] = "NumShadowStarts > 0 || NumJobStarts > 0";
    if (!isnan(cluster))
        TEXT_FORMAT(started, "ClusterId == %.0f", cluster);
    bool good = job_ads_query(
        &condor, CONDOR_WORDS("condor_q", "-allusers", "-constraint", started), visit, context);
    if (good && history[0] && !remote[0])
        return read_history_files(history, visit, context);
    good = good && job_ads_query(&condor, CONDOR_WORDS("condor_history", "-constraint", started),
                                 visit, context);
    if (!good)
        log_line(LOG_ERR, "cannot ask the schedd for its jobs: %s", condor.problem);
    return good;
}
