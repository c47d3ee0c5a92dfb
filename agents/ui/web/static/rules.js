// Just enough of the rules to draw a move at once, without waiting for the server.

export const COLOURS = ["yellow", "red"];
export const PEGS = [...Array(16).keys()];
export const pegName = (peg) => "abcd"[peg % 4] + (1 + (peg >> 2));
export const moveText = (moves, gap = "") => moves.map(pegName).join(gap);
export const startsWith = (line, start) => start.every((peg, ply) => line[ply] === peg);
export const isSameLine = (one, other) => one.length === other.length && startsWith(one, other);

// How many moves two lines have in common before they part.
export function sharedMoves(one, other) {
  const fork = one.findIndex((peg, ply) => other[ply] !== peg);
  return fork < 0 ? one.length : fork;
}

export function boardAfter(moves, lines) {
  const owners = Array(64).fill(null);
  const heights = Array(16).fill(0);
  let last = null;
  moves.forEach((peg, ply) => {
    last = 16 * heights[peg]++ + peg;
    owners[last] = ply % 2;
  });
  const isWon = (line) => line.includes(last) && line.every((c) => owners[c] === owners[last]);
  const winning = lines.find(isWon) ?? [];
  const winner = winning.length ? owners[last] : null;
  const isOver = winner !== null || moves.length === 64;
  return { owners, heights, last, winning, winner, isOver, toMove: moves.length % 2 };
}

// The legal moves that a text in `moveText`'s form starts with.
export function leadingMoves(text, lines) {
  const moves = [];
  for (const [name] of text.matchAll(/[a-d][1-4]/gy)) {
    const peg = PEGS.find((each) => pegName(each) === name);
    const { isOver, heights } = boardAfter(moves, lines);
    if (isOver || heights[peg] === 4) break;
    moves.push(peg);
  }
  return moves;
}
