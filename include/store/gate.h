/* Who has closed the gate. The admin and each action are closers with a file of their own in the
 * run directory, so none undoes another's close. startd/admission.h decides which of them count.
 * Failures are negative errno values. */
#pragma once

#include "base/system.h"

#define GATE_BY_HAND "by hand"

enum { GATE_REASON_SIZE = 256 };

struct gate {
    unsigned closers;
    bool by_hand; /* The admin is one of them. */
    /* The admin's, or else the oldest close's. It is safe in a ClassAd string and a terminal. */
    char reason[GATE_REASON_SIZE];
};

int gate_close(const char *dir, const char *closer, const char *reason);

/* Undoes that closer's close, or every close for NULL. Returns how many it has undone. */
int gate_reopen(const char *dir, const char *closer);

/* Undoes every close but the admin's and those of these actions. Returns how many it has undone. */
int gate_reopen_except(const char *dir, const char *const *actions, size_t count);

/* A file that is damaged, from an earlier boot, or writable by others is ignored. */
struct gate gate_read(const char *dir);
