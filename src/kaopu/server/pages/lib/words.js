// The page's language, and its catalogue. Each entry is `key: [English, Chinese]`.

const STORED = "kaopu.language";
const LANGUAGES = { en: "en", zh: "zh-CN" };
const catalogue = new Map();

function stored() {
  try {
    return localStorage.getItem(STORED);
  } catch {
    return null; // the browser forbids storage
  }
}

const wanted = new URLSearchParams(location.search).get("lang") ?? stored() ?? navigator.language;

/** "en" or "zh": from `?lang=`, or else the last choice, or else the browser's. */
export const language = wanted.toLowerCase().startsWith("zh") ? "zh" : "en";
export const locale =
  language === "en" && /^en-[A-Z]{2}$/.test(navigator.language) ? navigator.language : LANGUAGES[language];
document.documentElement.lang = LANGUAGES[language];

export function addWords(entries) {
  for (const [key, both] of Object.entries(entries)) catalogue.set(key, both[language === "zh" ? 1 : 0]);
}

export const has = (key) => catalogue.has(key);

/** The entry, with each `{name}` filled in. `{n|call|calls}` picks a word by the number `n`. */
export function t(key, values = {}) {
  if (!has(key)) console.error(`The catalogue lacks ${key}`);
  return (catalogue.get(key) ?? key).replace(/\{(\w+)(?:\|([^|}]*)\|([^}]*))?\}/g, (_, name, one, many) => {
    const value = values[name];
    if (one !== undefined) return value === 1 ? one : many;
    return typeof value === "number" ? value.toLocaleString(locale) : value;
  });
}

/** The word for a value that the server sent, or the value itself if it is new to the catalogue. */
export const named = (group, value) => (has(`${group}.${value}`) ? t(`${group}.${value}`) : value);

/** Reload in the other language. Pages keep their place in the URL, so nothing is lost. */
export function switchLanguage() {
  const other = language === "zh" ? "en" : "zh";
  const url = new URL(location.href);
  try {
    localStorage.setItem(STORED, other);
    url.searchParams.delete("lang");
  } catch {
    url.searchParams.set("lang", other);
  }
  history.replaceState(null, "", url);
  location.reload();
}

addWords({
  "brand": ["kaopu", "靠谱"],
  "otherLanguage": ["中文", "English"],
  "skip": ["Skip to content", "跳到正文"],
  "loading": ["Loading…", "加载中…"],
  "retry": ["Try again", "重试"],
  "cancel": ["Cancel", "取消"],
  "more": ["Show more", "显示更多"],
  "yes": ["Yes", "是"],
  "no": ["No", "否"],
  "failed": ["This could not be loaded", "加载失败"],
  "signOut": ["Sign out", "退出登录"],
  "signIn": ["Sign in to continue", "请先登录"],
  "signIn.how": [
    "Open the sign-in link that you were given. If you run this server, this command prints one:",
    "请打开你收到的登录链接。如果这个服务由你运行，可用以下命令生成链接：",
  ],
  "problem.offline": ["The server cannot be reached. Check your connection.", "连不上服务器，请检查网络。"],
  "problem.unauthenticated": ["You are signed out. Open a new sign-in link.", "登录已失效，请重新打开登录链接。"],
  "problem.other_caller": [
    "Someone else has signed in on this browser, so nothing was sent. Reload the page.",
    "这个浏览器已换成别的账号登录，内容没有发送。请刷新页面。",
  ],
  "problem.forbidden": ["You do not have access to this.", "你没有访问权限。"],
  "problem.not_found": ["This does not exist, or has been deleted.", "内容不存在，或已被删除。"],
  "problem.rate_limited": ["Too many requests. Wait a moment.", "操作太频繁，请稍候再试。"],
  "problem.too_many_open": ["Too much is under way. Wait a moment.", "进行中的请求太多，请稍候再试。"],
  "problem.too_large": ["That is too large to send.", "内容太大，无法发送。"],
  "problem.chat_full": ["This chat is full. Start a new one.", "这个对话已满，请开始新的对话。"],
  "problem.full": ["The server is busy. Try again shortly.", "服务器繁忙，请稍后再试。"],
  "problem.stopping": ["The server is restarting. Try again shortly.", "服务器正在重启，请稍后再试。"],
  "problem.error": ["Something went wrong on the server.", "服务器出错了。"],
});
