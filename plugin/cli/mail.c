#include "cli/mail.h"

#include "base/trust.h"
#include "condor/client.h"

#include <pwd.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sysexits.h>

#define RECORD "digests.json"
#define LOCK "digests.lock"

enum { RECORD_LIMIT = 32 << 20, SAID_LIMIT = 1024, SHELL_CANNOT_RUN = 126, SHELL_NOT_FOUND = 127 };
static const double WEEK_SECONDS = 7 * 24 * 3600, SENDMAIL_SECONDS = 120;

/* Nothing in such a word means anything to sendmail, as an option, a route, a file or a pipe. */
static bool is_plain(const char *word) {
    char label[FULL_NAME_SIZE];
    TEXT_LABEL(label, word);
    return word[0] && !strchr("-.", word[0]) && text_equal(label, word) && !strpbrk(word, "+@#:");
}

bool mail_read_site(struct mail_site *out) {
    struct condor condor = condor_as_caller();
    condor_file_setting(&condor, "UID_DOMAIN", out->uid_domain, sizeof out->uid_domain);
    if (!out->uid_domain[0]) {
        log_line(LOG_ERR, "cannot read HTCondor's UID_DOMAIN: %s", condor.problem);
        return false;
    }
    condor_file_setting(&condor, "MAIL_FROM", out->from, sizeof out->from);
    condor_file_setting(&condor, "EMAIL_DOMAIN", out->domain, sizeof out->domain);
    if (!out->domain[0])
        TEXT_COPY(out->domain, out->uid_domain);
    if (!is_plain(out->domain))
        out->domain[0] = '\0';
    return true;
}

struct formatted mail_address(const struct mail_site *site, const char *owner) {
    if (!is_plain(owner) || !getpwnam(owner))
        return (struct formatted){""};
    return text_formatted("%s%s%s", owner, site->domain[0] ? "@" : "", site->domain);
}

/* A record that cannot be read does not say that nobody has had mail. */
static bool load_record(struct mailer *mailer, int dir) {
    AUTO_FREE char *text = NULL;
    ssize_t length = file_load(dir, RECORD, RECORD_LIMIT, &text);
    mailer->record = length == -ENOENT ? json_pack("{si s{}}", "format", STORE_FORMAT, "sent")
                     : text            ? json_loads(text, 0, NULL)
                                       : NULL;
    if (json_is_object(json_object_get(mailer->record, "sent")))
        return true;
    log_line(LOG_ERR, "cannot tell who has had mail this week: %s/" RECORD ": %s",
             paths_state_dir(), length < 0 ? file_problem(length) : "it is damaged; delete it");
    return false;
}

bool mailer_open(struct mailer *mailer, const char *sendmail) {
    *mailer = (struct mailer){sendmail, .lock = -1};
    if (access(sendmail, X_OK) < 0) {
        log_line(LOG_ERR, "cannot run %s: %s", sendmail, strerror(errno));
        return false;
    }
    AUTO_CLOSE int dir = file_own_dir(paths_state_dir());
    mailer->lock = dir < 0 ? dir : file_open_regular(dir, LOCK, O_RDWR | O_CREAT, 0600);
    if (mailer->lock < 0 || TEMP_FAILURE_RETRY(flock(mailer->lock, LOCK_EX)) < 0) {
        log_line(LOG_ERR, "cannot lock %s/" LOCK ": %s", paths_state_dir(),
                 file_problem(mailer->lock < 0 ? mailer->lock : -errno));
        return false;
    }
    return load_record(mailer, dir);
}

void mailer_close(struct mailer *mailer) {
    json_decref(mailer->record);
    file_close(&mailer->lock);
}

static bool save_record(const struct mailer *mailer) {
    AUTO_FREE char *text = document_text(json_incref(mailer->record));
    int error = text ? file_replace(paths_state_dir(), RECORD, text, 0600) : -ENOMEM;
    if (error)
        log_line(LOG_ERR, "cannot write %s/" RECORD ": %s", paths_state_dir(), file_problem(error));
    return !error;
}

/* A child gets no input, so a shell opens the message for it. That shell parses only its own fixed
 * line. With -i, a line of one dot does not end the message, and without -t no header names a
 * recipient. */
static struct child_result run_sendmail(const char *sendmail, const char *address,
                                        const char *message) {
    AUTO_CLOSE int file = memfd_create("digest", MFD_CLOEXEC);
    int error = file < 0 ? -errno : file_write_all(file, message, strlen(message));
    if (error)
        return (struct child_result){CHILD_NOT_STARTED, .code = -error};
    struct formatted input = text_formatted("/proc/%d/fd/%d", getpid(), file);
    const char *words[] = {"/bin/sh",  "-c", "exec \"$0\" -i -- \"$1\" <\"$2\"", sendmail, address,
                           input.text, NULL};
    char *environment[] = {"PATH=" SCRIPT_PATH, NULL};
    return child_run(
        &(struct child_request){(char *const *)words, environment, SENDMAIL_SECONDS, SAID_LIMIT});
}

/* After any other failure the mail may be on its way. EX_TEMPFAIL can even mean that it is queued.
 */
static bool is_surely_unsent(const struct child_result *result) {
    static const int REFUSALS[] = {EX_USAGE,  EX_NOUSER, EX_NOHOST,        EX_UNAVAILABLE,
                                   EX_NOPERM, EX_CONFIG, SHELL_CANNOT_RUN, SHELL_NOT_FOUND};
    bool refused = false;
    for (size_t i = 0; i < COUNT_OF(REFUSALS); i++)
        refused |= result->end == CHILD_EXITED && result->code == REFUSALS[i];
    return refused || result->end == CHILD_NOT_STARTED;
}

enum mail_result mailer_send(struct mailer *mailer, const char *owner, const char *address,
                             const char *message) {
    struct builder sent = {json_object_get(mailer->record, "sent"), false};
    if (clock_wall() - get_number(sent.object, owner) < WEEK_SECONDS)
        return MAIL_NOT_DUE;
    /* It is on the disk first, so that a crash costs one mail and never repeats one. */
    put_number(&sent, owner, ceil(clock_wall()));
    if (sent.failed || !save_record(mailer)) {
        json_object_del(sent.object, owner);
        return MAIL_FAILED;
    }
    struct child_result result = run_sendmail(mailer->sendmail, address, message);
    char end[64];
    char said[200];
    child_describe(&result, SENDMAIL_SECONDS, end, sizeof end);
    text_line(said, sizeof said, result.output ?: "no output");
    free(result.output);
    if (child_succeeded(&result))
        return MAIL_SENT;
    bool again = is_surely_unsent(&result) && json_object_del(sent.object, owner) == 0 &&
                 save_record(mailer);
    log_line(LOG_ERR, "%s failed for %s: %s: %s. %s", mailer->sendmail, address, end, said,
             again ? "The next run tries again."
                   : "It may have gone out, so the next is in a week.");
    return MAIL_FAILED;
}
