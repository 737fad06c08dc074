#include "loan/liveness.h"

#include "linux/proc.h"

#define ALIVE_FILE "loans.lock"

enum { ANNOUNCEMENT = 999 };

static const double ALIVE_SECONDS = 2.5;

/* The file's modification time is set to the uptime, which unlike the date never jumps. */
void lender_keep_alive(const char *run_dir) {
    AUTO_CLOSE int file =
        file_open_regular(AT_FDCWD, FORMAT("%s/" ALIVE_FILE, run_dir), O_RDWR | O_CREAT, 0600);
    struct timespec now = clock_timespec(clock_uptime());
    futimens(file, (struct timespec[]){now, now});
}

bool lender_is_alive(const char *run_dir) {
    struct stat file;
    return stat(FORMAT("%s/" ALIVE_FILE, run_dir), &file) == 0 &&
           fabs(clock_uptime() - (double)file.st_mtim.tv_sec - (double)file.st_mtim.tv_nsec / 1e9) <
               ALIVE_SECONDS;
}

static bool is_run_dir(const struct stat *file, const char *run_dir) {
    struct stat dir;
    return stat(run_dir, &dir) == 0 && dir.st_dev == file->st_dev && dir.st_ino == file->st_ino;
}

void watchdog_announce(const char *run_dir) {
    static int held = -1;
    struct stat file;
    if (held == ANNOUNCEMENT && fstat(held, &file) == 0 && is_run_dir(&file, run_dir))
        return;
    file_close(&held);
    AUTO_CLOSE int dir = open(run_dir, O_PATH | O_DIRECTORY | O_CLOEXEC);
    held = fcntl(dir, F_DUPFD_CLOEXEC, ANNOUNCEMENT);
}

bool watchdog_is_announced(const char *run_dir, int proc, pid_t pid) {
    struct stat file;
    return pid && fstatat(proc, FORMAT("%d/fd/%d", pid, ANNOUNCEMENT), &file, 0) == 0 &&
           is_run_dir(&file, run_dir);
}

bool watchdog_verify(const char *run_dir, int proc, pid_t pid, pid_t startd, gid_t *group) {
    AUTO_CLOSE int process = watchdog_is_announced(run_dir, proc, pid) ? proc_open(proc, pid) : -1;
    struct proc_stat watchdog;
    struct stat owner;
    if (process < 0 || fstat(process, &owner) < 0 || proc_read_stat(process, &watchdog) ||
        watchdog.parent != startd)
        return false;
    *group = owner.st_gid;
    return true;
}
