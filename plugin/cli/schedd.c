#include "cli/schedd.h"

#include <glob.h>

bool schedd_is_default(void) {
    /* Whoever names a state directory wants the journal in it. */
    if (!text_equal(paths_state_dir(), STATE_DIR))
        return false;
    struct condor condor = condor_as_caller();
    char daemons[1024];
    condor_file_setting(&condor, "DAEMON_LIST", daemons, sizeof daemons);
    return strcasestr(daemons, "SCHEDD") && (geteuid() || !strcasestr(daemons, "STARTD"));
}

/* The schedd may be appending a job, or rotating the file, at this moment. So a cut is no failure,
 * nor is a file that has gone. */
static bool read_file(const char *path, job_ad_visitor *visit, void *context) {
    FILE *file = fopen(path, "re");
    if (!file && errno != ENOENT) {
        log_line(LOG_ERR, "cannot read %s: %s", path, strerror(errno));
        return false;
    }
    char problem[PROBLEM_SIZE];
    if (file && !job_ads_read(file, visit, context, problem))
        log_line(LOG_WARNING, "passed over the rest of %s: %s", path, problem);
    if (file)
        fclose(file);
    return true;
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
