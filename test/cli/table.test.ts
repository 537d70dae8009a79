import { expect, it } from 'vitest';
import { colours } from '../../src/cli/colours.ts';
import { table } from '../../src/cli/table.ts';

it('lines up columns by their width on screen, and keeps a cell to one printable line', () => {
  const columns = [
    { title: 'TITLE', cell: ([title]) => title },
    { title: 'SIZE', cell: ([, size]) => size, alignRight: true },
    { title: 'NOTE', cell: ([, , note]) => note },
  ];
  const rows = [
    ['世界世界', '1', 'wide'],
    ['a\n\x1b[31mb', '12345', ''],
  ];
  expect(table(rows, columns, colours()).split('\n')).toEqual([
    'TITLE      SIZE  NOTE',
    '世界世界      1  wide',
    'a b       12345',
  ]);
});
