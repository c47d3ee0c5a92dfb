// The first player's chances after each move.

import { redraw, svg } from "./dom.js";

const [WIDTH, MIDDLE, REACH, MARGIN] = [480, 60, 52, 8];
const stepFor = (moves) => (WIDTH - 2 * MARGIN) / Math.max(moves, 20);

export function plyAt(element, event, moves) {
  const box = element.getBoundingClientRect();
  return Math.round((((event.clientX - box.left) / box.width) * WIDTH - MARGIN) / stepFor(moves));
}

// `analyses` has an entry for each ply, undefined where none has arrived yet.
export function drawGraph(element, analyses, now, { colourOf, titleOf, mistakes }) {
  const across = (ply) => MARGIN + ply * stepFor(analyses.length - 1);
  const pointAt = (ply) => {
    const { value, proved } = analyses[ply];
    return { x: across(ply), y: MIDDLE - REACH * (ply % 2 ? -value : value), proved };
  };
  // Nothing is drawn across a position that has no analysis yet.
  const stretches = [[]];
  analyses.forEach((analysis, ply) => (analysis ? stretches.at(-1).push(pointAt(ply)) : stretches.push([])));
  const drawn = stretches.filter((points) => points.length);
  const curve = (points) => points.map(({ x, y }) => `${x},${y}`).join(" ");
  const area = (points) => `${points[0].x},${MIDDLE} ${curve(points)} ${points.at(-1).x},${MIDDLE}`;
  const half = (player) => {
    const frame = { y: player * MIDDLE, width: WIDTH, height: MIDDLE };
    return svg(
      "svg",
      { ...frame, viewBox: `0 ${frame.y} ${WIDTH} ${MIDDLE}` },
      drawn.map((points) => svg("polygon", { class: colourOf(player), points: area(points) })),
    );
  };
  const diamond = ({ x, y }) => svg("path", { class: "proof", d: `M${x},${y - 4} l4,4 -4,4 -4,-4 Z` });
  const caption = (player, y) => svg("text", { x: 2 * MARGIN, y }, `${titleOf(player)} ahead`);
  const ring = ({ x, y }) => svg("circle", { class: "mistake", cx: x, cy: y, r: 6 });
  redraw(element, [
    half(0),
    half(1),
    svg("line", { class: "even", x1: 0, x2: WIDTH, y1: MIDDLE, y2: MIDDLE }),
    svg("line", { class: "now", x1: across(now), x2: across(now), y1: 0, y2: 2 * MIDDLE }),
    ...drawn.map((points) => svg("polyline", { class: "curve", points: curve(points) })),
    ...drawn.flat().filter((point) => point.proved).map(diamond),
    ...mistakes.filter(({ ply }) => analyses[ply + 1]).map(({ ply }) => ring(pointAt(ply + 1))),
    caption(0, 16),
    caption(1, 2 * MIDDLE - 8),
  ]);
}
