// The four levels seen from above. The cell where a disc would land is a button.

import { classes, html, redraw } from "./dom.js";
import { pegName } from "./rules.js";
import { chanceText, lengthText } from "./words.js";

const TITLES = ["1 bottom", "level 2", "level 3", "4 top"];

function cellButton({ board, analysis, colourOf, canMove }, level, peg, onPeg) {
  const cell = 16 * level + peg;
  const colour = board.owners[cell] === null ? "empty" : colourOf(board.owners[cell]);
  const next = !board.isOver && board.heights[peg] === level;
  const opinion = next && analysis?.pegs.find((each) => each.peg === peg);
  const flags = {
    cell: true,
    [colour]: true,
    next,
    last: cell === board.last,
    winning: board.winning.includes(cell),
    best: opinion && opinion === analysis.pegs[0],
    proved: opinion?.proved,
    rough: opinion?.rough,
  };
  const chance = opinion ? chanceText(opinion) : "";
  const length = opinion ? lengthText(opinion) : "";
  const attributes = {
    class: classes(flags),
    "data-peg": peg,
    "aria-label": `${pegName(peg)}, level ${level + 1}, ${colour} ${chance} ${length && `in ${length}`}`.trim(),
    "data-length": length || false,
    disabled: !(next && canMove),
    onclick: () => onPeg(peg),
  };
  // Without its percent sign, a rough figure fits the cell at a size that can be read.
  return html("button", attributes, opinion?.rough ? chance.slice(0, -1) : chance);
}

export function drawLevels(container, view, onPeg) {
  const levels = TITLES.map((title, level) => {
    const rows = [3, 2, 1, 0].flatMap((row) => [
      html("span", {}, row + 1),
      ...[0, 1, 2, 3].map((column) => cellButton(view, level, 4 * row + column, onPeg)),
    ]);
    const letters = [..." abcd"].map((letter) => html("span", {}, letter));
    return html("div", { class: "level" }, html("h3", {}, title), rows, letters);
  });
  redraw(container, levels);
}
