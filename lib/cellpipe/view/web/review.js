// Leading through the questions, and taking their answers.
import { canUndo, endAt, objection, record, undo } from "page/corrections.js";
import { clamp, isTracked, radius, result } from "page/data.js";
import { $, element, fillMenu, keyButton } from "page/dom.js";
import { addTab, List, openTab } from "page/lists.js";
import { visit } from "page/navigate.js";
import { notify } from "page/notice.js";
import { answers, asked, detail, KINDS, listedFrame, outcomes, questions } from "page/questions.js";
import { state, update, watch } from "page/state.js";

let list;
let outcome = () => "";

function show(question) {
  const { before, after, sister, rival, subject } = question;
  const objects = [subject, before, after, sister, ...(rival ?? [])].filter((i) => i >= 0);
  const frames = objects.map((i) => result.frame[i]);
  let first = Math.min(...frames);
  let last = Math.max(...frames);
  if (first === last && before < 0) first -= 1;
  else if (first === last) last += 1;
  const places = objects.map((i) => result.centre(i));
  visit(last, places, Math.max(...objects.map(radius)), { gap: last - first, anchor: subject, question, rival });
}

export function ask(question) {
  openTab("review");
  list.choose(question);
}

/** Ask the first open question after the present one, or else the first open one of all. */
export function askNext() {
  const isOpen = outcomes();
  const start = list.items.indexOf(state.question) + 1;
  const next = [...list.items.slice(start), ...list.items.slice(0, start)].find((question) => !isOpen(question));
  if (next) return ask(next);
  update({ question: null, rival: null, gap: 0 });
  notify(list.items.length ? "All these questions are answered. Save the corrections." : "Nothing here is in doubt.");
}

/** Give the present question the answer with this key. */
export function answer(key) {
  const { question } = state;
  if (!question) return;
  const chosen = answers(question, state.rival).find((offered) => offered.key === key);
  if (!chosen) {
    if (key === "N" || key === "R")
      notify("Click the right cell to make it orange, then press R. If it has no mask, press A.");
    return;
  }
  const corrections = chosen.steps.map(([action, ...objects]) => ({ action, ends: objects.map((i) => endAt(i)) }));
  const reason = objection(corrections, question.key);
  if (reason) return notify(reason);
  record({ corrections, question: question.key, answer: chosen.name });
  askNext();
}

/** Select a clicked object, and make it the present question's rival if it can be one. */
export function proposeRival(i) {
  const { before, after, sister } = state.question;
  const t = result.frame[i];
  update({ anchor: i });
  if ([before, after, sister].includes(i)) return;
  if (before >= 0 && t > result.frame[before]) update({ rival: [before, i] });
  else if (after >= 0 && t < result.frame[after]) update({ rival: [i, after] });
}

/** Take back the last thing done, and return to its question if it was an answer. */
export function takeBack() {
  if (!canUndo()) return;
  const entry = undo();
  const question = questions.find(({ key }) => key === entry.question);
  if (question) ask(question);
  notify("Undone.");
}

function showAnswers() {
  const { question } = state;
  $("question").hidden = !question;
  if (!question) return;
  $("asked").textContent = `${question.rank}. ${asked(question)}`;
  $("detail").textContent = detail(question);
  const buttons = answers(question, state.rival).map(({ name, key, text }) => {
    const button = keyButton(key, text, () => answer(key));
    button.setAttribute("aria-pressed", outcome(question) === name);
    return button;
  });
  const hint = element("span", { className: "quiet" }, "Another cell? Click it.");
  $("answers").replaceChildren(...buttons, keyButton("Enter", "Skip", askNext), hint);
}

function showProgress() {
  outcome = outcomes();
  list.refresh();
  $("progress").value = `${questions.filter(outcome).length} of ${questions.length} done`;
}

export function setUpReview() {
  addTab("review", "Review");
  list = new List("review", {
    columns: ["#", "frame", "decision", "track", "doubt", "answer"],
    cells: (question) => [
      question.rank,
      listedFrame(question),
      KINDS[question.kind],
      result.label[question.before < 0 ? question.after : question.before],
      `${clamp(Math.round(100 * question.chance), 1, 99)} %`,
      outcome(question).replace("wrong sister", "wrong"),
    ],
    go: show,
    empty: isTracked
      ? "No link, division, start or end is in doubt."
      : "There are no links yet. Run track-graph first.",
  });
  const ofKind = (kind) => questions.filter((question) => !kind || question.kind === kind);
  const kinds = Object.keys(KINDS).filter((kind) => ofKind(kind).length);
  fillMenu($("question-kind"), [
    ["", "all decisions"],
    ...kinds.map((kind) => [kind, `${kind}s (${ofKind(kind).length})`]),
  ]);
  $("question-kind").onchange = () => list.fill(ofKind($("question-kind").value));
  $("begin").onclick = askNext;
  $("begin").parentNode.hidden = !questions.length;
  list.fill(questions);
  watch(["revision"], showProgress);
  watch(["question", "rival", "revision"], showAnswers);
}
