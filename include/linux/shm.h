/* Shared memory that can outlive every process. Failures are negative errno values. */
#pragma once

#include "base/system.h"

struct shm_segment {
    int id;
    pid_t creator;
    uid_t uid; /* The creator's, which cannot be given away. */
    uint64_t attached, resident_bytes, swap_bytes, detached_wall, changed_wall;
};

struct shm_file {
    uid_t uid;
    double bytes, modified_wall;
};

typedef VEC(struct shm_segment) shm_segments;
typedef VEC(struct shm_file) shm_files;

/* The SysV segments, from the text of /proc/sysvipc/shm, which is cut up. */
int shm_parse_segments(char *text, shm_segments *out);
int shm_read_segments(int proc, shm_segments *out);

/* Ordinary users' files in a tmpfs directory: up to 10,000 entries, 4 levels deep. May block. */
int shm_read_files(const char *dir, shm_files *out);
