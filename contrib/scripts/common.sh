# shellcheck shell=sh
# What the action scripts share. Exit statuses 75 (try later) and 77 say that nothing was done.

# shellcheck disable=SC2034 # for the scripts that read this file
slotmem=@BINDIR@/slotmem

refuse() {
    printf '%s\n' "$*"
    exit 77
}

put_off() {
    printf '%s\n' "$*"
    exit 75
}

need_job() {
    if [ -z "${SLOTMEM_SLOT:-}" ] || [ -z "${SLOTMEM_GLOBAL_JOB_ID:-}" ]; then
        refuse "this acts on one job, and needs SLOTMEM_SLOT and SLOTMEM_GLOBAL_JOB_ID"
    fi
}

refuse_forecast() {
    [ -z "${SLOTMEM_FORECAST:-}" ] || refuse "a forecast never stops a job"
}

# By its address, the startd answers even when the collector does not.
find_startd() {
    startd=$(head -n 1 "$(condor_config_val STARTD_ADDRESS_FILE)")
    case $startd in
    '<'*'>') ;;
    *) echo "the startd has left no address: is it running?" >&2 && exit 1 ;;
    esac
}

# Sets $drainer to nobody, slotmem or other, with $drain_id and $drain_reason.
find_drain() {
    slots=$(condor_status -direct "$startd" -af 'Draining ?: false' \
        'DrainingRequestId ?: 0' 'DrainReason ?: ""')
    [ -n "$slots" ] || { echo "the startd names no slot" >&2 && exit 1; }
    read -r draining drain_id drain_reason <<END
$slots
END
    case $draining:$drain_reason in
    false:*) drainer=nobody ;;
    'true:slotmem: '*) drainer=slotmem ;;
    *) drainer=other ;;
    esac
}

# When a drain's last job ends, the startd sets the retirement time to 0, and restores it only once
# every slot is drained and idle. A drain that is cancelled in between leaves it at 0.
retirement_is_overridden() {
    condor_config_val MAXJOBRETIREMENTTIME | grep -q SlotmemDraining &&
        condor_status -direct "$startd" -af:r MaxJobRetirementTime | grep -qx 0
}

cancel_drain() {
    waited=0
    while retirement_is_overridden && condor_status -direct "$startd" -af State Activity |
        grep -qvx 'Drained Idle'; do
        [ $((waited += 1)) -le 20 ] || put_off "the startd is still completing the drain"
        sleep 1
    done
    # The id keeps this from cancelling a drain that has begun since.
    condor_drain -cancel -request-id "$drain_id" "$startd" >/dev/null
}
