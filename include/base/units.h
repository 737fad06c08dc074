/* Sizes, times and shares as people type and read them. */
#pragma once

#include <stdbool.h>

#define KIB 1024.0
#define MIB (1024 * KIB)
#define GIB (1024 * MIB)

enum unit { UNIT_NUMBER, UNIT_BYTES, UNIT_SECONDS, UNIT_RATIO };

/* An amount in base units, or a share (0.9 for "90%") of a whole that is known later. */
struct amount {
    double number;
    bool is_share;
};

/* Returned by value, so that several fit in one printf. */
struct shown {
    char text[32];
};

/* Takes "200M", "1.5 GiB", "90%", "10m", "1h30m" and plain numbers, in any letter case. */
bool amount_parse(const char *text, enum unit unit, struct amount *out);

/* What amount_parse() takes, for an error message. */
const char *amount_expected(enum unit unit);

double amount_of(struct amount amount, double whole);

/* "300 MiB", "90 s", "2.34"; "unknown" for NaN. */
struct shown show(double number, enum unit unit);

/* max(number, 0), but unknown stays unknown. */
double at_least_zero(double number);
