// On a narrow screen the stage holds the board, as the levels or as the arena, and the rest scrolls
// beneath it.

import { byId } from "./dom.js";

export function arrange() {
  const narrow = matchMedia("(max-width: 860px)"); // as in style.css
  const place = () => byId(narrow.matches ? "board" : "levels-card").append(byId("levels"));
  narrow.addEventListener("change", place);
  place();
  byId("view").addEventListener("click", () => {
    byId("view").textContent = document.body.classList.toggle("in-3d") ? "Levels" : "3D";
  });
}

// The review is the first card.
export function showReview() {
  byId("side").scrollTop = 0;
  byId("findings").scrollIntoView({ block: "nearest" });
}
