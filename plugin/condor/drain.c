#include "condor/drain.h"

bool drain_read(struct condor *condor, struct drain *out) {
    enum { NAME, DRAINING, ID, STATE, ACTIVITY, DROP_IN, RETIREMENT, REASON, CELLS };
    AUTO_FREE char *text = STARTD_STATUS(
        condor, "-af:tV", "Name", "Draining ?: false", "DrainingRequestId", "State", "Activity",
        "isBoolean(SlotmemDraining)", "unparse(MaxJobRetirementTime)", "DrainReason ?: \"\"");
    *out = (struct drain){0};
    for (char *rest = text, *cell[CELLS]; ads_row(&rest, cell, CELLS);) {
        out->claimed |= text_equal(cell[STATE], "\"Claimed\"");
        out->unfinished |=
            !text_equal(cell[STATE], "\"Drained\"") || !text_equal(cell[ACTIVITY], "\"Idle\"");
        out->lacks_drop_in |= !text_equal(cell[DROP_IN], "true");
        out->would_evict |= !strstr(cell[RETIREMENT], "SlotmemDraining");
        out->no_retirement |= text_equal(cell[RETIREMENT], "\"0\"");
        if (out->node[0])
            continue;
        TEXT_COPY(out->node, ads_node_of(ads_unquote(cell[NAME])));
        TEXT_LABEL(out->id, ads_unquote(cell[ID]));
        text_line(out->reason, sizeof out->reason, ads_unquote(cell[REASON]));
        if (!text_equal(cell[DRAINING], "false"))
            out->by =
                text_after(out->reason, DRAIN_REASON_PREFIX) ? DRAINER_SLOTMEM : DRAINER_OTHER;
    }
    return out->node[0];
}
