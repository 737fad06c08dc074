/* Two things that the read plugin does for collectd as a whole. Call both in module_register(). */
#pragma once

/* Keeps slots' series from rrdtool, unless the site has a post-cache chain of its own. Every other
 * writer gets them, and every other value goes the way that it would without slotmem. */
void writers_register(void);

/* While `slotmem setup` checks the config, copies collectd's log to standard error. */
void check_register(void);
