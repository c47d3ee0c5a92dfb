// The moves that lost most. As `review` in Python, but from the analyses that the page shows.

import { byId, html, redraw } from "./dom.js";
import { pegName } from "./rules.js";
import { chanceText } from "./words.js";

const LEAST_LOSS = 0.2;
const MOST_MISTAKES = 5;

// `analyses` has an entry for each ply. Null until they have all arrived.
export function findMistakes(line, analyses) {
  if (analyses.includes(undefined)) return null;
  const mistakes = line.flatMap((peg, ply) => {
    const [best] = analyses[ply].pegs;
    const played = analyses[ply].pegs.find((opinion) => opinion.peg === peg);
    const after = { value: -analyses[ply + 1].value, proved: analyses[ply + 1].proved };
    const loss = best.value - after.value;
    return played.value < best.value && loss >= LEAST_LOSS ? [{ ply, peg, best, after, loss }] : [];
  });
  return mistakes.sort((one, other) => other.loss - one.loss).slice(0, MOST_MISTAKES);
}

export function drawReview({ isReviewing, mistakes, titleOf }, analyses, onPly) {
  const entry = ({ ply, peg, best, after }) => {
    const change = `${chanceText(best)} → ${chanceText(after)}`;
    const text = `${ply + 1}. ${pegName(peg)} by ${titleOf(ply % 2)}: ${change}. Best was ${pegName(best.peg)}`;
    return html("button", { onclick: () => onPly(ply) }, text);
  };
  const progress = `Reviewing: ${analyses.filter(Boolean).length} of ${analyses.length} positions…`;
  const outcome = mistakes?.length ? "The moves that lost most:" : "No move lost much.";
  byId("review").setAttribute("aria-pressed", isReviewing);
  byId("review").disabled = analyses.length < 2;
  byId("review-note").textContent = !isReviewing ? "" : mistakes ? outcome : progress;
  redraw(byId("mistakes"), (mistakes ?? []).map(entry));
}
