// A series, and what is on the board beside it: one of its games, or a line that is only tried out.

import { COLOURS, boardAfter, sharedMoves, startsWith } from "./rules.js";

const NO_NOTES = { branches: [], reviewed: null };

export class Table {
  // For each game, the tried lines, oldest first, and the line that was reviewed. Like the games,
  // they are replaced and never changed, so copies can share them.
  notes = [];
  branch = null; // the tried line that is shown; null for the played game

  constructor(series) {
    this.series = series;
    this.number = series.last; // of the game that is shown
    this.ply = this.line.length; // how much of the line is on the board
  }

  copy() {
    return Object.assign(new Table(this.series), this, { series: this.series.copy() });
  }

  get game() {
    return this.series.games[this.number];
  }

  get branches() {
    return this.notesOn(this.number).branches;
  }

  get line() {
    return this.branch ?? this.game.moves;
  }

  get moves() {
    return this.line.slice(0, this.ply);
  }

  get isAtResult() {
    return !this.branch && this.ply === this.line.length;
  }

  // Whether the board shows the series as it stands.
  get isLive() {
    return this.isAtResult && this.number === this.series.last;
  }

  get isBlank() {
    return !this.series.hasBegun && !this.branches.length;
  }

  get board() {
    return this.isAtResult ? this.series.boardOf(this.game) : boardAfter(this.moves, this.series.lines);
  }

  get record() {
    return this.#recordOf(this.line);
  }

  // The record of the reviewed line, or null if there is none on this table now.
  get reviewed() {
    const { reviewed } = this.notesOn(this.number);
    return reviewed && this.#hasLine(this.number, reviewed) ? this.#recordOf(reviewed) : null;
  }

  // A tried line is nobody's.
  #recordOf(moves) {
    const played = this.series.record(this.number);
    if (startsWith(played.moves, moves)) return { ...played, moves };
    const opening = Math.min(played.opening, this.forkOf(moves));
    return { moves, forfeit: null, players: null, redStarts: played.redStarts, opening };
  }

  colourOf(player) {
    return COLOURS[player ^ this.series.record(this.number).redStarts];
  }

  // The ply at which a branch leaves the played game.
  forkOf(branch) {
    return sharedMoves(branch, this.game.moves);
  }

  notesOn(number) {
    return this.notes[number] ?? NO_NOTES;
  }

  #note(changes) {
    this.notes = Object.assign([...this.notes], { [this.number]: { ...this.notesOn(this.number), ...changes } });
  }

  #hasLine(number, moves) {
    const lines = [this.series.games[number]?.moves ?? [], ...this.notesOn(number).branches];
    return lines.some((line) => startsWith(line, moves));
  }

  // Whether every game and every branch of the other table is on this one too.
  holds(other) {
    const hasBranches = (_, number) => other.notesOn(number).branches.every((branch) => this.#hasLine(number, branch));
    return this.series.holds(other.series) && other.series.games.every(hasBranches);
  }

  // Adds the other table's branches, and shows what it showed.
  merge(other) {
    other.series.games.forEach((_, number) => {
      this.showGame(number);
      const lines = [...other.notesOn(number).branches, ...this.branches];
      this.#note({ branches: [] });
      for (const line of lines) this.show(line);
    });
    this.showGame(other.number);
    this.show(other.line, other.ply);
  }

  review(moves) {
    this.#note({ reviewed: moves });
  }

  goTo(ply) {
    this.ply = Math.min(this.line.length, Math.max(0, ply));
  }

  showGame(number) {
    this.number = number;
    this.show(this.game.moves);
  }

  goLive() {
    this.showGame(this.series.last);
  }

  // Shows the line that starts with these moves, which become a branch if there is none.
  show(moves, ply = moves.length) {
    if (startsWith(this.game.moves, moves)) this.branch = null;
    else this.branch = this.branches.find((branch) => startsWith(branch, moves)) ?? this.#keep(moves);
    this.goTo(ply);
  }

  #keep(moves) {
    const shorter = this.branches.findIndex((branch) => startsWith(moves, branch));
    this.#note({ branches: shorter < 0 ? [...this.branches, moves] : this.branches.with(shorter, moves) });
    return moves;
  }

  tryOut(peg) {
    if (this.line[this.ply] === peg) this.ply++;
    else this.show([...this.moves, peg]);
  }

  // If it was on the board, the line that it was tried from takes its place.
  remove(branch) {
    this.#note({ branches: this.branches.filter((other) => other !== branch) });
    if (this.branch !== branch) return;
    const lines = [...(this.game.moves.length ? [this.game.moves] : []), ...this.branches];
    const [nearest = []] = lines.sort((one, other) => sharedMoves(other, branch) - sharedMoves(one, branch));
    this.#leaveFor(nearest);
  }

  leaveBranch() {
    this.#leaveFor(this.game.moves);
  }

  // Shows another line, at the position where the two part.
  #leaveFor(line) {
    this.show(line, sharedMoves(line, this.moves));
  }

  // A move of the series' last game. The board follows, unless it shows something else.
  play(peg) {
    const { isLive, line, ply } = this;
    this.series.play(peg);
    this.#note({ branches: this.branches.filter((branch) => !startsWith(this.game.moves, branch)) });
    if (isLive) this.goLive();
    else this.show(line, ply);
  }

  // What is taken back stays as a branch.
  undo() {
    const { moves } = this.game;
    this.series.undo();
    this.show(moves);
    this.goLive();
  }

  nextGame() {
    this.series.nextGame();
    this.goLive();
  }
}
