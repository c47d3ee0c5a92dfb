// The words around the arena: whose turn it is, the players and their score, and how to go on.

import { byId, html, redraw } from "./dom.js";
import { COLOURS, moveText } from "./rules.js";
import { capitalised, chanceText, lengthText } from "./words.js";

export function drawHeadline({ board, colourOf, nameOf }, isThinking) {
  const player = board.winner ?? board.toMove;
  const isTie = board.isOver && board.winner === null;
  const doing = board.forfeit ? "wins by forfeit" : board.isOver ? "wins" : isThinking ? "is thinking…" : "to move";
  byId("status").textContent = isTie ? "A tie" : `${capitalised(colourOf(player))} ${doing}`;
  const name = nameOf(player);
  byId("mover").textContent = name && !isTie ? `(${name})` : "";
  byId("turn").className = `chip ${isTie ? "" : colourOf(player)}`;
  document.body.classList.toggle("thinking", isThinking);
}

export function drawVerdict({ board, analysis, titleOf }, depthNote, failure) {
  const chance = analysis && chanceText(analysis).toLowerCase();
  const verdict = analysis?.proved ? `Proved ${chance}` : `About ${chance}`;
  byId("verdict").textContent = analysis ? `${verdict} for ${titleOf(board.toMove)}` : failure ? `No analysis: ${failure}` : "";
  byId("length").textContent = analysis?.length ? ` in ${lengthText(analysis)}` : "";
  byId("best-line").textContent = `Best line: ${moveText(analysis?.line ?? [], " ") || "–"}`;
  const visits = analysis?.pegs[0].visits.toLocaleString("en");
  const depth = analysis && !analysis.pegs[0].proved ? `${visits} simulations of the best peg. ` : "";
  byId("depth").textContent = depth + depthNote;
}

export function drawPlayers({ table: { series, number, branch, record }, colourOf, nameOf }) {
  const isSeries = series.bestOf > 1 && !branch;
  const side = (colour) => {
    const player = Number(colourOf(1) === colour);
    const name = nameOf(player) ?? capitalised(colour);
    return html(
      "div",
      { class: "player", "data-colour": colour },
      html("span", { class: `chip ${colour}`, role: "img", "aria-label": colour }),
      html("span", { class: "name", title: record.players?.[player] ?? name }, name),
      isSeries && html("b", { class: "wins" }, series.winsAfter(number)[player]),
    );
  };
  const round = isSeries ? `Game ${number + 1}, best of ${series.bestOf}` : branch && series.hasBegun ? "tried line" : "v";
  redraw(byId("players"), [side(COLOURS[0]), html("span", { id: "round", class: isSeries && "series" }, round), side(COLOURS[1])]);
}

function seriesNews(series, { titleOf }) {
  const { champion, wins } = series;
  if (champion !== null) return `Champion: ${titleOf(champion)}, by ${wins[champion]}–${wins[1 - champion]}.`;
  if (!series.awaitsNextGame) return "";
  const replay = series.board.winner === null ? "A tie is played again. " : "";
  return `${replay}${capitalised(titleOf(1))} starts the next game.`;
}

// A phone shows only the first lines, so a forfeit's reason, which can be long, comes last.
export function drawPrompt(view, mode, missingAgent) {
  const { table, board, titleOf } = view;
  const { series, branch, isLive, isAtResult, ply, line } = table;
  const say = (id, ...sentences) => (byId(id).textContent = sentences.filter(Boolean).join(" "));
  say(
    "state",
    !branch && !isAtResult && `You are looking back, at move ${ply} of ${line.length}.`,
    branch && (series.hasBegun || mode !== "analyse") && "This line is only tried out, and does not count.",
    isLive && seriesNews(series, view),
    isLive && missingAgent !== undefined && `This server has no agent “${missingAgent}”, so the game cannot go on.`,
  );
  say("forfeit", board.forfeit && `${capitalised(titleOf(board.toMove))} forfeits: ${board.forfeit.replace(/\.?$/, ".")}`);
}
