// Links with no version: those that people write, such as `#moves=a1d4d1`, and those of the first
// releases, which hold one game and name agents by their place on the command line.

import { AGENT_SETTINGS } from "./fields.js";
import { moveText } from "./rules.js";

const KNOWN = ["mode", "moves", "game", "branch", "hints", "colour", "seat", "best-of", ...AGENT_SETTINGS];

export const isPlainLink = (fields) => !fields.has("v") && KNOWN.some((name) => fields.has(name));

// Gives the reader the same link in today's fields.
export async function upgrade(reader) {
  const { fields: old, setup } = reader;
  const fields = new URLSearchParams();
  const mode = reader.mode("mode", old.has("moves") ? "analyse" : "play");
  const owner = reader.mode("played-in", mode);
  const add = (name, value) => value === null || fields.append(`${owner}.${name}`, value);
  const agent = (text) => (/^\d+$/.test(text) ? setup.agents[Number(text)] : text);

  fields.set("mode", mode);
  fields.set("shown", owner);
  for (const name of ["colour", "seat", "best-of", "hints", ...AGENT_SETTINGS]) {
    const value = old.get(`next-${name}`) ?? old.get(name);
    if (value !== null) fields.set(name, AGENT_SETTINGS.includes(name) ? agent(value) ?? "" : value);
  }

  // The link describes the last game, and a series is described by its first.
  const isSwapped = old.getAll("game").length % 2;
  const seat = reader.number("seat", 0, (number) => number < 2);
  const colour = reader.number("colour", 0, (number) => number < 2);
  const player = (name, otherwise) => (old.has(name) ? agent(old.get(name)) ?? `agent ${old.get(name)}` : otherwise);
  const opponent = player("opponent", setup.agents[0]);
  const players = {
    play: seat ? [opponent, "you"] : ["you", opponent],
    watch: [player("first", setup.agents[0]), player("second", setup.agents.at(-1))],
    analyse: old.getAll("player"),
  }[owner];

  if (old.get("moves") || ["game", "branch", "forfeit", "player"].some((name) => old.has(name))) {
    for (const name of isSwapped ? players.reverse() : players) add("player", name);
    if (owner === "play") add("you", seat ^ isSwapped);
    add("red-starts", seat ^ colour ^ isSwapped);
    if (owner !== "analyse") add("best-of", old.get("best-of"));
    add("opening", old.get("record-opening"));
    if (owner === "analyse" && players.length) add("record", old.get("record-index") ?? 0);
    const line = moveText(await reader.line("moves", old.get("moves") ?? ""));
    for (const game of [...old.getAll("game"), old.get("result") ?? old.get("forfeit") ?? line]) add("game", game);
    for (const branch of [...old.getAll("branch"), line]) add("branch", branch);
    add("line", old.getAll("branch").length);
    add("ply", old.get("ply"));
  }
  reader.fields = fields;
}
