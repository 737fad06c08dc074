/* How large a job the node can really take. 50-slotmem.conf has START refuse a larger one. */
#include "startd/classad.h"

/* For this long, a job is expected to fill its allocation. */
static const double GROWING_SECONDS = 120;

/* While this much of the node is available, it takes all that it advertises, since its admin may
 * advertise more than the RAM on purpose. */
static const double IDLE_SHARE = 0.5;

struct room classad_room(const json_t *snapshot) {
    const json_t *node = json_object_get(snapshot, "node");
    double available = get_number(node, "available_bytes");
    double total = fmin(get_number(node, "total_bytes"), get_number(node, "limit_bytes"));
    if (!(available < IDLE_SHARE * total))
        return (struct room){NAN, NAN};
    double growing = 0;
    double largest = 0;
    JSON_EACH (slot, json_object_get(snapshot, "slots")) {
        double used = fmax(get_number(slot, "used_bytes"), 0);
        if (get_number(slot, "running_seconds") < GROWING_SECONDS)
            growing += fmax(get_number(slot, "allocated_bytes") - used, 0);
        largest = fmax(largest, used);
    }
    /* On a claim, a job takes the place of one that the sample may still have counted. */
    return (struct room){fmax(available - growing, 0), available + largest};
}
