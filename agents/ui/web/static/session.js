// Everything that a reload must keep. Each mode has a table of its own, so none can harm another's
// game. Analyse can look at any of the three.

import { Series } from "./series.js";
import { Table } from "./table.js";

export const MODES = ["play", "watch", "analyse"];

export class Session {
  mode = "play";
  shown = "play"; // whose table is on the board
  hints = 0;
  replaced = {}; // for each mode, the table that its own took the place of
  replacements = 0;

  constructor(setup) {
    this.setup = setup;
    const seat = { me: 0, opponent: 1, random: Math.round(Math.random()) }[setup.first];
    const agents = { opponent: setup.agents[0], first: setup.agents[0], second: setup.agents.at(-1) };
    // What the user has chosen for the next series.
    this.settings = { ...agents, colour: +(setup.colour === "red"), seat, "best-of": setup.best_of };
    this.tables = Object.fromEntries(MODES.map((mode) => [mode, this.newTable(mode)]));
  }

  get table() {
    return this.tables[this.shown];
  }

  #rulesOf(mode, seat = this.settings.seat) {
    const { opponent, first, second, colour, "best-of": bestOf } = this.settings;
    if (mode === "watch") return { players: [first, second], bestOf };
    if (mode === "analyse") return {};
    return { players: seat ? [opponent, "you"] : ["you", opponent], you: seat, redStarts: seat !== colour, bestOf };
  }

  newTable(mode, fields = {}) {
    return new Table(new Series(this.setup.lines, { ...this.#rulesOf(mode), ...fields }));
  }

  #differsFromSettings(mode) {
    const { series } = this.tables[mode];
    return Object.entries(this.#rulesOf(mode)).some(([name, value]) => String(series[name]) !== String(value));
  }

  get hasPendingSettings() {
    return this.#differsFromSettings(this.mode);
  }

  // A series that has not begun takes the new setting at once.
  choose(name, value) {
    this.settings[name] = value;
    for (const mode of MODES) {
      const { series, branches } = this.tables[mode];
      if (series.hasBegun || !this.#differsFromSettings(mode)) continue;
      this.tables[mode] = Object.assign(this.newTable(mode), { branches });
    }
  }

  enter(mode) {
    if (mode !== "analyse" || this.table.isBlank) this.shown = mode;
    if (mode !== "analyse") this.table.goLive();
    this.mode = mode;
  }

  #replace(mode, table) {
    if (!this.tables[mode].isBlank) {
      this.replaced[mode] = this.tables[mode];
      this.replacements++;
    }
    this.tables[mode] = table;
    this.mode = this.shown = mode;
  }

  restart() {
    this.#replace(this.mode, this.newTable(this.mode));
  }

  get canBringBack() {
    return this.shown === this.mode && Boolean(this.replaced[this.mode]);
  }

  // The two tables change places, so neither is lost.
  bringBack() {
    const table = this.replaced[this.mode];
    delete this.replaced[this.mode];
    this.#replace(this.mode, table);
  }

  // A new game whose opening is the position on the board. No disc changes colour.
  startFromHere(mode) {
    const { moves, record, series, board } = this.table;
    const rules = this.#rulesOf(mode, series.seat ?? board.toMove);
    const given = { bestOf: 1, redStarts: record.redStarts, opening: moves.length, games: [{ moves, forfeit: null }] };
    this.#replace(mode, this.newTable(mode, { ...rules, ...given }));
  }

  study({ moves, forfeit = null, players = null, opening = 0, redStarts = false }, index = null) {
    this.#replace("analyse", this.newTable("analyse", { players, opening, redStarts, index, games: [{ moves, forfeit }] }));
  }
}
