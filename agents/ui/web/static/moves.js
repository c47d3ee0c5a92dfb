// The move list and its branches.

import { byId, classes, html, redraw } from "./dom.js";
import { moveText, pegName } from "./rules.js";

export function drawMoves(game, { colourOf, titleOf, mistakes }, onPly, onBranch) {
  const move = (peg, ply) => {
    const mistake = mistakes?.some((each) => each.ply === ply);
    const attributes = {
      class: classes({ [colourOf(ply % 2)]: true, mistake }),
      title: `Move ${ply + 1}, by ${titleOf(ply % 2)}`,
      "aria-pressed": String(ply + 1 === game.ply),
      onclick: () => onPly(ply + 1),
    };
    return html("span", {}, html("span", { class: "number" }, `${ply + 1}.`), html("button", attributes, pegName(peg)));
  };
  const branch = (line) => {
    const fork = Math.max(0, line.findIndex((peg, ply) => game.line[ply] !== peg));
    const text = `Branch at move ${fork + 1}: ${moveText(line.slice(fork, fork + 3), " ")}`;
    return html("button", { onclick: () => onBranch(line, fork + 1) }, text);
  };
  redraw(byId("moves"), game.line.map(move));
  redraw(byId("branches"), game.branches.map(branch));
}
