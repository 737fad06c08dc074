/* What nearly every file uses. None of it does I/O or reads a clock, so account/ may use it too. */
#pragma once

#include "base/text.h"
#include "base/units.h"
#include "base/vec.h"

#include <errno.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/types.h>

enum truth { TRUTH_UNKNOWN, TRUTH_NO, TRUTH_YES };
