#include "store/heartbeat.h"

#include "linux/proc.h"

struct sample_timing heartbeat_timing(const json_t *snapshot) {
    return (struct sample_timing){get_number(snapshot, "uptime"), get_number(snapshot, "interval"),
                                  get_number(snapshot, "took_seconds"),
                                  get_number(snapshot, "previous_took_seconds")};
}

enum freshness heartbeat_freshness(const json_t *snapshot) {
    struct sample_timing timing = heartbeat_timing(snapshot);
    return sample_freshness(&timing, clock_uptime());
}

bool heartbeat_collectd_lives(const json_t *snapshot) {
    AUTO_CLOSE int proc = open("/proc", O_PATH | O_DIRECTORY | O_CLOEXEC);
    pid_t pid = (pid_t)(get_count(snapshot, "collectd_pid") & INT32_MAX);
    struct proc_stat stat;
    if (pid && proc_read_stat_of(proc, pid, &stat) == 0)
        return proc_is_alive(proc, pid, get_count(snapshot, "collectd_ticks"));
    /* Under hidepid, only this tells that another user's process exists. */
    return pid && (kill(pid, 0) == 0 || errno == EPERM);
}
