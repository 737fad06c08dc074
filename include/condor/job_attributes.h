/* The attributes that slotmem reads in a job's ad, under HTCondor's names. */
#pragma once

// clang-format off
#define JOB_ATTRIBUTES(X)                                                                          \
    X(ClusterId) X(ProcId) X(GlobalJobId) X(JobStatus) X(JobUniverse) X(TotalSubmitProcs) X(Owner) \
    X(User) X(Cmd) X(Managed) X(QDate) X(JobCurrentStartDate) X(JobStartDate) X(CompletionDate)    \
    X(EnteredCurrentStatus) X(LastRemoteWallClockTime) X(RemoteWallClockTime) X(NumJobStarts)      \
    X(NumShadowStarts) X(RemoteHost) X(LastRemoteHost) X(ExitCode) X(ExitSignal) X(RequestMemory)  \
    X(MemoryProvisioned) X(MemoryUsage) X(ResidentSetSize) X(ResidentSetSize_RAW) X(Requirements)  \
    X(PeriodicHold) X(PeriodicRelease) X(PeriodicRemove) X(TransformOnEvict) X(RetryRequestMemory) \
    X(HoldReason) X(HoldReasonCode) X(HoldReasonSubCode) X(LastHoldReason) X(LastHoldReasonCode)   \
    X(LastHoldReasonSubCode) X(NumHolds) X(NumHoldsByReason) X(ReleaseReason) X(LastReleaseReason) \
    X(SlotmemFirstRequest) X(SlotmemLearned) X(SlotmemLearn) X(SlotmemSlotTooLarge)                \
    X(SlotmemRetries) X(SlotmemRetriedRun) X(SlotmemPeakUsage) X(SlotmemPeakBoundUsage)            \
    X(SlotmemPriorPeakUsage) X(SlotmemOvercountUsage) X(SlotmemStarvedUsage)                       \
    X(SlotmemKilledUsage) X(SlotmemBrakedUsage) X(SlotmemMustWait) X(SlotmemRulesChecked)          \
    X(SlotmemFellShort) X(OnExitRemove) X(NumJobCompletions) X(JobSuccessExitCode)                 \
    X(JobAdInformationAttrs) X(InteractiveJob) X(DeferralTime) X(TransferInputSizeMB) X(RequestCpus)               \
    X(SlotmemGroup) X(DAGManJobId) X(JobBatchName) X(JobBatchId) X(DAGNodeName) X(Args)            \
    X(Arguments) X(pegasus_wf_name) X(pegasus_wf_xformation)
// clang-format on

#define AS_JOB_ATTRIBUTE(name) name,
enum job_attribute { JOB_ATTRIBUTES(AS_JOB_ATTRIBUTE) JOB_ATTRIBUTE_COUNT };

/* All their names, with commas between them. */
extern const char *const JOB_ATTRIBUTE_LIST;

const char *job_attribute_name(enum job_attribute attribute);

/* In any letter case. JOB_ATTRIBUTE_COUNT for any other name. */
enum job_attribute job_attribute_find(const char *name);
