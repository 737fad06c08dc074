/* How far a request may be raised. HTCondor's tools cannot say which slots would match a job at
 * another size, so a raise must keep every slot that could have taken the job as it was. */
#include "cli/learn.h"

/* Nodes come and go slowly, and a large pool's collector should not be asked on each pass. */
enum { CACHE_SECONDS = 600, BINDING_CACHE_SECONDS = 60 };

struct ceiling {
    uint64_t setting; /* The hash of SLOTMEM_MAX_REQUEST_MEMORY. */
    double first_mib, wanted_mib, mib, asked;
};

static VEC(struct ceiling) ceilings;

/* A startd rounds a request up to 128 MiB, and that must still fit. */
#define SLOT_MIB "ifThenElse(PartitionableSlot =?= true, int(TotalSlotMemory / 128) * 128, Memory)"

/* Whether a slot's START refuses a job of which only the request is known. It is evaluated in a
 * nested ad, where MY and TARGET would mean nothing. */
static struct formatted refuses(double mib) {
    return text_formatted("(eval(strcat(\"[RequestMemory = %.0f; SlotmemStarts = \", replaceall("
                          "\"(MY|TARGET)[.]\", unparse(START), \"\", \"i\"), "
                          "\"].SlotmemStarts\")) =?= false)",
                          mib);
}

static double ask_pool(struct learning *learning, double first_mib, double wanted_mib) {
    AUTO_FREE char *slots =
        CONDOR_RUN(&learning->condor, "condor_status", "-constraint", "DynamicSlot =!= true",
                   "-af:t", SLOT_MIB, FORMAT("int(%s)", learning->max_request),
                   refuses(first_mib).text, refuses(wanted_mib).text);
    enum { SIZE, MOST, REFUSES_FIRST, REFUSES_WANTED, CELLS };
    double most = NAN;
    double smallest = NAN;
    double largest = 0;
    for (char *rest = slots, *cell[CELLS]; ads_row(&rest, cell, CELLS);) {
        double size = ads_number(cell[SIZE]);
        most = ads_number(cell[MOST]);
        largest = fmax(largest, size);
        if (size >= first_mib && !text_equal(cell[REFUSES_FIRST], "true"))
            smallest = fmin(smallest, text_equal(cell[REFUSES_WANTED], "true") ? first_mib : size);
    }
    if (slots && isnan(most))
        TEXT_COPY(learning->condor.problem,
                  "the collector knows no slot, or SLOTMEM_MAX_REQUEST_MEMORY is no number of MiB");
    return isnan(most) ? NAN : fmin(fmin(wanted_mib, most), fmin(smallest, largest));
}

double learn_cap_mib(struct learning *learning, double first_mib, double wanted_mib) {
    double now = clock_uptime();
    uint64_t setting = text_hash(learning->max_request, strlen(learning->max_request));
    VEC_KEEP(each, &ceilings,
             each->setting == setting &&
                 now - each->asked <
                     (each->mib < each->wanted_mib ? BINDING_CACHE_SECONDS : CACHE_SECONDS));
    const struct ceiling *known =
        VEC_FIND(each, &ceilings, each->first_mib == first_mib && each->wanted_mib == wanted_mib);
    double mib = known ? known->mib : ask_pool(learning, first_mib, wanted_mib);
    if (!known && !isnan(mib))
        VEC_ADD(&ceilings, (struct ceiling){setting, first_mib, wanted_mib, mib, now});
    return mib;
}
