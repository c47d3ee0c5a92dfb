// How figures and names are written, wherever they appear.

import { moveText } from "./rules.js";

export const capitalised = (text) => text[0].toUpperCase() + text.slice(1);

export function chanceText({ value, proved, rough }) {
  if (proved) return ["Loss", "Tie", "Win"][value + 1];
  return `${rough ? "~" : ""}${Math.min(99, Math.max(1, Math.round(50 + 50 * value)))}%`;
}

export const lengthText = ({ length }) => (length ? `${length.exact ? "" : "≤"}${length.moves}` : "");

export const withName = (colour, name) => (name ? `${colour} (${name})` : colour);

const LONGEST_WHOLE_NAME = 16;
const partsOf = (name) => name.split(/(?=[/\\,.])/);

// A long name without the start and the end that it shares with all the others of its kind, so that
// what tells them apart is seen. A path that has no such others keeps its last part.
export function shortName(name, names) {
  if (name.length <= LONGEST_WHOLE_NAME) return name;
  const parts = partsOf(name);
  const kin = names.filter((other) => other !== name && other.length > LONGEST_WHOLE_NAME).map(partsOf).filter(([first]) => first === parts[0]);
  if (!kin.length) return name.replace(/^.*[/\\](?=.)/, "…/");
  const isShared = (index) => kin.every((other) => other.at(index) === parts.at(index));
  let [start, end] = [0, parts.length];
  while (start < end - 1 && isShared(start)) start++;
  while (start < end - 1 && isShared(end - 1 - parts.length)) end--;
  return `${start ? "…" : ""}${parts.slice(start, end).join("")}${end < parts.length ? "…" : ""}`;
}

const counted = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

// Enough to tell a table from the others on the shelf.
export function titleOfTable(mode, { series, line, notes }, agents) {
  const players = series.players?.map((name) => shortName(name, [...series.players, ...agents])).join(" v ");
  const size = series.last ? counted(series.games.length, "game") : counted(line.length, "move");
  const tried = notes.flatMap((each) => each?.branches ?? []).length;
  const parts = [players, size, tried && counted(tried, "tried line"), moveText(line.slice(0, 4), " ")];
  return `${capitalised(mode)}: ${parts.filter(Boolean).join(", ")}`;
}
