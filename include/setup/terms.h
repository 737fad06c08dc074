/* Whether slotmem's terms are in force in HTCondor's settings. */
#pragma once

#include "condor/startd.h"

/* `source` is "FILE, line N", or empty. */
typedef void lost_term_visitor(void *context, const char *setting, const char *source);

/* Each visits the settings that slotmem extends, and that do not mention it. They ask the daemon at
 * the client's address, or the files if it has none, and return false if there is no answer. */
bool terms_lost_in_startd(struct condor *condor, lost_term_visitor *visit, void *context);
bool terms_lost_in_master(struct condor *condor, lost_term_visitor *visit, void *context);
