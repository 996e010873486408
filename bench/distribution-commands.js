// The distribution's programs at real work. Each line is a shell command that runs in a scratch folder, with the inputs below.
import { copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { root } from "../scripts/run.js";

/** Writes the inputs: `words` and `numbers` of some thousands of lines, a C source, and an ELF file. */
export function writeInputs(folder, thousands) {
  let state = 1;
  const next = () => {
    state = (state * 48271) % 2147483647;
    return state;
  };
  const lines = (line) => `${Array.from({ length: thousands * 1000 }, line).join("\n")}\n`;
  const word = () => (next() % 50000).toString(36);
  writeFileSync(
    join(folder, "words"),
    lines(() => `${word()} ${word()} ${next() % 1000} ${word()}`),
  );
  writeFileSync(join(folder, "numbers"), lines(next));
  copyFileSync(join(root, "testdata/rewrite/kinds.c"), join(folder, "source.c"));
  copyFileSync("/usr/bin/make", join(folder, "elf"));
}

const digests = ["md5", "sha1", "sha256", "sha512", "sha3-256", "blake2b512", "sm3"];
const ciphers = ["aes-128-cbc", "aes-256-ctr", "chacha20", "camellia-128-cbc", "des-ede3-cbc"];
const key = "-K 000102030405060708090a0b0c0d0e0f000102030405060708090a0b0c0d0e0f -iv 01";
// These masks hide AVX2, SHA and AES-NI, and then AVX and SSSE3 too, so that OpenSSL's other assembly runs.
const processors = ["", "OPENSSL_ia32cap=~0x200000000000000:0 ", "OPENSSL_ia32cap=~0x1200020000000000:0 "];

export const COMMANDS = [
  ...["gzip", "bzip2", "xz", "zstd"].map(
    (tool) => `${tool} -c words | tee packed | cksum; ${tool} -dc <packed | cksum`,
  ),
  ...processors.flatMap((processor) => [
    ...digests.map((digest) => `${processor}openssl dgst -${digest} words`),
    ...ciphers.map((cipher) => `${processor}openssl enc -${cipher} ${key} -in words 2>/dev/null | cksum`),
  ]),
  "openssl ecparam -name prime256v1 -genkey -out k && openssl dgst -sign k -out s words && openssl dgst -prverify k -signature s words",
  "openssl genrsa -out k 1024 2>/dev/null && openssl dgst -sign k -out s words && openssl dgst -prverify k -signature s words",
  ...["SHA1", "SHA256", "SHA512", "RIPEMD160"].map(
    (digest) => `gpg --homedir . --print-md ${digest} words 2>/dev/null`,
  ),
  ...["md5sum", "sha1sum", "sha256sum", "sha512sum", "b2sum", "base64", "od", "tac", "nl", "fmt", "fold", "rev"].map(
    (tool) => `${tool} words | cksum`,
  ),
  "sort -k3n -k1 words | uniq -c | cut -c3-20 | tr a-m n-z | wc",
  "head -2000 numbers | factor | paste - - | expand | cksum",
  "grep -E '([a-f]+) .*7' words | sed -E 's/(.)(.)/\\2\\1/g' | cksum; grep -Pc '(\\w)\\1' words",
  "awk '{ n[$1] += $3 } END { for (k in n) s += n[k] * length(k); print s }' words",
  "sort words | head -3000 | diff - source.c | cksum; cmp words numbers",
  `perl -ne '$n{$_}++ for split; s/(\\d+)/$1 * 2/e; $s += length; END { print scalar(keys %n), " $s\\n" }' words`,
  `python3.11 -c 'import collections, hashlib, json, re, sqlite3, zlib
text = open("words").read(); counts = collections.Counter(re.findall("[a-z]+", text))
db = sqlite3.connect(":memory:"); db.execute("create table t (w, n)"); db.executemany("insert into t values (?, ?)", counts.items())
print(db.execute("select n, count(*) from t group by n order by 2 desc, 1 limit 3").fetchall())
print(hashlib.sha256(zlib.compress(json.dumps(counts).encode())).hexdigest())'`,
  `ruby -e 'p File.read("words").split.tally.sort_by { |w, n| [-n, w] }.first(3)'`,
  `bash -c 'declare -A n; while read a b c d; do ((n[$c] += \${#a})); done <words; echo \${#n[@]} \${n[7]}'`,
  `dash -c 'while read a b c d; do s=$((s + c)); done <words; echo $s'`,
  "git init -q . && git add words numbers source.c && git write-tree && git diff --no-index --stat source.c numbers",
  "tar --mtime=@0 -cf - words source.c | tar -xOf - | cksum; find /usr/include -name 's*.h' | sort | xargs cat | cksum",
  "objdump -d elf | cksum; readelf -aW elf | cksum; nm -D elf | cksum; strings elf | cksum; eu-readelf -a elf | cksum",
  "gcc -O2 -w -S source.c -o source.s && as source.s -o source.o && ld -r source.o -o linked.o && cksum linked.o",
  "gdb -nx -batch -ex 'disassemble main' -ex 'print 6 * 7' elf",
  "iconv -f latin1 -t utf-16 elf | cksum; file elf words source.c",
];
