import { addWords } from "../../pages/lib/words.js";

addWords({
  "teller.title": ["Teller", "转账助手"],
  "field.holder": ["Account holder", "户名"],
  "field.number": ["Account number", "账号"],
  "field.bank": ["Bank and branch", "开户行"],
  "teller.sandbox": ["This is a sandbox bank. No real money moves.", "这是沙盒银行，不涉及真实资金。"],
  "teller.intro": ["Say who to pay and how much. Nothing is sent until you approve its form.", "说说转给谁、转多少。您在表单上确认之后才会转出。"],
  "teller.examples": ["send Alice 200|pay Li Si 1.2k|what's my balance?|add a payee", "给张三转 1 万 2|给李四转三百|我还有多少钱|添加收款人"],
  "teller.aside": ["Form and history", "表单与记录"],
  "teller.back": ["Chat", "对话"],
  "teller.form": ["Transfer", "转账"],
  "teller.review": ["Review this transfer", "核对这笔转账"],
  "teller.usual": ["As usual", "默认"],
  "teller.cards": ["Cards", "我的卡"],
  "teller.noCards": ["You have no account at this bank.", "您在本行还没有账户。"],
  "teller.history": ["Transfers", "转账记录"],
  "teller.noHistory": ["You have made no transfers.", "您还没有转账记录。"],
  "status.paid": ["Paid", "已转出"],
  "status.processing": ["Processing", "处理中"],

  // The plain form is sent as lines under these names, which are the labels of phrases.toml.
  "field.account": ["Paying card", "付款卡"],
  "field.arrival": ["Arrival", "到账方式"],
  "field.name": ["Name", "姓名"],
  "field.number": ["Account number", "账号"],
  "field.holder": ["Account holder", "户名"],
  "choice.instant": ["at once", "实时到账"],
  "choice.two_hours": ["in two hours", "两小时后到账"],
  "choice.next_day": ["next day", "次日到账"],
});
