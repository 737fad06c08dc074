/* Counts the records of a queue or a history that give no figures, by their cause. */
#pragma once

enum left_out_cause {
    LEFT_OUT_DAMAGED,
    LEFT_OUT_REPEATED,
    LEFT_OUT_NO_SLOT,
    LEFT_OUT_NEVER_RAN,
    LEFT_OUT_NO_REQUEST,
    LEFT_OUT_NO_PEAK,
    LEFT_OUT_NO_RUN_TIME,
    LEFT_OUT_CAUSES
};

/* Each record counts once. A zeroed one has none. */
struct left_out {
    double jobs[LEFT_OUT_CAUSES];
};
