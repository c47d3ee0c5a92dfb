// The tables and the shelf in the tab's storage, which outlasts a reload or a visit to another page.

import { Reader, fieldsOfTables } from "./fields.js";

const STORE = "session";
const VERSION = 2;

const textOf = (tables) => String(fieldsOfTables(tables));

export function store({ tables, shelf }, stamps) {
  const entries = shelf.entries.map(({ mode, table, news }) => ({ tables: textOf({ [mode]: table }), news }));
  try {
    sessionStorage.setItem(STORE, JSON.stringify({ version: VERSION, tables: textOf(tables), shelf: entries, stamps }));
  } catch {} // storage is turned off or full, and the URL still has the games on the board
}

function stored() {
  try {
    const today = JSON.parse(sessionStorage.getItem(STORE));
    if (today?.version === VERSION) return today;
    // Version 1 had only each mode's last replaced table, in the history or under this name.
    const tables = history.state?.replaced ?? sessionStorage.getItem("replaced") ?? "";
    return { tables: "", shelf: [{ tables, news: "An earlier game was put away." }] };
  } catch {
    return { tables: "", shelf: [] }; // storage is turned off
  }
}

// Returns the stamps that were stored with the tables, if any.
export async function restore(session) {
  const read = (text) => new Reader(new URLSearchParams(text), session.setup).tables();
  const { tables, shelf, stamps } = stored();
  Object.assign(session.tables, await read(tables));
  for (const { tables: text, news } of shelf) {
    for (const [mode, table] of Object.entries(await read(text))) session.shelf.entries.push({ mode, table, news });
  }
  return stamps;
}
