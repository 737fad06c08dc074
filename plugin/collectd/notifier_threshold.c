#include "collectd/notifier.h"

/* Only a local plugin can send a number: the network has no meta data, and unixsock only text. */
static bool read_double(const notification_t *notice, const char *name, double *out) {
    for (const notification_meta_t *meta = notice->meta; meta; meta = meta->next)
        if (meta->type == NM_TYPE_DOUBLE && text_equal(meta->name, name)) {
            *out = meta->nm_value.nm_double;
            return true;
        }
    return false;
}

bool notifier_read_threshold(const notification_t *notice, struct threshold_report *out) {
    double current;
    char name[2 * DATA_MAX_NAME_LEN];
    *out = (struct threshold_report){.breach.released = notice->severity != NOTIF_FAILURE};
    /* A series that vanishes, as each job's does, is a failure too, but has no current value. */
    if (!text_equal(notice->host, hostname_g) || !read_double(notice, "CurrentValue", &current) ||
        !read_double(notice, "FailureMin", &out->breach.min) ||
        !read_double(notice, "FailureMax", &out->breach.max))
        return false;
    TEXT_FORMAT(name, "%s%s%s", notice->type, notice->type_instance[0] ? "-" : "",
                notice->type_instance);
    out->value = value_find(name);
    TEXT_LABEL(out->slot, notice->plugin_instance);
    out->measured_at =
        clock_uptime() - (CDTIME_T_TO_DOUBLE(cdtime()) - CDTIME_T_TO_DOUBLE(notice->time));
    /* Invert shows only in the wording. A value within the bounds may as well be Hysteresis. */
    out->breach.inverted =
        strstr(notice->message, "That is within the") ||
        (isnan(out->breach.max) && strstr(notice->message, "That is above the")) ||
        (isnan(out->breach.min) && strstr(notice->message, "That is below the"));
    return out->value != VALUE_COUNT &&
           value_is_of_slot(out->value) != text_equal(out->slot, "node");
}
