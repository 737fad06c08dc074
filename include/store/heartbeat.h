/* What snapshot.json says about the collectd that wrote it. Any user can read that. A snapshot
 * may be NULL. */
#pragma once

#include "account/fresh.h"
#include "store/json.h"

struct sample_timing heartbeat_timing(const json_t *snapshot);

/* The snapshot's freshness at this moment. */
enum freshness heartbeat_freshness(const json_t *snapshot);

bool heartbeat_collectd_lives(const json_t *snapshot);
