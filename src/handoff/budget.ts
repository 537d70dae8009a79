import { head } from '../system/text/plain.ts';

export type Section = {
  title: string;
  /** The most important first. */
  items: string[];
  /** Where to find what does not fit. */
  rest: string;
  /** 0 is never cut. Of the others, lower numbers get the spare room first. */
  priority: number;
};

/** What each section may use before any takes more. */
const FAIR_SHARE = 400;
/** An item is cut, not dropped, if at least this much of it can stay. */
const WORTH_CUTTING = 200;

/** Renders the sections in order within `limit` characters. Every cut says where the rest is. */
export function fitSections(sections: Section[], limit: number): string {
  const slots = sections
    .filter(({ items }) => items.length > 0)
    .map((section) => ({ section, text: render(section, section.priority === 0 ? Number.POSITIVE_INFINITY : 0) }));
  const spare = (): number => slots.reduce((left, { text }) => left - text.length - 2, limit);
  for (const most of [FAIR_SHARE, Number.POSITIVE_INFINITY]) {
    for (const slot of slots.toSorted((a, b) => a.section.priority - b.section.priority)) {
      const room = slot.text.length + Math.min(most, spare());
      if (slot.section.priority > 0 && room > slot.text.length) slot.text = render(slot.section, room);
    }
  }
  return slots.map(({ text }) => text).join('\n\n');
}

function render({ title, items, rest }: Section, room: number): string {
  const whole = [title, ...items].join('\n');
  const note = (left: number): string => `\n[${left} of ${items.length} cut or left out: ${rest}]`;
  if (whole.length <= Math.max(room, title.length + note(items.length).length)) return whole;
  const space = room - note(items.length).length;
  let text = title;
  let shown = 0;
  for (const item of items) {
    const left = space - text.length - 1;
    if (item.length > left) {
      if (left >= WORTH_CUTTING) text += `\n${head(item, left - 1)}…`;
      break;
    }
    text += `\n${item}`;
    shown++;
  }
  return text + note(items.length - shown);
}
