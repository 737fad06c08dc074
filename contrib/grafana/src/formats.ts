// How numbers are shown, so that all dashboards show units, limits and unknowns alike.
import { readFileSync } from "node:fs";
import { join } from "node:path";
import * as dashboard from "@grafana/grafana-foundation-sdk/dashboard";

export interface Format {
  unit: "bytes" | "percentunit" | "s" | "none" | "locale" | "suffix: MiB";
  decimals?: number;
  /** The first colour, then each colour from its value on. */
  steps?: [string, ...[number, string][]];
  words?: Record<number, string>;
  /** What no value means, if not "unknown", and its colour. */
  absent?: [string, string?];
  /** A graph's axis reaches at least this far. Grafana would draw zeros on one from 0 to 100. */
  reach?: number;
}

const ALERTS = readFileSync(join(__dirname, "../../prometheus/slotmem-alerts.yml"), "utf8");

/** The number that an alert compares with, so that red on a dashboard means the same. */
function limitOf(alert: string): number {
  const rule = ALERTS.split("- alert: ").find((text) => text.startsWith(`${alert}\n`));
  const limit = rule && / >=? ([\d.]+)/.exec(rule)?.[1];
  if (!limit) throw new Error(`slotmem-alerts.yml has no limit for ${alert}`);
  return Number(limit);
}

export const LIMITS = {
  zombies: limitOf("SlotmemNodeClogged"),
  stall: limitOf("SlotmemNodeStalled"),
  sample: limitOf("SlotmemSamplingSlow"),
  overFor: limitOf("SlotmemJobOverAllocation"),
  oomKills: limitOf("SlotmemOomKills"),
};

const redFrom = (limit: number): Format["steps"] => ["green", [limit, "red"]];

export const BYTES: Format = { unit: "bytes", reach: 2 ** 20 };
export const COUNT: Format = { unit: "none", decimals: 0, reach: 4 };
export const AMOUNT: Format = { unit: "locale", decimals: 0 };
export const MIB: Format = { unit: "suffix: MiB", decimals: 0 };
export const SECONDS: Format = { unit: "s" };
export const RATIO: Format = { unit: "percentunit", decimals: 0, reach: 1 };
export const BAD_COUNT: Format = { ...COUNT, steps: redFrom(1) };
export const NOTABLE_COUNT: Format = { ...COUNT, steps: ["green", [1, "orange"]] };
export const NOTABLE_BYTES: Format = { ...BYTES, steps: ["green", [1, "orange"]] };
export const OOM_KILLS: Format =
  { ...COUNT, steps: ["green", [1, "orange"], [LIMITS.oomKills, "red"]] };
export const HEADROOM: Format = { ...BYTES, steps: ["red", [0, "green"]] };
export const FULLNESS: Format = { ...RATIO, steps: ["green", [1, "orange"]] };
export const EFFICIENCY: Format = { ...RATIO, steps: ["orange", [0.5, "green"], [1, "orange"]] };
export const ZOMBIES: Format = { ...RATIO, steps: redFrom(LIMITS.zombies), reach: 0.3 };
export const STALL: Format = { ...RATIO, steps: redFrom(LIMITS.stall), reach: 0.2 };
export const SAMPLE_TIME: Format = { ...SECONDS, steps: redFrom(LIMITS.sample) };
export const OVER_FOR: Format =
  { ...SECONDS, steps: ["green", [1, "orange"], [LIMITS.overFor, "red"]] };
export const TO_LIMIT: Format = { ...SECONDS, steps: ["orange", [600, "green"]] };
export const UP: Format = { ...COUNT, steps: ["red", [1, "green"]], words: { 0: "down", 1: "up" } };
export const REPORTING: Format =
  { ...UP, words: { 0: "silent", 1: "yes" }, absent: ["silent", "red"] };

export function thresholds({ steps: [base, ...rest] = ["text"] }: Format) {
  return new dashboard.ThresholdsConfigBuilder()
    .mode(dashboard.ThresholdsMode.Absolute)
    .steps([{ value: null, color: base }, ...rest.map(([value, color]) => ({ value, color }))]);
}

/** Without its own colour, an unknown would take the first threshold's and look healthy. */
export function mappings(format: Format): dashboard.ValueMapping[] {
  const { words, absent: [text, color = "text"] = ["unknown"] } = format;
  const unknown: dashboard.SpecialValueMap = {
    type: dashboard.MappingType.SpecialValue,
    options: { match: dashboard.SpecialValueMatch.NullAndNan, result: { text, color } },
  };
  if (!words) return [unknown];
  const options = Object.fromEntries(Object.entries(words).map(([key, text]) => [key, { text }]));
  return [unknown, { type: dashboard.MappingType.ValueToText, options }];
}
