/* collectd's exec plugin reaps every child of the daemon, and so steals exit statuses. Hence a
 * forked supervisor waits for the program and reports over a pipe. It also keeps the timeout, which
 * then holds even if the daemon is killed. After fork(), only async-signal-safe calls are made. */
#include "base/child.h"

#include "base/system.h"

#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>

enum { REPORT_FD = 3, KEPT_READER_FD = 4, FIRST_UNUSED_FD = 5 };

static const double KILL_DELAY_SECONDS = 1;
static const double SUPERVISOR_SLACK_SECONDS = 10;

static _Noreturn void report(enum child_end end, int code) {
    int message[] = {(int)end, code};
    _exit(write(REPORT_FD, message, sizeof message) < 0);
}

/* The supervisor keeps a reader of the output, so the daemon's death sends no SIGPIPE. */
static void arrange_descriptors(int output, int errors, int reports, int reader) {
    int wanted[FIRST_UNUSED_FD] = {open("/dev/null", O_RDONLY), output, errors, reports, reader};
    for (int fd = 0; fd < FIRST_UNUSED_FD; fd++)
        if (wanted[fd] >= 0 && wanted[fd] < FIRST_UNUSED_FD)
            wanted[fd] = fcntl(wanted[fd], F_DUPFD, FIRST_UNUSED_FD);
    for (int fd = 0; fd < FIRST_UNUSED_FD; fd++)
        if (dup3(wanted[fd], fd, fd >= REPORT_FD ? O_CLOEXEC : 0) < 0)
            close(fd);
    closefrom(FIRST_UNUSED_FD);
}

static _Noreturn void become_program(const struct child_request *request) {
    sigset_t none;
    sigemptyset(&none);
    setpgid(0, 0);
    umask(022);
    sigprocmask(SIG_SETMASK, &none, NULL);
    if (chdir("/") == 0)
        execve(request->arguments[0], request->arguments, request->environment);
    report(CHILD_NOT_STARTED, errno);
}

/* Leaves the program unreaped, so that its id still names its process group. */
static bool ends_within(pid_t program, double seconds, siginfo_t *end) {
    sigset_t child;
    sigemptyset(&child);
    sigaddset(&child, SIGCHLD);
    for (double deadline = clock_uptime() + seconds;;) {
        end->si_pid = 0;
        if (waitid(P_PID, (id_t)program, end, WEXITED | WNOHANG | WNOWAIT) == 0 && end->si_pid)
            return true;
        double left = deadline - clock_uptime();
        if (left <= 0)
            return false;
        struct timespec wait = clock_timespec(left);
        sigtimedwait(&child, NULL, &wait);
    }
}

/* glibc's sigaction() refuses its own signals, 32 and 33, which its posix_spawn() leaves ignored.
 * The kernel's struct differs between architectures, but zeroes mean SIG_DFL in all of them. */
static void reset_signal_actions(void) {
    const unsigned long default_action[8] = {0};
    for (int number = 1; number < NSIG; number++)
        syscall(SYS_rt_sigaction, number, default_action, NULL, (size_t)(NSIG / CHAR_BIT));
}

static _Noreturn void supervise(const struct child_request *request) {
    reset_signal_actions();
    setsid();
    pid_t program = fork();
    if (program < 0)
        report(CHILD_NOT_STARTED, errno);
    if (program == 0)
        become_program(request);
    setpgid(program, program);
    siginfo_t end;
    bool in_time = ends_within(program, request->timeout_seconds, &end);
    if (!in_time) {
        kill(-program, SIGTERM);
        ends_within(program, KILL_DELAY_SECONDS, &end);
        kill(-program, SIGKILL);
        ends_within(program, KILL_DELAY_SECONDS, &end);
    }
    waitpid(program, NULL, WNOHANG);
    if (!in_time)
        report(CHILD_TIMED_OUT, 0);
    report(end.si_code == CLD_EXITED ? CHILD_EXITED : CHILD_SIGNALLED, end.si_status);
}

