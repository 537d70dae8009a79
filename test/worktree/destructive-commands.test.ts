import { expect, test } from 'vitest';
import { canDestroyFiles, placesAtRisk } from '../../src/claude/destructive-commands.ts';

test.each([
  'git reset --hard && git clean -fd',
  'git checkout -- .',
  'git restore src',
  'git checkout status',
  'git stash',
  'git switch -f main',
  'git --no-pager -c a=b -C sub rebase main',
  'git show HEAD:a.txt > a.txt',
  'rm -rf build',
  '/bin/rm x',
  '\\rm x',
  'npm test;mv a b',
  'FOO="a b" sudo -u me rm x',
  'find . -name "*.tmp" -delete',
  'find . -exec rm {} \\;',
  'ls | xargs -n1 rm',
  'timeout 5 git clean -fdx',
  'for f in *; do rm "$f"; done',
  'if true; then { rm x; }; fi',
  'bash -lc "cd x && git reset --hard"',
  'eval rm x',
  'echo "$(rm x)"',
  'echo `rm x`',
  'git \\\n  reset --hard',
  "# it's time\nrm x # isn't it",
  "cat <<'EOF' > note\nit's here\nEOF\nrm x; echo 'done'",
  'bash <<EOF\nrm x\nEOF',
  'python3 -c "import shutil; shutil.rmtree(\'src\')"',
  ': > notes.txt',
])('%j can destroy files', (command) => expect(canDestroyFiles(command)).toBe(true));

test.each([
  '',
  'ls -la',
  'echo rm',
  'npm test 2>&1 | tail -5 > /tmp/out',
  'git status && git diff && git log --grep reset',
  'git stash list',
  'git commit -m "rm the reset; mv on"',
  'grep -rn "git reset --hard" docs',
  'docker run --rm image',
  'find . -name "*.ts" | xargs wc -l',
  "cat <<'EOF' > script.sh\nrm -rf build\nEOF",
  'node build.js',
  'ls # rm x',
])('%j is ordinary', (command) => expect(canDestroyFiles(command)).toBe(false));

test('the places follow cd, git -C and the operands', () => {
  expect(placesAtRisk('cd api && git -C lib reset --hard; rm -f /tmp/x "a b"')).toEqual([
    'api/lib',
    'api',
    '/tmp/x',
    'api/a b',
  ]);
});

test('a huge command with unbalanced quotes is read to its end', () => {
  expect(canDestroyFiles(`echo ${'word "a" <<b '.repeat(500)} ' \nrm x`)).toBe(true);
});
