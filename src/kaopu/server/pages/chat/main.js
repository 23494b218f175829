import { h } from "../lib/dom.js";
import { startPage } from "../lib/shell.js";
import { t } from "../lib/words.js";
import { workspace } from "./workspace.js";

const title = t("chat.title");
startPage({ title }, ({ agents }, bar) => [h("h1.unseen", title), workspace({ agents, bar }).element]);
