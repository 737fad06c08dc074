#include "base/text.h"
#include "condor/ads.h"
#include "condor/chirp.h"
#include "condor/history.h"
#include "condor/job_ad.h"
#include "condor/names.h"
#include "fuzz.h"

#include <math.h>
#include <string.h>

#define REQUIRE_IDENTITY(item)                                                                     \
    (REQUIRE_LABEL((item)->slot), REQUIRE_LABEL((item)->name), REQUIRE_LABEL((item)->owner),       \
     REQUIRE_LABEL((item)->job_id), REQUIRE_LABEL((item)->global_job_id))

static bool is_size_or_unknown(double bytes) {
    return !(bytes < 0) && !isinf(bytes);
}

TARGET(ads) {
    slot_ads ads = {0};
    REQUIRE(ads_parse(text, &ads) == 0);
    VEC_EACH (ad, &ads) {
        REQUIRE_IDENTITY(&ad->who);
        REQUIRE(is_size_or_unknown(ad->memory_bytes) && is_size_or_unknown(ad->requested_bytes));
        REQUIRE(ad->who.starter >= 0);
    }
    bool any = ads.count;
    VEC_FREE(&ads);
    return any;
}

TARGET(condor_config) {
    struct condor_config config = {0};
    REQUIRE(ads_parse_config(text, &config) == 0);
    VEC_EACH (dir, &config.execute)
        REQUIRE(dir->path[0] == '/');
    bool any = config.execute.count;
    VEC_FREE(&config.execute);
    return any;
}

TARGET(chirp) {
    struct chirp_address address;
    if (!chirp_parse(text, &address))
        return false;
    REQUIRE_LABEL(address.host);
    REQUIRE_LABEL(address.cookie);
    return true;
}

TARGET(history) {
    history_entries entries = {0};
    ssize_t taken = history_parse(text, length, &entries);
    REQUIRE(taken >= 0 && (size_t)taken <= length && !taken == !entries.count);
    VEC_EACH (entry, &entries) {
        REQUIRE_IDENTITY(&entry->who);
        REQUIRE(is_size_or_unknown(entry->allocated_bytes));
    }
    VEC_FREE(&entries);
    return taken;
}

static bool check_job(const struct job_ad *job, void *any) {
    REQUIRE_LABEL(job->owner);
    REQUIRE_LABEL(job->work.step);
    REQUIRE(is_size_or_unknown(job->requested_bytes) && is_size_or_unknown(job->peak_bytes));
    REQUIRE(job->cluster >= 0 && job->proc >= 0 && !(job->run_seconds < 0));
    return *(bool *)any = true;
}

TARGET(job_ads) {
    char problem[PROBLEM_SIZE] = "";
    bool any = false;
    FILE *file = fmemopen(text, length, "r");
    REQUIRE(file);
    bool whole = job_ads_read(file, check_job, &any, problem);
    fclose(file);
    REQUIRE(whole == !problem[0]);
    return whole && any;
}

TARGET(starter_command) {
    char slot[SLOT_SIZE];
    if (!starter_slot(text, length, slot))
        return false;
    REQUIRE_LABEL(slot);
    return true;
}

TARGET(job_paths) {
    char slot[SLOT_SIZE] = "";
    size_t of_slot = cgroup_of_slot(text, "/execute", slot);
    size_t of_container = cgroup_of_container(text);
    pid_t starter = scratch_starter(text, "/execute");
    REQUIRE(of_slot <= strlen(text) && of_container <= strlen(text) && starter >= 0);
    REQUIRE_LABEL(slot);
    return of_slot || of_container || starter;
}

/* The first line is a setting's name, and the rest is the drop-in. */