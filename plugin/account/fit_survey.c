#include "account/fit_survey.h"

#include "account/totals.h"

static struct fit fit_now(const struct fit_job *job, const struct fit_slot *slot,
                          const struct slot_offer *offer) {
    struct fit_room room = {offer->free_bytes, offer->free_cpus};
    if (!offer->open)
        return (struct fit){0, {NAN, NAN}, room, FIT_TAKEN};
    if (job->request_bytes > offer->admits_bytes)
        return (struct fit){0, {NAN, NAN}, room, FIT_MEMORY};
    struct fit fit = fit_fill(job, slot, room);
    if (offer->refuses_now && fit.jobs != 0)
        return (struct fit){0, {NAN, NAN}, room, FIT_MATCH};
    /* Each job that starts takes its slot's size off what the node admits. */
    double admitted = floor((offer->admits_bytes - job->request_bytes) / fit.slot.bytes) + 1;
    if (!(admitted < fit.jobs))
        return fit;
    room.bytes -= admitted * fit.slot.bytes;
    room.cpus -= admitted * fit.slot.cpus;
    return (struct fit){admitted, fit.slot, room, FIT_MEMORY};
}

struct slot_fit fit_survey_slot(const struct fit_survey *survey, const struct slot_offer *offer) {
    const struct slot_cut *cut = &offer->cut;
    struct fit_slot slot = {offer->partitionable,
                            cut->must_round,
                            {cut->bytes, cut->cpus},
                            {cut->plain_bytes, cut->plain_cpus}};
    struct slot_fit fit = {
        .now = fit_now(&survey->job, &slot, offer),
        .empty =
            fit_fill(&survey->job, &slot, (struct fit_room){offer->total_bytes, offer->total_cpus}),
    };
    if (offer->partitionable) {
        double least = survey->smallest_request_bytes;
        fit.stranded_now_bytes = totals_stranded(fit.now.left.bytes, fit.now.left.cpus, least);
        fit.stranded_empty_bytes =
            totals_stranded(fit.empty.left.bytes, fit.empty.left.cpus, least);
    }
    return fit;
}

static void add_to_sums(struct fit_sums *sums, const struct slot_fit *fit) {
    sums->unknown |= isnan(fit->now.jobs + fit->empty.jobs);
    sums->jobs_now += fmax(fit->now.jobs, 0);
    sums->jobs_empty += fmax(fit->empty.jobs, 0);
    sums->stranded_bytes += fit->empty.jobs > 0 ? fit->stranded_empty_bytes : 0;
}

static bool same_size(double a, double b) {
    return a == b || (isnan(a) && isnan(b));
}

static bool add_to_kind(struct fit_survey *survey, const struct slot_offer *offer,
                        const struct slot_fit *fit) {
    struct slot_kind like = {offer->partitionable, offer->cut,
                             .allocated_bytes = fit->empty.slot.bytes,
                             .allocated_cpus = fit->empty.slot.cpus};
    struct slot_kind *kind = VEC_FIND(each, &survey->kinds,
                                      same_size(each->allocated_bytes, like.allocated_bytes) &&
                                          same_size(each->allocated_cpus, like.allocated_cpus) &&
                                          same_size(each->cut.bytes, like.cut.bytes) &&
                                          each->partitionable == like.partitionable &&
                                          each->cut.assumed == like.cut.assumed &&
                                          text_equal(each->cut.expression, like.cut.expression));
    if (!kind && !(kind = VEC_ADD(&survey->kinds, like)))
        return false;
    kind->slots++;
    kind->largest_bytes = fmax(kind->largest_bytes, offer->total_bytes);
    add_to_sums(&kind->sums, fit);
    return true;
}

static void count_obstacle(struct fit_survey *survey, const struct slot_offer *offer,
                           enum fit_stop stop) {
    if (!offer->open && !offer->claimed)
        survey->closed++;
    else if (offer->refuses_empty || stop == FIT_MATCH)
        survey->unmatched++;
    else if (offer->claimed)
        survey->busy++;
    else if (stop == FIT_CPUS)
        survey->short_of_cores++;
    else
        survey->short_of_memory++;
}

bool fit_survey_add(const struct slot_offer *offer, void *context) {
    struct fit_survey *survey = context;
    struct slot_fit fit = fit_survey_slot(survey, offer);
    add_to_sums(&survey->sums, &fit);
    survey->largest_bytes = fmax(survey->largest_bytes, offer->total_bytes);
    survey->cut_too_small += fit.empty.slot.bytes < survey->job.required_bytes;
    survey->too_small += fit.empty.jobs == 0;
    if (offer->open && !offer->refuses_empty && offer->free_cpus >= survey->job.cpus)
        survey->largest_free_bytes =
            fmax(survey->largest_free_bytes, fmin(offer->free_bytes, offer->admits_bytes));
    if (offer->open)
        survey->stranded_now_bytes += fmax(fit.stranded_now_bytes, 0);
    if (fit.empty.jobs > 0 && fit.now.jobs == 0)
        count_obstacle(survey, offer, fit.now.stop);
    struct node_fit node = {offer->node_key, fit.now.jobs > 0, fit.empty.jobs > 0};
    return add_to_kind(survey, offer, &fit) && VEC_ADD(&survey->node_of_each_slot, node);
}

static int compare_nodes(const void *a, const void *b) {
    return ORDER(((const struct node_fit *)a)->key, ((const struct node_fit *)b)->key);
}

static int compare_kinds(const void *a, const void *b) {
    const struct slot_kind *first = a;
    const struct slot_kind *second = b;
    int order = ORDER(second->sums.jobs_empty, first->sums.jobs_empty);
    return order ? order : ORDER(second->largest_bytes, first->largest_bytes);
}

void fit_survey_finish(struct fit_survey *survey) {
    VEC_SORT(&survey->kinds, compare_kinds);
    VEC_SORT(&survey->node_of_each_slot, compare_nodes);
    struct node_fit node = {0};
    VEC_EACH (slot, &survey->node_of_each_slot) {
        if (!survey->nodes || slot->key != node.key) {
            node = (struct node_fit){.key = slot->key};
            survey->nodes++;
        }
        survey->nodes_now += slot->now && !node.now;
        survey->nodes_empty += slot->empty && !node.empty;
        node.now |= slot->now;
        node.empty |= slot->empty;
    }
}

void fit_survey_free(struct fit_survey *survey) {
    VEC_FREE(&survey->kinds);
    VEC_FREE(&survey->node_of_each_slot);
}
