#include "condor/collector.h"

#include "base/file.h"

struct listing {
    collector_visitor *visit;
    void *context;
    size_t columns, slots;
    bool failed;
};

static void read_rows(FILE *output, void *context) {
    struct listing *listing = context;
    AUTO_FREE char *line = NULL;
    for (size_t room = 0; !listing->failed && getline(&line, &room, output) > 0;) {
        char *rest = line;
        char *cells[CONDOR_MAX_WORDS];
        if (!ads_row(&rest, cells, listing->columns))
            continue;
        listing->failed = !listing->visit(cells, listing->context);
        listing->slots++;
    }
}

bool collector_slots(struct condor *condor, const char *const *expressions,
                     collector_visitor *visit, void *context) {
    const char *line[CONDOR_MAX_WORDS] = {"condor_status", "-constraint", COLLECTOR_OWN_SLOTS,
                                          "-af:tV"};
    struct listing listing = {visit, .context = context};
    for (size_t count = 4; *expressions && count < COUNT_OF(line) - 1; count++, listing.columns++)
        line[count] = *expressions++;
    bool ran = condor_stream(condor, line, read_rows, &listing);
    if (listing.failed || (ran && !listing.slots))
        TEXT_COPY(condor->problem, listing.failed ? "out of memory" : COLLECTOR_KNOWS_NO_SLOT);
    return ran && listing.slots && !listing.failed;
}
