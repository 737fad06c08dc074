/* `slotmem doctor`. */
#pragma once

#include "store/json.h"

/* Runs every check, and adds "findings" and "faults" to the document. Returns the faults. */
unsigned doctor_run(struct builder *out);
