#include "loan/decoys.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

/* The parent has threads, so only system calls are safe here. Any process may raise its score. */
static _Noreturn void stand_in_line(pid_t parent) {
    static const char SCORE[] = "1000";
    int file = open("/proc/self/oom_score_adj", O_WRONLY | O_CLOEXEC);
    if (write(file, SCORE, sizeof SCORE - 1) < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) < 0 ||
        getppid() != parent)
        _exit(EXIT_FAILURE);
    prctl(PR_SET_NAME, "slotmem-decoy");
    closefrom(0);
    for (;;)
        pause();
}

void decoys_keep(struct decoys *decoys, bool wanted) {
    pid_t self = getpid();
    for (pid_t *pid = decoys->pids; pid < decoys->pids + DECOYS; pid++) {
        if (*pid > 0 && !wanted)
            kill(*pid, SIGKILL);
        if (*pid > 0 && waitpid(*pid, NULL, wanted ? WNOHANG : 0) != 0)
            *pid = 0;
        if (*pid <= 0 && wanted && (*pid = fork()) == 0)
            stand_in_line(self);
    }
}
