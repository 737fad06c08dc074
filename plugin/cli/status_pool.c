/* `slotmem status --pool`: the nodes that an admin may have to look at, from the collector. */
#include "cli/table.h"
#include "condor/collector.h"

enum { NAME, MONITOR, HEALTHY, DRAINING, TOTAL, AVAILABLE, LEFTOVER, BORROWED, DRAIN, GATE };
enum { CLOSED, DRAINED, CLOGGED, LENDING, UNMEASURED, STATES };

static const char *const STATE_NAMES[STATES] = {"closed", "drained", "clogged", "lending",
                                                "unmeasured"};

/* A node is clogged once ended jobs hold this fraction of the memory that HTCondor hands out. */
static const double CLOGGED_FRACTION = 0.05;

static json_t *node_entry(const char *name, char **cell) {
    double total = ads_number(cell[TOTAL]);
    bool in_state[STATES] = {[CLOSED] = text_equal(cell[HEALTHY], "false"),
                             [DRAINED] = text_equal(cell[DRAINING], "true"),
                             [CLOGGED] = ads_number(cell[LEFTOVER]) >= CLOGGED_FRACTION * total,
                             [LENDING] = ads_number(cell[BORROWED]) > 0,
                             [UNMEASURED] = !text_equal(cell[MONITOR], "\"measuring\"")};
    char text[256];
    struct builder out = builder_begin();
    put_text(&out, "node", name);
    ads_string(cell[MONITOR], '\0', text, sizeof text);
    put_text(&out, "collectd", text);
    for (size_t i = 0; i < STATES; i++)
        put_flag(&out, STATE_NAMES[i], in_state[i]);
    text_line(text, sizeof text, in_state[CLOSED] ? ads_unquote(cell[GATE]) : "");
    put_text(&out, "gate_reason", text);
    text_line(text, sizeof text, in_state[DRAINED] ? ads_unquote(cell[DRAIN]) : "");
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

static void add_node(struct table *table, const json_t *node) {
    char states[64] = "";
    for (size_t i = 0; i < STATES; i++)
        if (get_flag(node, STATE_NAMES[i]))
            TEXT_APPEND(states, "%s%s", states[0] ? ", " : "", STATE_NAMES[i]);
    TABLE_ROW(table, get_text(node, "node"), cli_mib(node, "total_bytes").text,
              cli_mib(node, "available_bytes").text, cli_mib(node, "leftover_bytes").text,
              cli_mib(node, "borrowed_bytes").text, states);
    if (get_text(node, "gate_reason")[0])
        table_note(table, "gate: %s", get_text(node, "gate_reason"));
    if (get_text(node, "drain_reason")[0])
        table_note(table, "drain: %s", get_text(node, "drain_reason"));
}

/* A node without slotmem is only counted, since a pool may have thousands. */
static bool is_listed(const json_t *node) {
    for (size_t i = 0; i < UNMEASURED; i++)
        if (get_flag(node, STATE_NAMES[i]))
            return true;
    return get_flag(node, "unmeasured") && get_text(node, "collectd")[0];
}

static void print_pool(const json_t *pool) {
    const json_t *counts = json_object_get(pool, "counts");
    printf("%s", cli_count(counts, "nodes", "node").text);
    for (size_t i = 0; i < STATES; i++)
        printf("%s %.0f %s", i ? "," : ":", get_number(counts, STATE_NAMES[i]), STATE_NAMES[i]);
    puts(".");
    struct table table = TABLE("NODE", ">TOTAL", ">AVAILABLE", ">LEFTOVER", ">BORROWED", "(MiB)");
    JSON_EACH (node, json_object_get(pool, "nodes"))
        if (is_listed(node))
            add_node(&table, node);
    if (table.rows)
        putchar('\n');
    table_print(&table);
}

int status_pool(void) {
    struct condor condor = condor_as_caller();
    json_auto_t *nodes = json_object();
    if (!collector_slots(&condor,
                         CONDOR_WORDS("Name", "SlotmemState", "SlotmemHealthy", "Draining",
                                      "TotalMemory", "SlotmemAvailable", "SlotmemLeftover",
                                      ("SlotmemLent ?: SlotmemBorrowed"),
                                      (ON_ONE_LINE("DrainReason ?: \"\"")),
                                      (ON_ONE_LINE("SlotmemClosedReason ?: \"\""))),
                         add_slot, nodes)) {
        log_line(LOG_ERR, "cannot ask the collector for its slots: %s", condor.problem);
        return EXIT_FAILURE;
    }
    struct builder out = builder_begin_document();
    double in_state[STATES] = {0};
    const char *name;
    json_t *node;
    put_list(&out, "nodes");
    json_object_foreach(nodes, name, node) {
        put_item(&out, "nodes", json_incref(node));
        for (size_t i = 0; i < STATES; i++)
            in_state[i] += get_flag(node, STATE_NAMES[i]);
    }
    struct builder counts = builder_begin();
    put_number(&counts, "nodes", (double)json_object_size(nodes));
    for (size_t i = 0; i < STATES; i++)
        put_number(&counts, STATE_NAMES[i], in_state[i]);
    put(&out, "counts", builder_end(&counts));
    return cli_show(&out, print_pool, EXIT_SUCCESS);
}
