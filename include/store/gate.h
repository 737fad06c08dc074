/* The gate: closed while any holder has a file in the run directory. Each alert is one holder, so
 * one that clears does not undo another's close. Failures are negative errno values. */
#pragma once

#include "base/system.h"

#define GATE_BY_HAND "by hand"

struct gate {
    unsigned holders;
    char reason[256]; /* The oldest close's, made safe for a ClassAd string and a terminal. */
};

int gate_close(const char *dir, const char *holder, const char *reason);

/* Undoes that holder's close, or every close for NULL. Returns how many it has undone. */
int gate_reopen(const char *dir, const char *holder);

/* A file that is damaged, from an earlier boot, or writable by others is ignored. */
struct gate gate_read(const char *dir);
