// The first player's chances after each move.

import { svg } from "./dom.js";

const [WIDTH, MIDDLE, REACH, MARGIN] = [480, 60, 52, 8];
const stepFor = (moves) => (WIDTH - 2 * MARGIN) / Math.max(moves, 20);

export function plyAt(element, event, moves) {
  const box = element.getBoundingClientRect();
  return Math.round((((event.clientX - box.left) / box.width) * WIDTH - MARGIN) / stepFor(moves));
}

// `analyses` has an entry for each ply, undefined where none has arrived yet.
export function drawGraph(element, analyses, now, colourOf) {
  const across = (ply) => MARGIN + ply * stepFor(analyses.length - 1);
  const points = analyses.flatMap((analysis, ply) => {
    if (!analysis) return [];
    const value = ply % 2 ? -analysis.value : analysis.value;
    return [{ x: across(ply), y: MIDDLE - REACH * value, proved: analysis.proved }];
  });
  const curve = points.map(({ x, y }) => `${x},${y}`).join(" ");
  const area = `${points[0]?.x ?? 0},${MIDDLE} ${curve} ${points.at(-1)?.x ?? 0},${MIDDLE}`;
  const half = (player) => {
    const frame = { y: player * MIDDLE, width: WIDTH, height: MIDDLE };
    return svg(
      "svg",
      { ...frame, viewBox: `0 ${frame.y} ${WIDTH} ${MIDDLE}` },
      svg("polygon", { class: colourOf(player), points: area }),
    );
  };
  const diamond = ({ x, y }) => svg("path", { class: "proof", d: `M${x},${y - 4} l4,4 -4,4 -4,-4 Z` });
  const caption = (player, y) => svg("text", { x: 2 * MARGIN, y }, `${colourOf(player)} ahead`);
  element.replaceChildren(
    half(0),
    half(1),
    svg("line", { class: "even", x1: 0, x2: WIDTH, y1: MIDDLE, y2: MIDDLE }),
    svg("line", { class: "now", x1: across(now), x2: across(now), y1: 0, y2: 2 * MIDDLE }),
    svg("polyline", { class: "curve", points: curve }),
    ...points.filter((point) => point.proved).map(diamond),
    caption(0, 16),
    caption(1, 2 * MIDDLE - 8),
  );
}
