import { head } from '../system/text/plain.ts';

export type Section = {
  /** 0 is never cut. Of the others, lower numbers get the spare room first. */
  priority: number;
  /** How many characters it gets in the first round, in which every section gets its share. */
  share: number;
  /** With too little room it still gives its title, and says where the rest is. */
  render(room: number): string;
};

/** `items` have the most important first, and `rest` says where to find what does not fit. */
export type List = { title: string; items: string[]; rest: string };

const FAIR_SHARE = 400;
/** How much each section may grow in the second round. In the third, each in turn may take all that is left. */
const SECOND_ROUND = 1500;
/** An item is cut, not dropped, if at least this much of it can stay. */
const WORTH_CUTTING = 200;

/** Renders the sections in order within `limit` characters. Every cut says where the rest is. */
export function fitSections(sections: (Section | undefined)[], limit: number): string {
  const slots = sections
    .filter((section) => section !== undefined)
    .map((section) => ({ section, text: section.render(section.priority === 0 ? Number.POSITIVE_INFINITY : 0) }));
  const spare = (): number => slots.reduce((left, { text }) => left - text.length - 2, limit);
  for (const most of [undefined, SECOND_ROUND, Number.POSITIVE_INFINITY]) {
    for (const slot of slots.toSorted((a, b) => a.section.priority - b.section.priority)) {
      const room = slot.text.length + Math.min(most ?? slot.section.share, spare());
      if (slot.section.priority === 0 || room <= slot.text.length) continue;
      const text = slot.section.render(room);
      if (text.length <= room) slot.text = text;
    }
  }
  return slots.map(({ text }) => text).join('\n\n');
}

export function listSection(priority: number, list: List, share = FAIR_SHARE): Section | undefined {
  return list.items.length > 0 ? { priority, share, render: (room) => render(list, room) } : undefined;
}

export function bullets(items: string[]): string[] {
  return items.map((item) => `- ${item}`);
}

function render({ title, items, rest }: List, room: number): string {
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
