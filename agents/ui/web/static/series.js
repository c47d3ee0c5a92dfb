// Games that were played. They grow only by their own players' moves, and shrink only by Undo.
//
// The rules are the rule sheet's: the first to a set number of wins is champion, and a tie counts
// for nobody. Each side keeps its colour, and the starter alternates. One game is a series of one.

import { boardAfter, isSameLine, startsWith } from "./rules.js";

const RULES = ["players", "you", "redStarts", "opening", "bestOf"];

export class Series {
  // These four describe the first game.
  players = null; // two names in order of play, or null if they are not known
  you = null; // which of them is the user, if either
  redStarts = false;
  opening = 0; // how many moves were given
  bestOf = 1;
  index = null; // in the list of records, if it came from there
  games = [{ moves: [], forfeit: null }]; // a forfeit is the reason that the player to move lost

  constructor(lines, fields = {}) {
    Object.assign(this, { lines }, fields);
  }

  copy() {
    return new Series(this.lines, this);
  }

  // Whether all that was played in the other series was played in this one too.
  holds(other) {
    if (!other.hasBegun) return true;
    const hasGame = ({ moves, forfeit }, index) => {
      const own = this.games[index];
      return own && (forfeit ? own.forfeit === forfeit && isSameLine(own.moves, moves) : startsWith(own.moves, moves));
    };
    return RULES.every((name) => String(this[name]) === String(other[name])) && other.games.every(hasGame);
  }

  // The index of the last game.
  get last() {
    return this.games.length - 1;
  }

  // Game `index` with all that a record says of it.
  record(index = this.last) {
    const isSwapped = index % 2 === 1;
    const players = this.players && (isSwapped ? [...this.players].reverse() : this.players);
    return { ...this.games[index], players, redStarts: this.redStarts !== isSwapped, opening: index ? 0 : this.opening };
  }

  get records() {
    return this.games.map((_, index) => this.record(index)).filter(({ moves, forfeit }) => moves.length || forfeit);
  }

  boardOf({ moves, forfeit }) {
    const board = boardAfter(moves, this.lines);
    return forfeit ? { ...board, forfeit, isOver: true, winner: 1 - board.toMove } : board;
  }

  // The user's place in the order of play of game `index`, or null.
  seatIn(index) {
    return this.you === null ? null : this.you ^ (index % 2);
  }

  // The score after game `index`, in its order of play.
  winsAfter(index) {
    const wins = [0, 0];
    this.games.slice(0, index + 1).forEach((game, earlier) => {
      const { winner } = this.boardOf(game);
      if (winner !== null) wins[winner ^ ((index - earlier) % 2)]++;
    });
    return wins;
  }

  // From here on, a player is one of the last game.

  get game() {
    return this.games.at(-1);
  }

  get board() {
    return this.boardOf(this.game);
  }

  get seat() {
    return this.seatIn(this.last);
  }

  // The name of the agent whose turn it is, or null.
  get agentToMove() {
    const { isOver, toMove } = this.board;
    return isOver || toMove === this.seat ? null : this.record().players?.[toMove] ?? null;
  }

  get wins() {
    return this.winsAfter(this.last);
  }

  get champion() {
    const player = this.wins.findIndex((wins) => 2 * wins > this.bestOf);
    return this.bestOf > 1 && player >= 0 ? player : null;
  }

  get awaitsNextGame() {
    return this.bestOf > 1 && this.board.isOver && this.champion === null;
  }

  // The ply of the user's last move in this game, or -1.
  get yourLastPly() {
    const { moves, opening } = this.record();
    return moves.findLastIndex((_, ply) => ply >= opening && ply % 2 === this.seat);
  }

  // An agent's first move against the user does not count.
  get hasBegun() {
    if (this.games.length > 1 || this.opening) return true;
    return this.you === null ? this.records.length > 0 : this.yourLastPly >= 0;
  }

  #setGame(moves, forfeit = null) {
    this.games = [...this.games.slice(0, -1), { moves, forfeit }];
  }

  play(peg) {
    this.#setGame([...this.game.moves, peg]);
  }

  concede(reason) {
    this.#setGame(this.game.moves, reason);
  }

  undo() {
    if (this.yourLastPly >= 0) this.#setGame(this.game.moves.slice(0, this.yourLastPly));
  }

  nextGame() {
    if (this.awaitsNextGame) this.games = [...this.games, { moves: [], forfeit: null }];
  }
}