static bool take_output(int output, size_t limit, struct child_result *result) {
    char chunk[16384];
    ssize_t got = read(output, chunk, sizeof chunk);
    if (got <= 0)
        return false;
    size_t kept = (size_t)got < limit - result->length ? (size_t)got : limit - result->length;
    char *larger = kept ? realloc(result->output, result->length + kept + 1) : NULL;
    if (larger) {
        memcpy(larger + result->length, chunk, kept);
        result->output = larger;
        result->length += kept;
        larger[result->length] = '\0';
    }
    result->truncated |= !larger || kept < (size_t)got;
    return true;
}

static struct child_result collect(const struct child_request *request, int output, int reports) {
    struct child_result result = {.end = CHILD_LOST};
    struct pollfd watched[] = {{output, POLLIN, 0}, {reports, POLLIN, 0}};
    double deadline = clock_uptime() + request->timeout_seconds + SUPERVISOR_SLACK_SECONDS;
    while (!watched[1].revents && clock_uptime() < deadline) {
        if (poll(watched, 2, 1000) <= 0 || !watched[0].revents)
            continue;
        if (!take_output(output, request->output_limit, &result))
            watched[0].fd = -1;
        else if (result.truncated)
            clock_pause(0.001); /* A flood must not cost the daemon a core. */
    }
    int message[2];
    if (watched[1].revents && read(reports, message, sizeof message) == sizeof message) {
        result.end = (enum child_end)message[0];
        result.code = message[1];
    }
    while (!result.truncated && take_output(output, request->output_limit, &result)) {
    }
    return result;
}

/* The supervisor's timeout ends the stream, if nothing else does. */
static void read_stream(int stream, child_reader *reader, void *context) {
    FILE *file = fdopen(stream, "r");
    if (!file) {
        close(stream);
        return;
    }
    reader(file, context);
    while (getc_unlocked(file) != EOF) {
    }
    fclose(file);
}

struct child_result child_stream(const struct child_request *request, child_reader *reader,
                                 void *context) {
    int output[2] = {-1, -1};
    int reports[2] = {-1, -1};
    int stream[2] = {-1, -1};
    pid_t supervisor = -1;
    int error = 0;
    sigset_t all;
    sigset_t before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pipe2(output, O_CLOEXEC) < 0 || pipe2(reports, O_CLOEXEC) < 0 ||
        (reader && pipe2(stream, O_CLOEXEC) < 0) || (supervisor = fork()) < 0)
        error = errno;
    if (supervisor == 0) {
        arrange_descriptors(reader ? stream[1] : output[1], output[1], reports[1], output[0]);
        supervise(request);
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    file_close(&output[1]);
    file_close(&reports[1]);
    file_close(&stream[1]);
    if (reader && stream[0] >= 0)
        read_stream(stream[0], reader, context);
    AUTO_CLOSE int output_reader = output[0];
    AUTO_CLOSE int report_reader = reports[0];
    if (supervisor < 0)
        return (struct child_result){.end = CHILD_NOT_STARTED, .code = error};
    fcntl(output_reader, F_SETFL, O_NONBLOCK);
    struct child_result result = collect(request, output_reader, report_reader);
    while (waitpid(supervisor, NULL, result.end == CHILD_LOST ? WNOHANG : 0) < 0 &&
           errno == EINTR) {
    }
    return result;
}

struct child_result child_run(const struct child_request *request) {
    return child_stream(request, NULL, NULL);
}

bool child_succeeded(const struct child_result *result) {
    return result->end == CHILD_EXITED && result->code == 0;
}

void child_describe(const struct child_result *result, double timeout_seconds, char *out,
                    size_t size) {
    if (result->end == CHILD_NOT_STARTED)
        text_format(out, size, "could not start: %s", strerror(result->code));
    else if (result->end == CHILD_EXITED)
        text_format(out, size, "exit status %d", result->code);
    else if (result->end == CHILD_SIGNALLED)
        text_format(out, size, "signal %d", result->code);
    else if (result->end == CHILD_TIMED_OUT)
        text_format(out, size, "timed out after %g s", timeout_seconds);
    else
        text_format(out, size, "its supervisor was lost");
}
