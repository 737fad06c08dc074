/* Whether a job's run may be cut short, as a ClassAd expression. START and the question to the
 * startd both use it, so that the lender sees each job as the node did when it took it. */
#pragma once

/* `ad` is "MY" or "TARGET" throughout. The schedd keeps most of a job's attributes in its cluster's
 * ad, which string() leaves out and unparse() finds. */
#define IN_JOB(ad, expression) "evalInEachContext(" expression ", {" ad "})[0]"

/* Such a request would differ in the next run. */
// clang-format off
#define REQUEST_FOLLOWS_USE(ad) \
    "regexp(\"MemoryUsage|MemoryProvisioned|ResidentSetSize|ImageSize\", " \
    IN_JOB(ad, "strcat(unparse(RequestMemory), unresolved(RequestMemory))") ", \"i\")"
// clang-format on

/* The schedd gives the startd only the value of a request. But it does so for each of the slot's
 * MachineResources, and takes a request that the job lacks from the slot's ad. No job requests
 * swap by this name, so the slot defines it for the jobs whose request follows their use. */
#define REQUEST_MARK "RequestSwap"

/* A rule that reads one of these could tell a second run from a first, or reacts to a hold. The
 * search covers the ad's text outside its strings, and so finds what a rule reads by way of other
 * attributes too. */
#define TELLS_RUNS_APART                                                                           \
    "\\x22(?:[^\\x22\\x5c]|\\x5c.)*+\\x22(*SKIP)(*F)|"                                             \
    "\\b(?:Num(?:JobStarts|ShadowStarts|JobMatches|Holds|Vacates|Restarts)|JobRunCount|"           \
    "Job(?:Last)?StartDate|(?:Last)?(?:Hold|Vacate)Reason|RemoteWallClockTime|CumulativeSlotTime|" \
    "LastRemoteHost)\\w*+(?! = )|"                                                                 \
    "\\bJobStatus\\b(?! = | (?:=[?]?=|is) [24])"

#define TEXT_OF_RULES                                                                              \
    "join(\";\", unparse(Requirements), unparse(PeriodicHold), unparse(PeriodicRelease), "         \
    "unparse(PeriodicRemove), unparse(OnExitHold), unparse(OnExitRemove))"

/* The negotiator and the tools are sent only the attributes that an expression names, and those
 * that they refer to, so the rules are listed. Snakemake's usual profile gives up at a hold. Its
 * five retries are the only sign of it that does not differ from job to job, and so would not give
 * each an autocluster. */
// clang-format off
#define MAY_BE_CUT_SHORT(ad) \
    "(" ad ".NumJobStarts =?= 0 && " ad ".JobUniverse =?= 5 && " \
    "(" ad ".SlotmemOpportunistic ?: true) =?= true && " \
    ad ".WantDocker =!= true && " ad ".InteractiveJob =!= true && " ad ".JobMaxRetries =!= 5 && " \
    "(" ad ".DeferralTime ?: " ad ".SuccessCheckpointExitCode ?: " ad ".RetryRequestMemory ?: " \
    ad ".TransformOnEvict ?: " ad ".SlotmemMustWait ?: " ad "." REQUEST_MARK ") =?= undefined && " \
    "isList({" ad ".Requirements, " ad ".RequestMemory, " ad ".PeriodicHold, " ad ".PeriodicRelease, " \
    ad ".PeriodicRemove, " ad ".OnExitHold, " ad ".OnExitRemove}) && " \
    "!" REQUEST_FOLLOWS_USE(ad) " && !regexp(\"" TELLS_RUNS_APART "\", " \
    "strcat(string(" ad "), " IN_JOB(ad, TEXT_OF_RULES) "), \"is\")) =?= true"
// clang-format on

/* Whether the access point of the job with that GlobalJobId lets jobs start twice. */
#define ACCESS_POINT_AGREES(global_job_id)                                                         \
    "stringListIMember(split(" global_job_id ", \"#\")[0], MY.SlotmemAccessPoints) =?= true"
