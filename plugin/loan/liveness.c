#include "loan/liveness.h"

#include "linux/proc.h"

#define LOCK_FILE "loans.lock"

static const double ALIVE_SECONDS = 2.5;

int loans_open_lock(const char *run_dir) {
    return file_open_regular(AT_FDCWD, FORMAT("%s/" LOCK_FILE, run_dir), O_RDWR | O_CREAT, 0600);
}

/* The lock file's modification time is set to the uptime, which unlike the date never jumps. */
void lender_keep_alive(const char *run_dir) {
    AUTO_CLOSE int file = loans_open_lock(run_dir);
    struct timespec now = clock_timespec(clock_uptime());
    futimens(file, (struct timespec[]){now, now});
}

bool lender_is_alive(const char *run_dir) {
    struct stat file;
    return stat(FORMAT("%s/" LOCK_FILE, run_dir), &file) == 0 &&
           fabs(clock_uptime() - (double)file.st_mtim.tv_sec - (double)file.st_mtim.tv_nsec / 1e9) <
               ALIVE_SECONDS;
}

/* The watchdog cannot write in the run directory. It locks one byte of the directory instead, at
 * the offset that is its process id. */
int watchdog_announce(const char *run_dir) {
    int dir = open(run_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (dir >= 0)
        fcntl(dir, F_OFD_SETLK,
              &(struct flock){.l_type = F_RDLCK, .l_start = getpid(), .l_len = 1});
    return dir;
}

/* Anybody can take such a lock, so it counts only if it names a child of the startd that the
 * sampler has recognised. A name and a user id alone can be had through a setuid program. */
bool watchdog_find(const char *run_dir, int proc, pid_t startd, gid_t *group) {
    AUTO_CLOSE int dir = open(run_dir, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    struct flock lock = {.l_type = F_WRLCK};
    struct proc_stat watchdog;
    struct proc_stat parent;
    struct proc_status status;
    struct stat owner;
    if (fcntl(dir, F_OFD_GETLK, &lock) < 0 || lock.l_type == F_UNLCK ||
        proc_read_stat_of(proc, (pid_t)lock.l_start, &watchdog) ||
        !text_equal(watchdog.name, "slotmem") || watchdog.parent != startd ||
        proc_read_stat_of(proc, watchdog.parent, &parent) ||
        !text_equal(parent.name, "condor_startd") ||
        proc_read_status_of(proc, watchdog.parent, &status) || status.uid != 0 ||
        fstatat(proc, FORMAT("%d", (pid_t)lock.l_start), &owner, 0) < 0)
        return false;
    *group = owner.st_gid;
    return true;
}
