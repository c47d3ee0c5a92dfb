function noAnswer() {
  throw new Error("The server does not answer. Is it still running?");
}

// A failure carries the server's answer as its `cause`.
export async function ask(route, body) {
  const isFile = body instanceof Blob;
  const request = body && {
    method: "POST",
    headers: { "Content-Type": isFile ? "application/octet-stream" : "application/json" },
    body: isFile ? body : JSON.stringify(body),
  };
  const response = await fetch(`api/${route}`, request).catch(noAnswer);
  if (response.ok) return response.json().catch(noAnswer); // a reload can cut the body short
  const answer = await response.json().catch(() => ({ detail: response.statusText }));
  throw new Error(answer.detail, { cause: answer });
}

export const readMoves = async (moves) => (await ask("moves", { moves })).moves;
