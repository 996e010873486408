// Composes x86-64 objects with names and sizes that no committed fixture should have.

/** Packs little-endian numbers, each given with its size in bytes. */
function pack(...fields: [size: number, value: number][]): Buffer {
  return Buffer.concat(fields.map(([size, value]) => Buffer.from(BigUint64Array.of(BigInt(value)).buffer, 0, size)));
}

/** An object with one function, and a data section whose every word is relocated to it. `tableSize` overstates the relocations' size. */
export function composeObject({
  functionName = "target",
  sectionName = ".data",
  relocations = 1,
  symbol = 1,
  tableSize = 0,
}) {
  const rela = Buffer.alloc(24 * relocations, pack([8, 0], [4, 1], [4, symbol], [8, 0]));
  for (let row = 0; row < relocations; row++) rela.writeUInt32LE(8 * row, 24 * row);

  const names = ["", ".text", sectionName, `.rela${sectionName}`, ".symtab", ".strtab", functionName];
  const nameAt = (index: number) => names.slice(0, index).reduce((at, name) => at + Buffer.byteLength(name) + 1, 0);
  const symbols = Buffer.concat([Buffer.alloc(24), pack([4, nameAt(6)], [1, 0x12], [1, 0], [2, 1], [8, 0], [8, 3])]);
  const sections = [
    { type: 1, flags: 6, data: Buffer.from([0x74, 0xfe, 0xc3]) }, // je .; ret
    { type: 1, flags: 3, data: Buffer.alloc(8 * relocations) },
    { type: 4, flags: 0x40, data: rela, link: 4, info: 2, entry: 24 },
    { type: 2, flags: 0, data: symbols, link: 5, info: 1, entry: 24 },
    { type: 3, flags: 0, data: Buffer.from(`${names.join("\0")}\0`) },
  ];

  const headers: Buffer[] = [Buffer.alloc(64)];
  const contents: Buffer[] = [];
  let offset = 64 * (sections.length + 2);
  for (const [i, { type, flags, data, link = 0, info = 0, entry = 0 }] of sections.entries()) {
    const padding = Buffer.alloc(-data.length & 7);
    headers.push(
      pack(
        [4, nameAt(i + 1)],
        [4, type],
        [8, flags],
        [8, 0],
        [8, offset],
        [8, (type === 4 && tableSize) || data.length],
      ),
    );
    headers.push(pack([4, link], [4, info], [8, 8], [8, entry]));
    contents.push(data, padding);
    offset += data.length + padding.length;
  }
  return Buffer.concat([
    Buffer.from("\x7fELF\x02\x01\x01".padEnd(16, "\0")),
    pack([2, 1], [2, 62], [4, 1], [8, 0], [8, 0], [8, 64], [4, 0]),
    pack([2, 64], [2, 0], [2, 0], [2, 64], [2, sections.length + 1], [2, 5]),
    ...headers,
    ...contents,
  ]);
}

/** An ar archive of members with short names. */
export function composeArchive(members: Record<string, Buffer>): Buffer {
  const parts = Object.entries(members).flatMap(([name, data]) => [
    Buffer.from(`${`${name}/`.padEnd(16)}${"0".padEnd(12)}0     0     644     ${`${data.length}`.padEnd(10)}\`\n`),
    data,
    Buffer.alloc(data.length % 2, "\n"),
  ]);
  return Buffer.concat([Buffer.from("!<arch>\n"), ...parts]);
}
