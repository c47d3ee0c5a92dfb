// A session as the fields of a link, and back. Agents go by name.

import { readMoves } from "./api.js";
import { leadingMoves, moveText } from "./rules.js";
import { Series } from "./series.js";
import { MODES, Session } from "./session.js";
import { Table } from "./table.js";

export const VERSION = "2";
export const AGENT_SETTINGS = ["opponent", "first", "second"];

// The last game's notes have plain names, and those of an earlier game end in its number.
const noteName = (name, number, series) => (number === series.last ? name : `${name}-${number + 1}`);

export function fieldsOfTables(tables, fields = new URLSearchParams()) {
  for (const [mode, table] of Object.entries(tables)) {
    const { series, number, branches, branch, ply } = table;
    if (table.isBlank && !series.records.length) continue;
    const add = (name, value) => fields.append(`${mode}.${name}`, value);
    for (const { moves, forfeit } of series.games) add("game", moveText(moves) + (forfeit ? `:${forfeit}` : ""));
    for (const name of series.players ?? []) add("player", name);
    if (series.you !== null) add("you", series.you);
    if (series.redStarts) add("red-starts", 1);
    if (series.opening) add("opening", series.opening);
    if (series.bestOf > 1) add("best-of", series.bestOf);
    if (series.index !== null) add("record", series.index);
    for (const each of series.games.keys()) {
      const { branches: lines, reviewed } = table.notesOn(each);
      for (const line of lines) add(noteName("branch", each, series), moveText(line));
      if (reviewed) add(noteName("review", each, series), moveText(reviewed));
    }
    if (number !== series.last) add("shows", number + 1);
    if (branch) add("line", branches.indexOf(branch));
    add("ply", ply);
  }
  return fields;
}

export function fieldsOf({ mode, shown, hints, settings, tables }) {
  return fieldsOfTables(tables, new URLSearchParams({ v: VERSION, mode, shown, ...settings, hints }));
}

const isBit = (number) => number < 2;
const isOdd = (number) => number % 2 === 1;

// Reads what it can, and lists the parts that are damaged.
export class Reader {
  damaged = new Set();

  constructor(fields, setup) {
    Object.assign(this, { fields, setup });
  }

  #damage(name, otherwise) {
    this.damaged.add(name.split(".").at(-1));
    return otherwise;
  }

  number(name, otherwise, isValid = () => true) {
    if (!this.fields.has(name)) return otherwise;
    const number = parseInt(this.fields.get(name), 10);
    return Number.isSafeInteger(number) && number >= 0 && isValid(number) ? number : this.#damage(name, otherwise);
  }

  mode(name, otherwise) {
    if (!this.fields.has(name)) return otherwise;
    return MODES.find((mode) => this.fields.get(name).toLowerCase().startsWith(mode)) ?? this.#damage(name, otherwise);
  }

  // A link that a person wrote may use any notation, and the server knows them all.
  async line(name, text) {
    const moves = leadingMoves(text.toLowerCase().replace(/[\s,]/g, ""), this.setup.lines);
    return moveText(moves) === text ? moves : readMoves(text).catch(() => this.#damage(name, moves));
  }

  // A game whose end is damaged is read as unfinished. It keeps its place, which tells who started.
  async #game(name, text) {
    const [start, ...reason] = text.split(":");
    const moves = await this.line(name, start);
    return { moves, forfeit: (moveText(moves) === start && reason.join(":")) || null };
  }

  // Null if the link has none for the mode.
  async table(mode) {
    const key = (name) => `${mode}.${name}`;
    const all = (name) => this.fields.getAll(key(name));
    if (!all("game").length) return null;
    const isNamed = all("player").length === 2;
    const you = mode === "play" ? this.number(key("you"), Math.max(0, all("player").indexOf("you")), isBit) : null;
    if (!isNamed && (mode !== "analyse" || all("player").length)) this.#damage("player");
    const series = new Series(this.setup.lines, {
      players: isNamed ? all("player") : null,
      you,
      redStarts: this.number(key("red-starts"), 0, isBit) === 1,
      opening: this.number(key("opening"), 0),
      bestOf: this.number(key("best-of"), 1, isOdd),
      index: this.number(key("record"), null),
      games: await Promise.all(all("game").map((text) => this.#game("game", text))),
    });
    if (series.games.slice(0, -1).some((game) => !series.boardOf(game).isOver)) this.#damage("game");

    const table = new Table(series);
    const linesOf = (name, number) => Promise.all(all(noteName(name, number, series)).map((text) => this.line(name, text)));
    const tried = await Promise.all(series.games.map((_, number) => linesOf("branch", number)));
    for (const [number, branches] of tried.entries()) {
      table.showGame(number);
      for (const branch of branches) table.show(branch);
      for (const line of await linesOf("review", number)) table.review(line);
    }
    table.showGame(this.number(key("shows"), tried.length, (number) => number >= 1 && number <= tried.length) - 1);
    const branches = tried[table.number];
    table.show(branches[this.number(key("line"), null, (index) => index < branches.length)] ?? table.game.moves);
    table.goTo(this.number(key("ply"), table.line.length));
    return table;
  }

  async tables() {
    const entries = await Promise.all(MODES.map(async (mode) => [mode, await this.table(mode)]));
    return Object.fromEntries(entries.filter(([, table]) => table));
  }

  async session() {
    const session = new Session(this.setup);
    const { settings } = session;
    // An agent that this server lacks cannot be chosen, but its games keep its name.
    for (const name of AGENT_SETTINGS) {
      if (this.setup.agents.includes(this.fields.get(name))) session.choose(name, this.fields.get(name));
    }
    for (const name of ["colour", "seat"]) session.choose(name, this.number(name, settings[name], isBit));
    session.choose("best-of", this.number("best-of", settings["best-of"], isOdd));
    session.hints = this.number("hints", 0, isBit);
    session.mode = this.mode("mode", "play");
    session.shown = session.mode === "analyse" ? this.mode("shown", "analyse") : session.mode;
    Object.assign(session.tables, await this.tables());
    return session;
  }
}
