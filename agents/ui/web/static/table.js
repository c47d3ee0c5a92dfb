// A series, and what is on the board beside it: its last game, or a line that is only tried out.

import { COLOURS, boardAfter, startsWith } from "./rules.js";

export class Table {
  branches = []; // the tried lines, oldest first
  branch = null; // the one of those that is shown; null for the played game

  constructor(series) {
    this.series = series;
    this.ply = this.line.length; // how much of the line is on the board
  }

  get line() {
    return this.branch ?? this.series.game.moves;
  }

  get moves() {
    return this.line.slice(0, this.ply);
  }

  // Whether the board shows the played game as it stands.
  get isLive() {
    return !this.branch && this.ply === this.line.length;
  }

  get isBlank() {
    return !this.series.hasBegun && !this.branches.length;
  }

  get board() {
    return this.isLive ? this.series.board : boardAfter(this.moves, this.series.lines);
  }

  // The line as a record. A tried one is nobody's.
  get record() {
    const played = this.series.record();
    if (!this.branch) return played;
    const opening = Math.min(played.opening, this.forkOf(this.branch));
    return { moves: this.branch, forfeit: null, players: null, redStarts: played.redStarts, opening };
  }

  colourOf = (player) => COLOURS[player ^ this.series.record().redStarts];

  // The ply at which a branch leaves the played game.
  forkOf = (branch) => Math.max(0, branch.findIndex((peg, ply) => this.series.game.moves[ply] !== peg));

  goTo(ply) {
    this.ply = Math.min(this.line.length, Math.max(0, ply));
  }

  goLive() {
    this.show(this.series.game.moves);
  }

  // Shows the line that starts with these moves, which become a branch if there is none.
  show(moves, ply = moves.length) {
    if (startsWith(this.series.game.moves, moves)) this.branch = null;
    else this.branch = this.branches.find((branch) => startsWith(branch, moves)) ?? this.#keep(moves);
    this.goTo(ply);
  }

  #keep(moves) {
    const shorter = this.branches.findIndex((branch) => startsWith(moves, branch));
    this.branches[shorter < 0 ? this.branches.length : shorter] = moves;
    return moves;
  }

  tryOut(peg) {
    if (this.line[this.ply] === peg) this.ply++;
    else this.show([...this.moves, peg]);
  }

  remove(branch) {
    this.branches = this.branches.filter((other) => other !== branch);
    if (this.branch === branch) this.leaveBranch();
  }

  // Shows the played game, at the position from which the branch was tried.
  leaveBranch() {
    if (this.branch) this.show(this.series.game.moves, Math.min(this.ply, this.forkOf(this.branch)));
  }

  // A move of the played game. The board follows, unless it shows something else.
  play(peg) {
    const { isLive } = this;
    this.series.play(peg);
    for (const branch of this.branches) {
      if (!startsWith(this.series.game.moves, branch)) continue;
      this.branches = this.branches.filter((other) => other !== branch);
      if (this.branch === branch) this.branch = null;
    }
    if (isLive) this.goLive();
  }

  // What is taken back stays as a branch.
  undo() {
    const { moves } = this.series.game;
    this.series.undo();
    this.show(moves);
    this.goLive();
  }

  nextGame() {
    if (!this.series.awaitsNextGame) return;
    this.series.nextGame();
    this.branches = [];
    this.goLive();
  }
}
