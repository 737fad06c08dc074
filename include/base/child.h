/* Runs a program to its end, with no shell, from inside a threaded daemon. */
#pragma once

#include "base/common.h"

#include <stdio.h>

struct child_request {
    char *const *arguments; /* The first is an absolute path. */
    char *const *environment;
    double timeout_seconds; /* Then its process group gets SIGTERM, and SIGKILL a second later. */
    size_t output_limit;    /* Further output is read and dropped. */
};

enum child_end { CHILD_NOT_STARTED, CHILD_EXITED, CHILD_SIGNALLED, CHILD_TIMED_OUT, CHILD_LOST };

struct child_result {
    enum child_end end;
    int code;     /* The errno value, exit status or signal. */
    char *output; /* Standard output and error, for the caller to free. NULL if there was none. */
    size_t length;
    bool truncated;
};

/* Blocks for little more than the timeout. */
struct child_result child_run(const struct child_request *request);

/* The same, but a reader that is not NULL gets standard output as that comes, of any length. */
typedef void child_reader(FILE *output, void *context);
struct child_result child_stream(const struct child_request *request, child_reader *reader,
                                 void *context);

bool child_succeeded(const struct child_result *result);

/* "exit status 3", "signal 11", "timed out after 60 s" and so on. */
void child_describe(const struct child_result *result, double timeout_seconds, char *out,
                    size_t size);
