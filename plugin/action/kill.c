#include "action/kill.h"

#include "linux/proc.h"

#include <sys/shm.h>

/* The user is read again through the handle: since the sample, it may have become another. */
int kill_process(int proc, const struct leftover_process *leftover, int signal) {
    const struct process *process = leftover_as_process(leftover);
    AUTO_CLOSE int held = proc_hold(proc, process->pid, process->start_ticks);
    struct proc_status status;
    int error = held < 0 ? held : proc_read_status(held, &status);
    if (error)
        return error;
    if (status.uid != process->uid)
        return -EPERM;
    error = proc_signal(held, signal);
    /* A stopped process would never see its TERM. */
    if (!error && signal == SIGTERM)
        proc_signal(held, SIGCONT);
    return error;
}

int kill_segment(const struct leftover_segment *leftover) {
    const struct segment *segment = leftover_as_segment(leftover);
    struct shmid_ds now;
    int id = shmctl(segment->id, SHM_STAT_ANY, &now); /* IPC_STAT would need the right to read. */
    if (id < 0)
        return errno == EINVAL || errno == EIDRM ? -ESRCH : -errno;
    if (id != segment->id || now.shm_cpid != segment->creator || now.shm_perm.cuid != segment->uid)
        return -ESRCH;
    if (now.shm_nattch)
        return -EBUSY;
    /* As its creator: root would need CAP_SYS_ADMIN, and could remove anybody's. */
    uid_t own = geteuid();
    if (seteuid(segment->uid) < 0)
        return -errno;
    int error = shmctl(id, IPC_RMID, NULL) < 0 ? -errno : 0;
    return seteuid(own) < 0 ? -errno : error;
}
