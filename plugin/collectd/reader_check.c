/* `slotmem setup` shows the admin why collectd refuses a config. The site's own config may send
 * collectd's log anywhere, so the errors are copied to where setup reads them. */
#include "collectd/glue.h"
#include "collectd/writers.h"

static void copy_error(int level, const char *message, user_data_t *unused) {
    (void)unused;
    if (level <= LOG_ERR)
        fprintf(stderr, "[error] %s\n", message);
}

void check_register(void) {
    if (glue_is_test_run() && getenv("SLOTMEM_CHECK"))
        plugin_register_log("slotmem check", copy_error, NULL);
}
