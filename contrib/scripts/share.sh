# shellcheck shell=sh
# shellcheck disable=SC2034,SC2154 # drain sets $startd and $max_share, and reads $may_drain
# The cap on the share of the pool that slotmem drains. Read common.sh first.
#
# Counting drains and then draining would race. So a node puts a claim in its own ad, waits until
# the collector shows it, and drains only if claims and drains together are within the cap. Of any
# nodes that drain, the last whose claim arrived has seen all the others. Rank only settles who
# gives way, so clocks that differ cannot break the cap.

CLAIM_SECONDS=120 # after which the claim of a script that was killed lapses
WAIT_SECONDS=30

# Every node must ask the same collector, and HTCondor would pick one of a list at random.
find_collector() {
    [ -n "$collector" ] ||
        collector=$(condor_config_val COLLECTOR_HOST | awk -F '[ ,]+' '{ print $1 }')
}

ask_collector() {
    answer=$(timeout --foreground 10 condor_status -pool "$collector" "$@" 2>/dev/null) ||
        put_off "the collector does not answer"
}

# Sets $verdict (go, wait or full), $allowed and $nodes.
survey() {
    ask_collector -constraint 'DynamicSlot =!= true && Offline =!= true' -af Name \
        'Draining =?= true && substr(DrainReason ?: "", 0, 9) == "slotmem: "' \
        "(SlotmemDrainClaim ?: 0) / 1000000 + $CLAIM_SECONDS >= MyCurrentTime" \
        'SlotmemDrainClaim ?: 0'
    read -r verdict allowed nodes <<SURVEY
$(printf '%s\n' "$answer" | awk -v me="$node" -v mine="$claim" -v percent="$max_share" '
    NF == 4 {
        sub(/^[^@]*@/, "", $1)
        known[$1]
        if ($1 == me) visible += mine && $4 == mine
        else if ($2 == "true") drained[$1]
        else if ($3 != "false" && $4 != 0) claims[$1] = $4
    }
    END {
        for (name in known) {
            nodes++
            if (name in drained) { others++; ahead++ }
            else if (name in claims) {
                others++
                ahead += !mine || claims[name] < mine || (claims[name] == mine && name < me)
            }
        }
        allowed = int(nodes * percent / 100 + 1e-9)
        verdict = ahead >= allowed ? "full" : visible && others < allowed ? "go" : "wait"
        printf "%s %d %d\n", verdict, allowed, nodes
    }')
SURVEY
    [ "$nodes" != 0 ] || put_off "the collector knows no node"
}

# A collector that has just started knows only some nodes, and perhaps not the drained ones.
need_settled_collector() {
    ask_collector -collector -af 'StatsLifetime ?: (time() - DaemonStartTime)'
    age=$(printf '%s\n' "$answer" | grep -xE '[0-9]+' | sort -n | head -n 1)
    period=$(condor_config_val UPDATE_INTERVAL | grep -xE '[0-9]+') || period=300
    [ -n "$age" ] || put_off "the collector does not say how long it has been up"
    [ "$age" -ge $((2 * period)) ] ||
        put_off "the collector has just started, and may not know every node"
}

need_room() {
    [ "$verdict" != full ] ||
        put_off "the cap of $max_share% is reached: slotmem may drain $allowed of $nodes nodes"
}

set_claim() {
    echo "SlotmemDrainClaim = $1" | condor_update_machine_ad /dev/stdin >/dev/null
}

# A node has one claim, which a second script must not withdraw. Only root may open the lock.
lock_claim() {
    folder=${SLOTMEM_RUN_DIR:-/run/slotmem}
    [ -d "$folder" ] || install -d -m 755 "$folder"
    umask 077
    exec 9>>"$folder/drain.lock"
    flock -n 9 || put_off "another drain of this node is waiting for its turn"
}

# Returns once this node may drain, with $may_drain for the startd to check: by then this script
# may have stalled until its claim has lapsed, or the startd may have restarted without it.
claim_share() {
    lock_claim
    find_collector
    node=$(condor_status -direct "$startd" -af Name | sed -n '1s/^[^@]*@//; 1p')
    claim=0
    survey
    need_settled_collector
    need_room

    claim=$(date +%s%6N)
    since=$((claim / 1000000))
    trap 'set_claim 0 || true' EXIT
    trap 'exit 143' TERM INT HUP
    set_claim "$claim"
    until survey && [ "$verdict" = go ]; do
        need_room
        [ "$(date +%s)" -lt $((since + WAIT_SECONDS)) ] ||
            put_off "the collector has not confirmed this node's turn within $WAIT_SECONDS s"
        sleep 1
    done
    need_settled_collector
    may_drain="(DaemonStartTime ?: 0) <= $since && time() < $((since + CLAIM_SECONDS))"
}
