// Landing, on random edits in repositories where git sees files differently from the disk. LANDINGS sets the number of seeds.
import { expect, test } from "vitest";
import { Random } from "../simulation/random.ts";
import { sandbox, workflow } from "../support/pawl.ts";
import { KILLER } from "../worktrees/repository.ts";
import { filesOf } from "./disk.ts";

const SEEDS = Number(process.env.LANDINGS ?? 12);

/** What a repository may have, before its first commit. */
const FEATURES = [
  `git config filter.strip.clean 'sed /^OUTPUT/d'; git config filter.strip.smudge cat; echo '*.nb filter=strip' >> .gitattributes`,
  "git config core.autocrlf input",
  "echo '*.txt text eol=crlf' >> .gitattributes",
  "git config core.fileMode false",
  "echo '*.sh ident' >> .gitattributes",
  "git init -q ../lib; echo lib > ../lib/a; git -C ../lib add a; git -C ../lib commit -qm lib; git -c protocol.file.allow=always submodule -q add ../lib lib",
];

const FILES = ["n.nb", "dos.txt", "unix.txt", "run.sh", "dir/deep/x", "notes", "lib/a"];

const SET_UP = String.raw`printf 'train()\nOUTPUT six hours\n' > n.nb; printf 'a\r\nb\r\n' > dos.txt; printf 'a\nb\n' > unix.txt
  printf '$Id$\r\n' > run.sh; mkdir -p dir/deep; echo x > dir/deep/x; echo mine > mine; ln -s notes link; echo '*.log' > .gitignore`;

/** Each leaves the same files wherever it is run. */
function randomEdit(random: Random, word: string): string {
  const file = random.pick(FILES);
  const edit = random.pick([
    `echo ${word} >> ${file}`,
    `echo "OUTPUT ${word}" >> ${file}`,
    `tr -d '\\r' < ${file} > ${file}.new; cat ${file}.new > ${file}; rm ${file}.new`,
    `printf '\\0\\377${word}\\r\\n' > ${file}`,
    `chmod ${random.pick(["600", "755", "640", "700"])} ${file}`,
    `rm ${file}`,
    `mv ${file} ${word}.moved`,
    `rm ${file}; ln -s ${word} ${file}`,
    `rm ${file}; mkdir ${file}; echo ${word} > ${file}/inner`,
    `echo /${file} >> .gitignore; git rm -qf --cached --ignore-unmatch ${file} || :; echo ${word} >> ${file}`,
    `git update-index --assume-unchanged ${file} || :; echo ${word} >> ${file}`,
    `mkdir -p empty-${word}`,
    `rm -f link; echo ${word} > link`,
    `echo ${word} > ${word}; git add ${word}; git commit -qm ${word} ${word}`,
  ]);
  return `if [ -f ${file} ] && [ ! -L ${file} ]; then ${edit}; fi`;
}

test.each(Array.from({ length: SEEDS }, (_none, index) => index + 1))(
  "seed %i lands as the same edits in place would, through a kill, and a rewind gives every byte back",
  async (seed) => {
    const random = new Random(seed);
    const work = random.list(2, 6, (index) => randomEdit(random, `unit${index}`)).join("\n");
    const step = {
      id: "work",
      isolation: "worktree",
      land: true,
      run: work,
      gate: random.chance(0.5) ? { run: "true" } : undefined,
    };
    const box = sandbox({ "../w.md": workflow({ steps: [step] }), "../killer.cjs": KILLER });
    const features = FEATURES.filter(() => random.chance(0.5));
    const uncommitted = random.list(0, 3, (index) => `echo user${index} >> ${random.pick(FILES.slice(0, -1))}`);
    const prepared = await box.sh(
      [
        "set -e; git init -q -b main",
        SET_UP,
        ...features,
        "git add -A; git commit -qm first",
        ...uncommitted,
        "echo kept > build.log",
      ].join("\n"),
    );
    expect(prepared.code, prepared.stderr).toBe(0);
    const [before, index] = [filesOf(box.cwd), box.read(".git/index")];
    expect((await box.sh(`set -e; cp -a . ../expected; cd ../expected\n${work}`)).code).toBe(0);

    const killAt = JSON.stringify(random.chance(0.6) ? ["/project/", random.int(2, 6) / 2] : [".", random.int(10, 40)]);
    const first = await box.spawn(["node", "--require", "../killer.cjs", `${box.bin}/pawl`, "run", "../w.md"], {
      env: { KILL_AT: killAt },
    }).done;
    const meddles = first.signal === "SIGKILL" && random.chance(0.5);
    if (meddles) await box.sh("echo later >> mine; echo later >> ../expected/mine");
    const isStored = (await box.json("list")).length > 0;
    expect((await (isStored ? box.json("resume") : box.json("run", "../w.md"))).error).toBe(null);

    expect(filesOf(box.cwd)).toEqual(filesOf(box.path("../expected")));
    expect(box.read(".git/index")).toBe(index);
    expect((await box.run("rewind")).code).toBe(0);
    expect(filesOf(box.cwd)).toEqual({ ...before, ...(meddles && { mine: `${before.mine}later\n` }) });
  },
);
