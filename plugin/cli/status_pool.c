/* `slotmem status --pool`: the nodes that an admin may have to look at, from the collector. */
#include "cli/cli.h"
#include "condor/collector.h"

enum { NAME, MONITOR, HEALTHY, DRAINING, TOTAL, AVAILABLE, LEFTOVER, BORROWED, DRAIN, GATE };
enum { CLOSED, DRAINED, CLOGGED, LENDING, UNMEASURED, MARKS };

static const char *const MARK_NAMES[MARKS] = {"closed", "drained", "clogged", "lending",
                                              "unmeasured"};

/* A node is clogged once ended jobs hold this share of the memory that HTCondor hands out. */
static const double CLOGGED_SHARE = 0.05;

static json_t *node_entry(const char *name, char **cell) {
    double total = ads_number(cell[TOTAL]);
    bool marked[MARKS] = {[CLOSED] = text_equal(cell[HEALTHY], "false"),
                          [DRAINED] = text_equal(cell[DRAINING], "true"),
                          [CLOGGED] = ads_number(cell[LEFTOVER]) >= CLOGGED_SHARE * total,
                          [LENDING] = ads_number(cell[BORROWED]) > 0,
                          [UNMEASURED] = !text_equal(cell[MONITOR], "\"measuring\"")};
    char text[256];
    struct builder out = builder_begin();
    put_text(&out, "node", name);
    ads_string(cell[MONITOR], '\0', text, sizeof text);
    put_text(&out, "collectd", text);
    for (size_t i = 0; i < MARKS; i++)
        put_flag(&out, MARK_NAMES[i], marked[i]);
    text_line(text, sizeof text, marked[CLOSED] ? ads_unquote(cell[GATE]) : "");
    put_text(&out, "gate_reason", text);
    text_line(text, sizeof text, marked[DRAINED] ? ads_unquote(cell[DRAIN]) : "");
    put_text(&out, "drain_reason", text);
    put_number(&out, "total_bytes", total * MIB);
    put_number(&out, "available_bytes", ads_number(cell[AVAILABLE]) * MIB);
    put_number(&out, "leftover_bytes", ads_number(cell[LEFTOVER]) * MIB);
    put_number(&out, "borrowed_bytes", ads_number(cell[BORROWED]) * MIB);
    return builder_end(&out);
}

/* Each of a node's slots has the node's attributes, so the first will do. */
static bool add_slot(char **cell, void *nodes) {
    char name[FULL_NAME_SIZE];
    TEXT_LABEL(name, ads_node_of(ads_unquote(cell[NAME])));
    return json_object_get(nodes, name) ||
           json_object_set_new(nodes, name, node_entry(name, cell)) == 0;
}

static void print_node(const json_t *node, int width) {
    char marks[64] = "";
    for (size_t i = 0; i < MARKS; i++)
        if (get_flag(node, MARK_NAMES[i]))
            TEXT_APPEND(marks, "%s%s", marks[0] ? ", " : "", MARK_NAMES[i]);
    printf("%-*s %8s %9s %8s %8s  %s\n", width, get_text(node, "node"),
           cli_mib(node, "total_bytes").text, cli_mib(node, "available_bytes").text,
           cli_mib(node, "leftover_bytes").text, cli_mib(node, "borrowed_bytes").text, marks);
    if (get_text(node, "gate_reason")[0])
        printf("    gate: %s\n", get_text(node, "gate_reason"));
    if (get_text(node, "drain_reason")[0])
        printf("    drain: %s\n", get_text(node, "drain_reason"));
}

/* A node without slotmem is only counted, since a pool may have thousands. */
static bool is_listed(const json_t *node) {
    for (size_t i = 0; i < UNMEASURED; i++)
        if (get_flag(node, MARK_NAMES[i]))
            return true;
    return get_flag(node, "unmeasured") && get_text(node, "collectd")[0];
}

static void print_pool(const json_t *pool) {
    const json_t *counts = json_object_get(pool, "counts");
    printf("%s", cli_count(counts, "nodes", "node").text);
    for (size_t i = 0; i < MARKS; i++)
        printf("%s %.0f %s", i ? "," : ":", get_number(counts, MARK_NAMES[i]), MARK_NAMES[i]);
    puts(".");
    int width = 0;
    JSON_EACH (node, json_object_get(pool, "nodes"))
        if (is_listed(node))
            width = (int)fmax(fmax(width, 4), (double)strlen(get_text(node, "node")));
    if (width)
        printf("\n%-*s    TOTAL AVAILABLE LEFTOVER BORROWED  (MiB)\n", width, "NODE");
    JSON_EACH (node, json_object_get(pool, "nodes"))
        if (is_listed(node))
            print_node(node, width);
}

int status_pool(void) {
    struct condor condor = condor_as_caller();
    json_auto_t *nodes = json_object();
    if (!collector_slots(&condor,
                         CONDOR_WORDS("Name", "SlotmemState", "SlotmemHealthy", "Draining",
                                      "TotalMemory", "SlotmemAvailable", "SlotmemLeftover",
                                      "SlotmemBorrowed", (ON_ONE_LINE("DrainReason ?: \"\"")),
                                      (ON_ONE_LINE("SlotmemClosedReason ?: \"\""))),
                         add_slot, nodes)) {
        log_line(LOG_ERR, "cannot ask the collector for its slots: %s", condor.problem);
        return EXIT_FAILURE;
    }
    struct builder out = builder_begin_document();
    double marked[MARKS] = {0};
    const char *name;
    json_t *node;
    put_list(&out, "nodes");
    json_object_foreach(nodes, name, node) {
        put_item(&out, "nodes", json_incref(node));
        for (size_t i = 0; i < MARKS; i++)
            marked[i] += get_flag(node, MARK_NAMES[i]);
    }
    struct builder counts = builder_begin();
    put_number(&counts, "nodes", (double)json_object_size(nodes));
    for (size_t i = 0; i < MARKS; i++)
        put_number(&counts, MARK_NAMES[i], marked[i]);
    put(&out, "counts", builder_end(&counts));
    return cli_show(&out, print_pool, EXIT_SUCCESS);
}
