// Just enough of the rules to draw a move at once, without waiting for the server.

export const COLOURS = ["yellow", "red"];
export const PEGS = [...Array(16).keys()];
export const pegName = (peg) => "abcd"[peg % 4] + (1 + (peg >> 2));
export const moveText = (moves, gap = "") => moves.map(pegName).join(gap);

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

export const chanceText = ({ value, proved }) =>
  proved ? ["Loss", "Tie", "Win"][value + 1] : `${Math.min(99, Math.max(1, Math.round(50 + 50 * value)))}%`;
