// Everything that a reload must keep. Each mode has a table of its own, so none can harm another's
// game. Analyse can look at any of the three.

import { Series } from "./series.js";
import { Shelf } from "./shelf.js";
import { Table } from "./table.js";

export const MODES = ["play", "watch", "analyse"];

export class Session {
  mode = "play";
  shown = "play"; // whose table is on the board
  hints = 0;
  shelf = new Shelf();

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
      const { series, notes } = this.tables[mode];
      if (series.hasBegun || !this.#differsFromSettings(mode)) continue;
      this.tables[mode] = Object.assign(this.newTable(mode), { notes });
    }
  }

  // Takes all but the tables from another session.
  lookLike({ mode, shown, hints, settings }) {
    Object.assign(this, { mode, shown, hints, settings });
    if (mode !== "analyse" && this.table.number !== this.table.series.last) this.table.goLive();
  }

  // Returns the modes whose tables have lost something, which is now on the shelf.
  shelve() {
    return this.shelf.watch(this.tables);
  }

  enter(mode) {
    if (mode !== "analyse" || this.table.isBlank) this.shown = mode;
    if (mode !== "analyse") this.table.goLive();
    this.mode = mode;
  }

  #replace(mode, table) {
    this.tables[mode] = table;
    this.mode = this.shown = mode;
  }

  restart() {
    this.#replace(this.mode, this.newTable(this.mode));
  }

  // A series that has gone on since is not wound back: it only gets its branches again.
  bringBack({ mode, table }) {
    const now = this.tables[mode];
    const hasGoneOn = now.series.hasBegun === table.series.hasBegun && now.series.holds(table.series);
    if (hasGoneOn) now.merge(table);
    else this.tables[mode] = table.copy();
    // Only Analyse shows a game of a series other than the last.
    const isEarlier = this.tables[mode].number < this.tables[mode].series.last;
    if (isEarlier) this.mode = "analyse";
    else if (this.shown !== mode) this.mode = mode;
    this.shown = mode;
  }

  // From Analyse, a played or a watched game is gone back to in its own mode.
  backToTheGame() {
    if (this.shown === "analyse") this.table.leaveBranch();
    else this.enter(this.shown);
  }

  // A new game whose opening is the position on the board. No disc changes colour.
  startFromHere(mode) {
    const { moves, record, series, number, board } = this.table;
    const rules = this.#rulesOf(mode, series.seatIn(number) ?? board.toMove);
    const given = { bestOf: 1, redStarts: record.redStarts, opening: moves.length, games: [{ moves, forfeit: null }] };
    this.#replace(mode, this.newTable(mode, { ...rules, ...given }));
  }

  // A game that was studied before comes back with its branches and its review.
  study({ moves, forfeit = null, players = null, opening = 0, redStarts = false }, index = null) {
    const fresh = this.newTable("analyse", { players, opening, redStarts, index, games: [{ moves, forfeit }] });
    const shelved = this.shelf.entries.filter(({ mode }) => mode === "analyse").map(({ table }) => table);
    const isTheSame = ({ series }) => series.holds(fresh.series) && fresh.series.holds(series);
    fresh.notes = [this.tables.analyse, ...shelved].find(isTheSame)?.notes ?? [];
    this.#replace("analyse", fresh);
  }
}
