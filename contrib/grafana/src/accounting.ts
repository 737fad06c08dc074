// A month of a pool is too much to add up node by node, so all of this reads recorded sums.
import * as f from "./formats";
import { frame, ownerMenu } from "./frame";
import { toPanel } from "./links";
import { NEEDS_RULES, topSix } from "./owners";
import { LOST, SAVED, bars, panels } from "./panels";
import { POOL, by, prometheus } from "./promql";
import { table } from "./tables";

const { stat, graph } = panels(prometheus);

const ofOwners = (name: string) => `job_owner:slotmem_${name}{${POOL},owner=~"$owner"}`;
const ofPool = (name: string) => `job:slotmem_jobs_${name}:increase5m{${POOL}}`;
const WASTED = "wasted_byte_seconds:increase5m";
const STOPPED = ofOwners("jobs_stopped:increase5m");

const inRange = (series: string) => `sum_over_time(${series}[$__range] @ end())`;
const inStep = (series: string) => `sum_over_time(${series}[$__interval])`;
const gibHours = (expr: string) => `${expr} / 2^30 / 3600`;
const largest = (name: string) => `max_over_time(${ofOwners(name)}[$__range])`;
const mib = (expr: string) => by(["owner"], `ceil((${expr}) / 2^20)`);

/** A job that still runs can raise the advice. It cannot give any, as it may yet grow. */
const ADVISED = largest("advised_bytes:max5m");
const ADVICE = `1.2 * ${largest("slot_peak_bytes:max")} > ${ADVISED} or ${ADVISED}`;

export const accounting = frame(prometheus, "pool", "Accounting",
  "Who wasted memory and what they should request; which jobs slotmem saved, and which it stopped.")
  .time({ from: "now-30d", to: "now" })
  .refresh("")
  .withVariable(ownerMenu(`job_owner:slotmem_${WASTED}{${POOL}}`, "owner"))
  .withPanel(
    stat("GiB-hours wasted", "Memory that was allocated to running jobs and not used.", f.AMOUNT,
      gibHours(`sum(${inRange(ofOwners(WASTED))})`)).span(6),
  )
  .withPanel(stat("Jobs saved", `${SAVED} All owners.`, f.AMOUNT, inRange(ofPool("saved"))).span(6))
  .withPanel(stat("Runs lost", `${LOST} All owners.`, f.AMOUNT, inRange(ofPool("lost"))).span(6))
  .withPanel(
    stat("Runs stopped", "Runs that slotmem vacated or requeued.", f.AMOUNT,
      `sum(${inRange(STOPPED)}) or 0 * sum(${inRange(ofPool("lost"))})`)
      .dataLinks(toPanel(prometheus, "accounting", "Whose jobs were stopped")).span(6),
  )
  .withPanel(
    table(prometheus, "Who wasted most",
      "Requested and Should request are for the owner's largest job in this time range. " +
        "`slotmem report --owner NAME` on the access point advises each kind of job by itself.", {
        keys: ["owner"],
        sortBy: "GiB-hours",
        empty: NEEDS_RULES,
        columns: [
          {
            name: "GiB-hours",
            format: f.AMOUNT,
            expr: by(["owner"], gibHours(inRange(ofOwners(WASTED)))),
          },
          { name: "Requested", format: f.MIB, expr: mib(largest("slot_requested_bytes:max")) },
          { name: "Should request", format: f.MIB, expr: mib(ADVICE) },
        ],
      }).span(12).height(9),
  )
  .withPanel(
    bars(graph("GiB-hours wasted by owner", "The six owners with the most in this time range.",
      f.AMOUNT, [{
        name: "Owners",
        legend: "{{owner}}",
        expr: gibHours(`(${topSix(inStep(ofOwners(WASTED)), inRange(ofOwners(WASTED)))})`),
      }])).interval("5m").noValue(NEEDS_RULES).height(9),
  )
  .withPanel(
    table(prometheus, "Whose jobs were stopped",
      "Runs that slotmem vacated or requeued. On a node, `slotmem history` names the jobs.", {
        keys: ["owner"],
        sortBy: "Runs",
        empty: NEEDS_RULES,
        columns: [{ name: "Runs", format: f.AMOUNT, expr: by(["owner"], inRange(STOPPED)) }],
      }).span(12),
  )
  .withPanel(
    bars(graph("Saved and lost", `${SAVED} ${LOST}`, f.COUNT, [
      { name: "Jobs saved", color: "green", expr: inStep(ofPool("saved")) },
      { name: "Runs lost", color: "red", expr: inStep(ofPool("lost")) },
    ])).interval("5m").noValue(NEEDS_RULES),
  );
