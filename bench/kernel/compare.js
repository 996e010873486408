// compare.js OURS THEIRS [BASE]: list the types, functions and variables that `bpftool btf dump` shows in only one of two files,
// whatever their order. A type that occurs twice in one file and once in the other is a difference too.
import { execFileSync } from "node:child_process";

const [ours, theirs, base] = process.argv.slice(2);
const shownPerKind = Number(process.env.SHOWN ?? 5);

function dump(file, options = []) {
  const text = execFileSync("bpftool", ["--json", ...options, "btf", "dump", "file", file], { maxBuffer: 1 << 30 });
  // Enumerators of 64 bits do not fit in a number.
  return JSON.parse(text.toString().replaceAll(/"val":(-?\d+)/g, '"val":"$1"')).types;
}

const baseTypes = base ? dump(base) : [];

/** Counts the spellings of a file's types. A reference to a named type is spelled as its kind and name. */
function spellings(file) {
  const own = dump(file, base ? ["--base-btf", base] : []);
  const byID = new Map([...baseTypes, ...own].map((type) => [type.id, type]));
  const reference = (id) => {
    const type = byID.get(id);
    if (!type) return "void";
    return type.name === "(anon)" ? spell(type) : `${type.kind} ${type.name}`;
  };
  const spell = (type) => {
    type.spelling ??= JSON.stringify({ ...type, id: undefined }, (key, value) =>
      key.endsWith("type_id") ? reference(value) : value,
    )
      .replaceAll('"', "")
      .replaceAll("name:(anon),", "");
    return type.spelling;
  };
  return { kinds: new Map(own.map((type) => [spell(type), type.kind])), all: own.map(spell) };
}

const sides = { ours: spellings(ours), theirs: spellings(theirs) };
const surplus = new Map();
for (const spelling of sides.ours.all) surplus.set(spelling, (surplus.get(spelling) ?? 0) + 1);
for (const spelling of sides.theirs.all) surplus.set(spelling, (surplus.get(spelling) ?? 0) - 1);

const groups = new Map();
for (const [spelling, count] of surplus) {
  if (count === 0) continue;
  const [side, other] = count > 0 ? ["ours", "theirs"] : ["theirs", "ours"];
  const title = `${sides[side].kinds.get(spelling)} ${sides[other].kinds.has(spelling) ? "more often" : "only"} in ${side}`;
  groups.set(title, [...(groups.get(title) ?? []), spelling]);
}
console.log(`${sides.ours.all.length} types in ours, ${sides.theirs.all.length} in theirs`);
for (const [title, list] of [...groups].sort()) {
  console.log(`${title}: ${list.length}`);
  for (const spelling of list.sort().slice(0, shownPerKind))
    console.log(`  ${spelling.slice(0, Number(process.env.WIDTH ?? 200))}`);
}
process.exitCode = groups.size > 0 ? 1 : 0;
