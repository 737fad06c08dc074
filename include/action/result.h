/* How a step of an action has ended, with the sentence that the journal keeps. */
#pragma once

#include "base/common.h"

/* What was put off or refused leaves nothing to undo. */
enum result_kind {
    RESULT_GO_ON, /* The next step may follow. */
    RESULT_DONE,
    RESULT_FAILED,
    RESULT_PUT_OFF,    /* The cause can pass by itself. */
    RESULT_RETRY_SOON, /* The same, and a try costs little, so the next should come soon. */
    RESULT_REFUSED,    /* No later try would work unless somebody steps in. */
};

struct result {
    enum result_kind kind;
    char text[1024];
};

#define GO_ON ((struct result){RESULT_GO_ON, ""})

struct result result_of(enum result_kind kind, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

/* Logs the client's problem, which varies, and gives a sentence that is the same at each try. */
struct result result_of_silent_startd(const char *problem);
