// The rule sheet's tournament: the first to a set number of wins is champion, and a tie counts
// for nobody. Each side keeps its colour, and the starter alternates. One game is a series of one.

import { boardAfter } from "./rules.js";

// The winning player of a finished game, or null for a tie.
export const winnerOf = ({ moves, forfeit }, lines) =>
  forfeit ? 1 - (moves.length % 2) : boardAfter(moves, lines).winner;

export const isFinished = ({ moves, forfeit }, lines) => Boolean(forfeit) || boardAfter(moves, lines).isOver;

export class Series {
  earlier = []; // finished games, as {moves, forfeit}
  current = null; // the game on the board, once its players have finished it

  constructor(bestOf, lines) {
    Object.assign(this, { bestOf, lines });
  }

  get games() {
    return this.current ? [...this.earlier, this.current] : this.earlier;
  }

  // A player of game `index` as a player of the game on the board, or the other way round.
  sameSide = (player, index) => player ^ ((this.earlier.length - index) & 1);

  get wins() {
    const wins = [0, 0];
    this.games.forEach((game, index) => {
      const winner = winnerOf(game, this.lines);
      if (winner !== null) wins[this.sameSide(winner, index)]++;
    });
    return wins;
  }

  get champion() {
    const player = this.wins.findIndex((wins) => 2 * wins > this.bestOf);
    return this.bestOf > 1 && player >= 0 ? player : null;
  }

  // Whether the game on the board has been counted in a score.
  get hasScored() {
    return this.bestOf > 1 && this.current !== null;
  }

  get awaitsNextGame() {
    return this.hasScored && this.champion === null;
  }

  advance() {
    this.earlier.push(this.current);
    this.current = null;
  }
}
