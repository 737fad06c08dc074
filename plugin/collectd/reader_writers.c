/* rrdtool keeps a file for ever for each series, and a slot has a new series for each owner and
 * program. collectd's config can only list the writers that get a value, and such a list would
 * starve a writer that is added later. So the list is made here, from the writers that run. */
#include "collectd/glue.h"
#include "collectd/writers.h"

#include <collectd/core/daemon/filter_chain.h>
#include <pthread.h>

/* collectd merges chains of one name, so this is one that no site would choose. */
#define OWN_CHAIN "slotmem: all writers but rrdtool"
#define SITE_CHAIN "PostCache"

enum { MESSAGE_SIZE = 1024 }; /* collectd cuts a line of its log to this. */

static fc_chain_t *site_chain;
static bool has_rrdtool, has_no_log;

/* The writers but rrdtool. If they are not known, all writers get everything. */
static struct {
    pthread_once_t once;
    bool known;
    char line[MESSAGE_SIZE];
    VEC(const char *) names;
} writers = {.once = PTHREAD_ONCE_INIT};

static _Thread_local bool listening;

static void hear(int level, const char *message, user_data_t *unused) {
    (void)level, (void)unused;
    if (listening && text_after(message, "Available write targets:"))
        TEXT_COPY(writers.line, message);
    /* collectd logs to standard error only until some callback such as this one is registered. */
    if (has_no_log)
        fprintf(stderr, "%s\n", message);
}

/* collectd names its writers only in the log: "Available write targets: ['csv', 'rrdtool']". This
 * runs on the first value, as some plugins register their writer as late as in their init. */
static void list_writers(void) {
    listening = true;
    plugin_log_available_writers();
    listening = false;
    char *rest = strstr(writers.line, "['");
    size_t length = strlen(writers.line);
    writers.known = rest && text_equal(writers.line + length - 2, "']");
    if (writers.known)
        writers.line[length - 2] = '\0';
    for (char *name = rest ? rest + 2 : NULL; writers.known && name; name = rest) {
        if ((rest = strstr(name, "', '"))) {
            *rest = '\0';
            rest += strlen("', '");
        }
        if (!text_equal(name, "rrdtool"))
            writers.known = VEC_ADD(&writers.names, name);
    }
    if (writers.known)
        log_line(LOG_INFO, "slots' series go to every writer but rrdtool");
    else
        log_line(LOG_WARNING, "collectd's writers cannot be listed, so rrdtool gets slots' series");
}

static bool is_of_a_slot(const value_list_t *values) {
    return text_equal(values->plugin, PLUGIN_NAME) &&
           (text_after(values->type, "slot_") || text_after(values->type, "process_"));
}

static int route(const data_set_t *type, value_list_t *values, notification_meta_t **meta,
                 void **unused) {
    (void)meta, (void)unused;
    if (site_chain)
        return fc_process_chain(type, values, site_chain);
    if (!has_rrdtool || !is_of_a_slot(values) || pthread_once(&writers.once, list_writers) ||
        !writers.known)
        return fc_default_action(type, values);
    /* A writer that is down says so itself. */
    VEC_EACH (name, &writers.names)
        plugin_write(*name, type, values);
    return FC_TARGET_CONTINUE;
}

/* By now collectd has read its whole config, and it has written no value yet. */
static int start(void) {
    const char *chain = global_option_get("PostCacheChain");
    bool in_use = text_equal(chain, OWN_CHAIN);
    site_chain = fc_chain_get_by_name(in_use ? SITE_CHAIN : chain);
    has_rrdtool = plugin_is_loaded("rrdtool");
    has_no_log = !plugin_is_loaded("syslog") && !plugin_is_loaded("logfile") &&
                 !plugin_is_loaded("log_logstash");
    if (has_rrdtool && in_use && !site_chain)
        plugin_register_log("slotmem writers", hear, NULL);
    else if (has_rrdtool)
        log_line(LOG_NOTICE, "the site's own post-cache chain decides whether rrdtool gets slots' "
                             "series, each of which it keeps for ever");
    return 0;
}

/* collectd picks its chain before any init, so this cannot wait to see whether rrdtool is loaded.
 * A PostCacheChain of the site's wins, whether it is read before this or after. */
void writers_register(void) {
    oconfig_value_t name = {.value.string = OWN_CHAIN, .type = OCONFIG_TYPE_STRING};
    oconfig_item_t target = {.key = "Target", .values = &name, .values_num = 1};
    oconfig_item_t chain = {
        .key = "Chain", .values = &name, .values_num = 1, .children = &target, .children_num = 1};
    plugin_register_init("slotmem writers", start);
    if (text_equal(global_option_get("PostCacheChain"), SITE_CHAIN) &&
        fc_register_target(OWN_CHAIN, (target_proc_t){.invoke = route}) == 0 &&
        fc_configure(&chain) == 0)
        global_option_set("PostCacheChain", OWN_CHAIN, false);
}
