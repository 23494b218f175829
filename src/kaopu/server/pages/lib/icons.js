// Line icons on a 24-unit grid. They are decoration: put words beside one, or a label on its button.

import { svg } from "./dom.js";

const RING = "M12 3a9 9 0 1 0 0 18a9 9 0 0 0 0-18";
const PATHS = {
  alert: "M12 4 2.8 20h18.4zM12 10v4.5M12 17.2v.1",
  back: "M19 12H5M11 6l-6 6 6 6",
  chat: "M4 5h16v11h-9l-4.5 4v-4H4z",
  check: "M5 12.5l4.5 4.5L19 7",
  clock: `${RING}M12 7.5V12l3 2`,
  close: "M6 6l12 12M18 6 6 18",
  done: `${RING}M8 12.3l2.8 2.7L16 9.5`,
  edit: "M4 20l1-4.5L16 4.5 19.5 8l-11 11zM13.5 7l3.5 3.5",
  inbox: "M3 13l3-8h12l3 8v6H3zM3 13h5l1.5 3h5l1.5-3h5",
  info: `${RING}M12 11v5.5M12 7.8v.1`,
  leave: "M10 4H5v16h5M10 12h10M16 8l4 4-4 4",
  lock: "M5 11h14v9H5zM8 11V8a4 4 0 0 1 8 0v3",
  menu: "M4 7h16M4 12h16M4 17h16",
  pin: "M9 4h6v6l3 4H6l3-4zM12 14v7",
  plus: "M12 5v14M5 12h14",
  redo: "M19.5 13.5A7.7 7.7 0 1 1 18 7.2L20 9M20 4v5h-5",
  refused: `${RING}M5.8 5.8l12.4 12.4`,
  search: "M11 4a7 7 0 1 0 0 14a7 7 0 0 0 0-14M16 16l4.5 4.5",
  send: "M12 19V5M6 11l6-6 6 6",
  shield: "M12 3l7.5 3v6c0 4.3-3 7.5-7.5 9-4.5-1.5-7.5-4.7-7.5-9V6zM9 12l2.2 2.2L15.2 10",
  stop: "M7 7h10v10H7z",
  upload: "M12 15V4M7.5 8.5 12 4l4.5 4.5M4 15v5h16v-5",
  user: "M12 4a4 4 0 1 0 0 8a4 4 0 0 0 0-8M4.5 20.5c1-6.5 14-6.5 15 0",
};

export function icon(name) {
  return svg("svg.icon", { viewBox: "0 0 24 24", "aria-hidden": true }, svg("path", { d: PATHS[name] }));
}
