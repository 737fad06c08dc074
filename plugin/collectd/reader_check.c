/* `slotmem setup` shows the admin why collectd refuses a config. The site's own config may send
 * collectd's log anywhere, so its lines are copied to where setup reads them. */
#include "collectd/glue.h"
#include "collectd/writers.h"

static void copy_line(int level, const char *message, user_data_t *unused) {
    (void)unused;
    fprintf(stderr, "[%s] %s\n", level <= LOG_ERR ? "error" : "info", message);
}

void check_register(void) {
    if (glue_is_test_run() && getenv("SLOTMEM_CHECK"))
        plugin_register_log("slotmem check", copy_line, NULL);
}
