/* Makes a plan's changes on the disk, and takes them back. */
#pragma once

#include "setup/record.h"

/* Writes the record of an unfinished run, and then makes every other change. */
bool files_change(struct plan *plan, const bool steps[STEPS]);

/* Writes the final record, or removes it. */
bool files_finish(struct plan *plan);

/* Each gives files their old texts. The record is restored last, and only once all else is. */
bool files_take_back(struct plan *plan);
bool files_take_record_back(struct plan *plan);
