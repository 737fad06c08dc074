#include "action/run_lock.h"

#include "base/system.h"

#include <sys/file.h>

int run_lock_take(const char *run_dir, const char *name, bool wait) {
    AUTO_CLOSE int dir = file_own_dir(run_dir);
    int lock = dir < 0 ? dir : file_open_regular(dir, name, O_WRONLY | O_CREAT, 0600);
    if (lock < 0 || flock(lock, wait ? LOCK_EX : LOCK_EX | LOCK_NB) == 0)
        return lock;
    int error = -errno;
    close(lock);
    return error;
}
