#include "store/starters.h"

#include "store/tags.h"

#include <endian.h>
#include <linux/posix_acl.h>
#include <linux/posix_acl_xattr.h>
#include <sys/xattr.h>

/* A starter writes the file before its job starts, unless the site has turned Chirp off. */
enum { MAX_TRIES = 5, MAX_LINE = 256 };

static const char KIND[] = "chirp";

static struct formatted dir_in(const char *run_dir) {
    return text_formatted("%s/starters", run_dir);
}

static struct posix_acl_xattr_entry entry(uint16_t tag, uint16_t rights, uid_t user) {
    return (struct posix_acl_xattr_entry){htole16(tag), htole16(rights), htole32(user)};
}

/* The user who wrote the startd's address file is the one who runs its cron jobs. An ACL lets that
 * user in, since collectd need not have the capability to give a file away. */
static bool make_private_dir(const char *dir, const struct sampler *sampler) {
    struct stat condor;
    if (stat(sampler->startd.config.address_file, &condor) < 0)
        return false;
    struct {
        struct posix_acl_xattr_header header;
        struct posix_acl_xattr_entry entries[5];
    } acl = {{htole32(POSIX_ACL_XATTR_VERSION)},
             {entry(ACL_USER_OBJ, ACL_READ | ACL_WRITE | ACL_EXECUTE, 0),
              entry(ACL_USER, ACL_EXECUTE, condor.st_uid), entry(ACL_GROUP_OBJ, 0, 0),
              entry(ACL_MASK, ACL_EXECUTE, 0), entry(ACL_OTHER, 0, 0)}};
    mkdir(dir, 0700);
    AUTO_CLOSE int opened = file_own_dir(dir);
    int error = opened < 0 ? -opened : 0;
    if (!error && fsetxattr(opened, "system.posix_acl_access", &acl, sizeof acl, 0) < 0)
        error = errno;
    static bool said;
    if (error && !said)
        log_line(LOG_WARNING, "cannot set an ACL on %s (%s), so peaks do not reach jobs' ads", dir,
                 strerror(error));
    said = error;
    return !error;
}

/* A starter works in its job's scratch directory, wherever that is mounted. Recent versions put the
 * file in a directory beside that one. */
static bool copy_address(struct tags tags, const struct sampler *sampler,
                         const struct identity *who) {
    static const char *const PLACES[] = {"cwd", "cwd/../user"};
    AUTO_FREE char *line = NULL;
    for (size_t i = 0; i < COUNT_OF(PLACES) && !line; i++)
        file_load(sampler->host.proc, FORMAT("%d/%s/" CHIRP_FILE, who->starter, PLACES[i]),
                  MAX_LINE, &line);
    struct chirp_address address;
    if (!line || !chirp_parse(line, &address) || !make_private_dir(tags.run_dir, sampler))
        return false;
    struct builder out = builder_begin_for_boot(tags.boot_id);
    put_text(&out, KIND, line);
    return tag_set(tags, KIND, who, &out);
}

void starters_copy_addresses(copied_starters *shared, const struct sampler *sampler,
                             const char *run_dir) {
    struct formatted dir = dir_in(run_dir);
    struct tags tags = {dir.text, sampler->host.boot_id};
    if (!shared->room)
        tags_sweep(tags, sampler->host.proc);
    const struct ledger *ledger = &sampler->ledger;
    VEC_EACH (known, shared) {
        if (VEC_FIND(job, &ledger->jobs, job->serial == known->serial && job->state == JOB_RUNNING))
            continue;
        tag_remove(tags, KIND,
                   &(struct identity){.starter = known->pid, .starter_ticks = known->ticks});
        known->pid = 0;
    }
    VEC_KEEP(known, shared, known->pid);
    VEC_EACH (job, &ledger->jobs) {
        const struct identity *who = &job->subject.who;
        if (job->state != JOB_RUNNING || !job->totals.holds.live ||
            !sampler->startd.config.address_file[0])
            continue;
        struct copied_starter *known = VEC_FIND(each, shared, each->serial == job->serial);
        if (!known)
            known = VEC_ADD(shared, (struct copied_starter){job->serial, who->starter,
                                                            who->starter_ticks, MAX_TRIES});
        if (known && known->tries_left)
            known->tries_left = copy_address(tags, sampler, who) ? 0 : known->tries_left - 1;
    }
}

bool starters_load(const char *run_dir, const char *boot_id, const struct identity *who,
                   struct chirp_address *out) {
    json_auto_t *tag = tag_load((struct tags){dir_in(run_dir).text, boot_id}, KIND, who);
    return chirp_parse(get_text(tag, KIND), out);
}
