// The move list, its branches, and the other games that Analyse can look at.

import { byId, classes, html, redraw } from "./dom.js";
import { moveText, pegName, sharedMoves } from "./rules.js";

const MOST_MOVES_IN_A_LABEL = 6;
const TITLES = { play: "Your game", watch: "Watched game", analyse: "Analysis board" };

const choice = (isChosen, onclick, text) => html("button", { "aria-pressed": String(isChosen), onclick }, text);

export function drawMoves({ table, colourOf, titleOf, mistakes }, onPly) {
  const move = (peg, ply) => {
    const attributes = {
      class: classes({ [colourOf(ply % 2)]: true, mistake: mistakes.some((each) => each.ply === ply) }),
      title: `Move ${ply + 1}, by ${titleOf(ply % 2)}`,
      "aria-pressed": String(ply + 1 === table.ply),
      onclick: () => onPly(ply + 1),
    };
    return html("span", {}, html("span", { class: "number" }, `${ply + 1}.`), html("button", attributes, pegName(peg)));
  };
  redraw(byId("moves"), table.line.map(move));
}

// The moves from the fork. A long label keeps those where it leaves the branch that is most like it.
function labelOf(branch, table) {
  const fork = table.forkOf(branch);
  const others = table.branches.filter((other) => other !== branch);
  const own = Math.max(fork, ...others.map((other) => sharedMoves(branch, other)));
  const from = (ply, count) => `${ply + 1}. ${moveText(branch.slice(ply, ply + count), " ")}`;
  const isFar = own >= fork + MOST_MOVES_IN_A_LABEL;
  const end = isFar ? own + 3 : fork + MOST_MOVES_IN_A_LABEL;
  const text = isFar ? `${from(fork, 2)} … ${from(own, 3)}` : from(fork, MOST_MOVES_IN_A_LABEL);
  return `Tried: ${text}${end < branch.length ? " …" : ""}`;
}

// The rows of the list. A removed branch leaves a gap until the list next grows, so that no other
// branch's × slides beneath the pointer.
let rows = { series: null, number: null, branches: [] };

export function drawBranches({ table }, onPosition, onRemove) {
  const { series, number, game, branches } = table;
  const isSameList = rows.series === series && rows.number === number && branches.every((branch) => rows.branches.includes(branch));
  if (!isSameList) rows = { series, number, branches };
  const entry = (branch) => {
    if (!branches.includes(branch)) return html("div", { class: "gap" });
    const label = labelOf(branch, table);
    const remove = html("button", { class: "remove", "data-drops": "", "aria-label": `Remove ${label}`, onclick: () => onRemove(branch) }, "×");
    return html("span", { class: "branch" }, choice(branch === table.branch, () => onPosition(branch), label), remove);
  };
  const played = html("span", { class: "played" }, choice(!table.branch, () => onPosition(game.moves), "★ Played game"));
  redraw(byId("branches"), [...(rows.branches.length && series.hasBegun ? [played] : []), ...rows.branches.map(entry)]);
}

export function drawGames({ mode, shown, tables }, onGame) {
  const entries = Object.entries(tables).flatMap(([name, table]) => {
    const { games } = table.series;
    const title = (number) => TITLES[name] + (games.length > 1 ? ` ${number + 1}` : "");
    const entry = (_, number) => choice(name === shown && number === table.number, () => onGame(name, number), title(number));
    return table.isBlank ? [] : games.map(entry);
  });
  const isAChoice = entries.length > (tables[shown].isBlank ? 0 : 1);
  redraw(byId("games"), mode === "analyse" && isAChoice ? entries : []);
}
