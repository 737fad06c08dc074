#include "collectd/reader.h"

static VEC(notification_t) notices;
static bool said_cannot_fire[MAX_ALERTS];

static notification_t *queue(const struct identity *who, int severity, const char *type,
                             const char *name) {
    notification_t *notice = VEC_PUSH(&notices);
    if (!notice)
        return NULL;
    notice->severity = severity;
    TEXT_COPY(notice->host, hostname_g);
    TEXT_COPY(notice->plugin, "slotmem");
    TEXT_COPY(notice->plugin_instance, who->slot[0] ? who->slot : "node");
    TEXT_COPY(notice->type, type);
    TEXT_COPY(notice->type_instance, name);
    if (who->global_job_id[0]) {
        plugin_notification_meta_add_string(notice, "Job", who->job_id);
        plugin_notification_meta_add_string(notice, "GlobalJobId", who->global_job_id);
        plugin_notification_meta_add_string(notice, "Owner", who->owner);
    }
    return notice;
}

static void step_alert(struct ledger *ledger, struct subject *subject,
                       const struct alert_rules *rules, size_t index, double elapsed) {
    const struct alert_rule *rule = &rules->at[index];
    struct alert_timer *timer = &subject->alert[index];
    ledger->drifted |= timer->firing || timer->last == TRUTH_YES;
    enum alert_change change = alert_step(rule, timer, alert_test(rule, subject->value), elapsed);
    if (change == ALERT_SAME)
        return;
    bool raised = change == ALERT_RAISED;
    int in_trouble = raised ? NOTIF_FAILURE : NOTIF_WARNING;
    int severity = raised == alert_means_room(rule) ? NOTIF_OKAY : in_trouble;
    notification_t *notice = queue(&subject->who, severity, "alert", rule->name);
    if (!notice)
        return;
    char reason[NOTIF_MAX_MSG_LEN];
    alert_explain(rule, timer, subject->value, reason, sizeof reason);
    TEXT_FORMAT(notice->message, "alert \"%s\" %s for %s: %s", rule->name,
                raised ? "raised" : "cleared", identity_describe(&subject->who).text, reason);
}

static void notify_of_oom(struct job *job) {
    const struct subject *subject = &job->subject;
    /* The message should name the job, so it waits until the startd has said which job this is. */
    if (!job->ending.oom_killed || job->ending.oom_notified ||
        !(subject->who.job_id[0] || job->ending.concluded))
        return;
    notification_t *notice = queue(&subject->who, NOTIF_FAILURE, "oom_kills", "");
    if (notice)
        TEXT_FORMAT(notice->message, "OOM kill in %s: allocated %s, peak at least %s",
                    identity_describe(&subject->who).text,
                    show(subject->value[SLOT_ALLOCATED], UNIT_BYTES).text,
                    show(subject->value[SLOT_PEAK], UNIT_BYTES).text);
    job->ending.oom_notified = notice;
}

void reader_judge_alerts(struct ledger *ledger, const struct alert_rules *rules, double elapsed,
                         bool lends) {
    for (size_t i = 0; i < rules->count; i++) {
        const struct alert_rule *rule = &rules->at[i];
        bool for_jobs = alert_is_for_jobs(rule);
        if (!for_jobs)
            step_alert(ledger, &ledger->node, rules, i, elapsed);
        VEC_EACH (job, &ledger->jobs) {
            if (job->state != JOB_RUNNING)
                continue;
            if (for_jobs)
                step_alert(ledger, &job->subject, rules, i, elapsed);
            const char *obstacle = alert_obstacle(rule, job->subject.value);
            if (obstacle && !(lends && isfinite(job->subject.value[SLOT_LIMIT])))
                LOG_ONCE(&said_cannot_fire[i], LOG_WARNING,
                         "alert \"%s\" cannot fire on this node: %s", rule->name, obstacle);
        }
    }
    VEC_EACH (job, &ledger->jobs)
        notify_of_oom(job);
    ledger->changed |= notices.count > 0;
}

bool reader_raise_alerts(struct ledger *ledger, struct job *job, const struct alert_rules *rules) {
    for (size_t i = 0; job && i < rules->count; i++) {
        const struct alert_rule *rule = &rules->at[i];
        if (alert_is_for_jobs(rule) && rule->for_seconds == 0 &&
            alert_test(rule, job->subject.value) == TRUTH_YES)
            step_alert(ledger, &job->subject, rules, i, 0);
    }
    ledger->changed |= notices.count > 0;
    return notices.count;
}

void reader_notify(cdtime_t time) {
    VEC_EACH (notice, &notices) {
        notice->time = time;
        plugin_dispatch_notification(notice);
        if (notice->meta)
            plugin_notification_meta_free(notice->meta);
    }
    VEC_FREE(&notices);
}
