// The doubts and the questions of a meeting, as passages that make sense outside the transcript.
// People pause in mid-sentence and ask three things in a row, so one remark alone is seldom a fair quotation.

import { isDoubtful, isMinor, roleOf } from "./meeting.js";

const NEARBY = 5; // how many remarks away a reply, or what led up to a doubt, may lie
const REACH = 2; // how many remarks before and after one may belong to its sentence
const LONGEST = 6; // remarks that are joined into one passage
const PAUSE_S = 2; // no sentence goes on after a longer one

// Recognisers drop question marks and either label can be wrong, so two of the three signs must agree.
const isQuestion = (remark) =>
  (remark.act?.label === "question") + (roleOf(remark) === "clarification") + remark.text.includes("?") >= 2;

/** Each doubt has `before`: the question that it answers or, failing that, the last thing of substance. */
export function doubts(meeting) {
  return passages(meeting, isDoubtful).map((passage, at, all) => {
    const from = Math.max(passage.first - NEARBY, (all[at - 1]?.last ?? -1) + 1); // nothing is quoted twice
    const substance = meeting.remarks
      .slice(from, passage.first)
      .filter((remark) => !isMinor(remark))
      .reverse();
    const cause = substance.find(isQuestion) ?? substance[0];
    return { ...passage, before: cause && sentence(meeting, cause.index, from, passage.first - 1) };
  });
}

/**
 * Each question has `after`, the next words of someone else, or a `note` once it is too late for any.
 * A reply can be given the asker's voice by mistake, so only silence shows that there was none.
 */
export function questions(meeting) {
  const asked = passages(meeting, isQuestion).filter(({ text }) => text.includes(" ")); // not "Right?"
  const alone = new Set(meeting.remarks.map(({ speaker }) => meeting.nameOf(speaker))).size < 2; // or nobody is named
  return asked.map((passage) => {
    const next = meeting.remarks.slice(passage.last + 1, passage.last + 1 + NEARBY);
    const replies = next.filter(({ speaker }) => meeting.nameOf(speaker) !== passage.name);
    const reply = replies.find((remark) => !isMinor(remark)) ?? replies[0];
    if (reply) return { ...passage, after: sentence(meeting, reply.index, passage.last + 1) };
    if (alone || (next.length < NEARBY && !meeting.summary)) return passage;
    const note = next.length ? `The next remarks are also listed as ${passage.name}'s` : "No reply was heard";
    return { ...passage, note };
  });
}

/** The sentences with a remark that `matches`. One person's neighbouring ones are joined. */
function passages(meeting, matches) {
  const found = [];
  for (const { index } of meeting.remarks.filter(matches)) {
    const previous = found.at(-1);
    if (index <= previous?.last) continue;
    const passage = sentence(meeting, index, (previous?.last ?? -1) + 1);
    const joins = passage.first === previous?.last + 1 && passage.name === previous.name;
    if (joins && passage.last - previous.first < LONGEST) {
      Object.assign(previous, { last: passage.last, text: `${previous.text} ${passage.text}` });
    } else found.push(passage);
  }
  return found;
}

/** The whole sentence of the remark at `index`, between the indexes `least` and `most`. */
function sentence(meeting, index, least, most = meeting.remarks.length - 1) {
  const { remarks } = meeting;
  let [first, last] = [index, index];
  while (first > Math.max(least, index - REACH) && runsOn(remarks[first - 1], remarks[first])) first--;
  while (last < Math.min(most, index + REACH) && runsOn(remarks[last], remarks[last + 1])) last++;
  const text = remarks
    .slice(first, last + 1)
    .map((remark) => remark.text)
    .join(" ");
  return { index, first, last, text, start: remarks[first].start, name: meeting.nameOf(remarks[index].speaker) };
}

const runsOn = (remark, next) =>
  Math.min(remark.wordCount, next.wordCount) > 1 && // a lone "and" or "so" adds nothing
  remark.speaker === next.speaker &&
  next.start - remark.end < PAUSE_S &&
  (/([\p{L}\p{N},…]|\.\.\.)$/u.test(remark.text) || /^(\p{Ll}|\.\.\.)/u.test(next.text));
