#include "base/text.h"
#include "condor/names.h"
#include "fuzz.h"
#include "linux/cgroup.h"
#include "linux/mounts.h"
#include "linux/oom_log.h"
#include "linux/proc_parse.h"
#include "linux/shm.h"

#include <math.h>
#include <string.h>

TARGET(proc_stat) {
    struct proc_stat stat;
    if (!proc_parse_stat(text, &stat))
        return false;
    REQUIRE(memchr(stat.name, '\0', sizeof stat.name));
    return true;
}

TARGET(proc_status) {
    struct proc_status status;
    if (!proc_parse_status(text, &status))
        return false;
    REQUIRE((status.anon_bytes | status.shmem_bytes | status.swap_bytes | status.huge_bytes) >= 0);
    return true;
}

TARGET(proc_rollup) {
    struct proc_rollup rollup;
    if (!proc_parse_rollup(text, &rollup))
        return false;
    REQUIRE((rollup.own_anon_bytes | rollup.own_shmem_bytes | rollup.own_swap_bytes) >= 0);
    return true;
}

TARGET(proc_environ) {
    const char *value = proc_parse_environ(text, length, "_CONDOR_EXECUTE");
    REQUIRE(!value || (value > text && value <= text + length && value[-1] == '='));
    return value;
}

TARGET(proc_cgroup) {
    bool any = false;
    for (int v1 = 0; v1 <= 1; v1++) {
        char path[32];
        if (!proc_parse_cgroup(text, v1, path, sizeof path))
            continue;
        any = true;
        REQUIRE(path[0] == '/' && !strchr(path, '\n'));
    }
    return any;
}

TARGET(pressure) {
    double share = proc_parse_pressure(text);
    REQUIRE(!(share < 0) && !isinf(share));
    return !isnan(share);
}

TARGET(cgroup_stat) {
    bool any = false;
    for (int v1 = 0; v1 <= 1; v1++) {
        struct cgroup_memory memory = {0};
        if (!cgroup_parse_stat(text, v1, &memory))
            continue;
        any = true;
        REQUIRE(memory.anon_bytes >= 0 && memory.shmem_bytes >= 0 && !(memory.cache_bytes < 0));
    }
    return any;
}

TARGET(mountinfo) {
    struct execute_dir dir = {.real_path = "/var/lib/condor/execute"};
    struct scratch_mount scratch;
    AUTO_MOUNTS struct mounts mounts = {0};
    REQUIRE(mounts_parse(strdup(text), &mounts) == 0);
    cgroup_find_tree("/dev/null/", &mounts); /* No file is below that. */
    execute_dir_locate(&dir, &mounts);
    if (!scratch_find_mount(&mounts, &dir, &scratch))
        return false;
    REQUIRE(scratch.starter > 0);
    return true;
}

TARGET(oom_log) {
    struct oom_record record;
    if (!oom_log_parse(text, &record))
        return false;
    REQUIRE(record.victim >= 0 && record.seconds >= 0 && !strpbrk(record.cgroup, ",\n"));
    return true;
}

TARGET(sysv) {
    shm_segments segments = {0};
    REQUIRE(shm_parse_segments(text, &segments) == 0 && segments.count <= length / 2);
    bool any = segments.count;
    VEC_FREE(&segments);
    return any;
}
