// Everything that a reload must keep: the game, its branches, its series and the settings.

import { COLOURS, boardAfter, isSameLine, startsWith } from "./rules.js";
import { Series } from "./series.js";

const SETTINGS_OF = { play: ["opponent", "colour", "seat", "best-of"], watch: ["first", "second", "best-of"], analyse: [] };

export class Game {
  mode = "play";
  hints = 0;
  replacements = 0; // how often one game has taken the place of another

  constructor(setup) {
    this.setup = setup;
    const seat = { me: 0, opponent: 1, random: Math.round(Math.random()) }[setup.first];
    const agents = { opponent: 0, first: 0, second: setup.agents.length - 1 };
    // What the user has chosen for the next game. The one on the board has its own `options`.
    this.settings = { ...agents, colour: +(setup.colour === "red"), seat, "best-of": setup.best_of };
    this.clear();
  }

  clear() {
    this.line = [];
    this.ply = 0; // how much of the line is on the board
    this.branches = []; // lines that were left by playing another move
    this.options = { ...this.settings };
    this.playedIn = this.mode; // whose game it is: the user's, two agents' or nobody's
    this.record = null; // {players, opening, index}, if the game came from a record
    this.forfeit = null; // {moves, reason}
    this.series = new Series(this.mode === "analyse" ? 1 : this.options["best-of"], this.setup.lines);
  }

  get moves() {
    return this.line.slice(0, this.ply);
  }

  forfeitAfter = (moves) => (this.forfeit && isSameLine(this.forfeit.moves, moves) ? this.forfeit.reason : null);

  get board() {
    const board = boardAfter(this.moves, this.setup.lines);
    const forfeit = this.forfeitAfter(this.moves);
    return forfeit ? { ...board, forfeit, isOver: true, winner: 1 - board.toMove } : board;
  }

  get isBlank() {
    return !(this.line.length || this.branches.length || this.series.games.length || this.record || this.forfeit);
  }

  // The names in order of play, or null.
  get players() {
    const { opponent, seat, first, second } = this.options;
    const { agents } = this.setup;
    if (this.playedIn === "watch") return [agents[first], agents[second]];
    if (this.playedIn === "play") return seat ? [agents[opponent], "you"] : ["you", agents[opponent]];
    return this.record?.players ?? null;
  }

  colourOf = (player) => COLOURS[player ^ this.options.seat ^ this.options.colour];

  // The options by which the mode would go on with this game.
  get inForce() {
    return this.playedIn === this.mode ? this.options : this.settings;
  }

  get hasPendingSettings() {
    const first = this.series.earlier.length % 2 ? this.swapped() : this.options;
    return this.playedIn === this.mode && SETTINGS_OF[this.mode].some((name) => first[name] !== this.settings[name]);
  }

  // The options with the other side starting, in the same colour as before.
  swapped() {
    const { seat, first, second } = this.options;
    return { ...this.options, seat: 1 - seat, first: second, second: first };
  }

  choose(name, value) {
    this.settings[name] = value;
    if (this.isBlank) this.clear();
  }

  enter(mode) {
    this.mode = mode;
    if (this.isBlank) this.clear();
  }

  goTo(ply) {
    this.ply = Math.min(this.line.length, Math.max(0, ply));
  }

  follow(line) {
    this.branches = [this.line, ...this.branches].filter((other) => !startsWith(line, other));
    this.line = line;
  }

  // The mode's players go on from the position on the board. What came after stays as a branch.
  playOn() {
    if (this.playedIn !== this.mode) this.takeOver();
    if (this.series.hasScored) this.replacements++; // its result is taken back
    this.follow(this.moves);
    this.series.current = null;
  }

  takeOver() {
    const colour = this.options.colour ^ this.options.seat ^ this.settings.seat; // no disc changes colour
    this.options = { ...this.settings, colour, "best-of": 1 };
    Object.assign(this, { playedIn: this.mode, record: null, series: new Series(1, this.setup.lines) });
    this.replacements++;
  }

  // A move that is only tried out, and counts for no player.
  explore(peg) {
    if (this.line[this.ply] !== peg) this.follow([...this.moves, peg]);
    this.ply++;
  }

  play(peg) {
    this.playOn();
    this.explore(peg);
    this.score();
  }

  concede(reason) {
    this.playOn();
    this.forfeit = { moves: this.moves, reason };
    this.score();
  }

  score() {
    const { isOver, forfeit } = this.board;
    if (isOver) this.series.current = { moves: this.moves, forfeit };
  }

  restart() {
    if (!this.isBlank) this.replacements++;
    this.clear();
  }

  nextGame() {
    this.replacements++;
    this.series.advance();
    Object.assign(this, { line: [], ply: 0, branches: [], forfeit: null, options: this.swapped() });
  }

  study({ moves, players, opening, forfeit }) {
    this.mode = "analyse";
    this.restart();
    Object.assign(this, { line: moves, ply: moves.length });
    this.options.colour = this.options.seat; // yellow starts, as in the terminal and in pictures
    if (players) this.record = { players, opening };
    if (forfeit) this.forfeit = { moves, reason: forfeit };
  }

  // The series so far, or else the line on the board.
  toRecords() {
    const { series, line, players } = this;
    const shown = { moves: line, forfeit: this.forfeitAfter(line), opening: this.record?.opening };
    const last = series.hasScored ? series.current : shown;
    const games = last.moves.length || last.forfeit ? [...series.earlier, last] : series.earlier;
    const playersOf = (index) => players && [0, 1].map((player) => players[series.sameSide(player, index)]);
    return games.map((game, index) => ({ ...game, players: playersOf(index) }));
  }
}
