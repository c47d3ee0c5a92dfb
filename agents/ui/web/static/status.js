// The words around the arena: whose turn it is, the players and their score, and how to go on.

import { byId, html, redraw } from "./dom.js";
import { COLOURS, moveText } from "./rules.js";
import { winnerOf } from "./series.js";
import { capitalised, chanceText, lengthText } from "./words.js";

export function drawHeadline({ board, colourOf, nameOf }, thinker) {
  const player = board.winner ?? board.toMove;
  const isTie = board.isOver && board.winner === null;
  const doing = board.forfeit ? "wins by forfeit" : board.isOver ? "wins" : thinker ? "is thinking…" : "to move";
  byId("status").textContent = isTie ? "A tie" : `${capitalised(colourOf(player))} ${doing}`;
  const name = thinker ?? nameOf(player);
  byId("mover").textContent = name && !isTie ? `(${name})` : "";
  byId("turn").className = `chip ${isTie ? "" : colourOf(player)}`;
  document.body.classList.toggle("thinking", Boolean(thinker));
}

export function drawVerdict({ board, analysis, titleOf }, isDeepening) {
  const chance = analysis && chanceText(analysis).toLowerCase();
  const verdict = analysis?.proved ? `Proved ${chance}` : `About ${chance}`;
  byId("verdict").textContent = analysis ? `${verdict} for ${titleOf(board.toMove)}` : "";
  byId("length").textContent = analysis?.length ? ` in ${lengthText(analysis)}` : "";
  byId("best-line").textContent = `Best line: ${analysis ? moveText(analysis.line, " ") : "–"}`;
  const visits = analysis?.pegs[0].visits.toLocaleString("en");
  const depth = analysis && !analysis.pegs[0].proved ? `${visits} simulations of the best peg. ` : "";
  byId("depth").textContent = depth + (analysis && isDeepening ? "Looking deeper…" : "");
}

export function drawPlayers({ series }, { colourOf, nameOf }) {
  const isSeries = series.bestOf > 1;
  const side = (colour) => {
    const player = Number(colourOf(1) === colour);
    const name = nameOf(player) ?? capitalised(colour);
    return html(
      "div",
      { class: "player", "data-colour": colour },
      html("span", { class: `chip ${colour}`, role: "img", "aria-label": colour }),
      html("span", { class: "name", title: name }, name),
      isSeries && html("b", { class: "wins" }, series.wins[player]),
    );
  };
  const round = isSeries ? `Game ${series.earlier.length + 1}, best of ${series.bestOf}` : "v";
  redraw(byId("players"), [side(COLOURS[0]), html("span", { id: "round", class: isSeries && "series" }, round), side(COLOURS[1])]);
}

function seriesNews(series, { titleOf }) {
  const { champion, wins } = series;
  if (champion !== null) return `Champion: ${titleOf(champion)}, by ${wins[champion]}–${wins[1 - champion]}.`;
  if (!series.awaitsNextGame) return "";
  const replay = winnerOf(series.current, series.lines) === null ? "A tie is played again. " : "";
  return `${replay}${capitalised(titleOf(1))} starts the next game.`;
}

export function drawPrompt(game, view, isAgentMoving) {
  const { board, canMove, titleOf } = view;
  const { mode, ply, line, series } = game;
  const isBack = mode === "play" && ply < line.length;
  const isHeld = mode === "play" && !board.isOver && !canMove && !isAgentMoving;
  const isUncounted = series.bestOf > 1 && board.isOver && !series.hasScored;
  const sentences = [
    board.forfeit && `${capitalised(titleOf(board.toMove))} forfeits: ${board.forfeit.replace(/\.?$/, ".")}`,
    isBack && `You are looking back, at move ${ply} of ${line.length}.`,
    isBack && canMove && "Make a move to play on from here.",
    isHeld && !isBack && "The game is paused.",
    isUncounted && "This ending was only tried out, and does not count. Step back to go on with the series.",
    !isBack && seriesNews(series, view),
  ];
  byId("prompt-text").textContent = sentences.filter(Boolean).join(" ");
  byId("return").hidden = !isBack;
  byId("play-on").hidden = !isHeld;
  byId("open-review").hidden = mode !== "play" || !board.isOver;
  byId("next-game").hidden = isBack || !series.awaitsNextGame;
}
