// Finds where a link leads, within one file.
import type { Completion, Place as FindingPlace, Info, Spot } from "../../jsbridge/src";
import type { Destination, LookUp, Offer, Places, Target } from "./place";
import type { Subject } from "./subject";

/** `manner` is how code was last shown, which a link to other code keeps. The answer is a choice if a name is ambiguous. */
export async function resolve(
  target: Exclude<Target, { origin: unknown }>,
  subject: Subject,
  manner: Places["code"] = {},
): Promise<Destination | Offer[]> {
  if ("view" in target) return target;
  if ("finding" in target) return resolve(targetOf(target.finding, target.rule, await subject.info()), subject, manner);
  const spot = await subject.call("locate", target.locate);
  return spot.namesakes?.map(offerOf) ?? destinationOf(spot, target, manner);
}

export function offerOf({ name, kind, detail, table, row, at }: Completion): Offer {
  return {
    name,
    detail: [kind, detail].filter(Boolean).join(" "),
    target: { locate: table ? { table, row } : { at } },
  };
}

/** Whether a finding's place is somewhere that a view can show. */
export function isLinked({ link = {} }: FindingPlace): boolean {
  return Boolean(link.member || link.section || link.address || link.function);
}

function destinationOf(spot: Spot, { overlay }: LookUp, manner: Places["code"]): Destination {
  const { kind, address, section, offset, row } = spot;
  switch (kind) {
    case "code": {
      const graph = overlay === undefined ? {} : { overlay, mode: "" };
      return { ...manner, ...graph, view: "code", function: address, address, block: undefined };
    }
    case "die":
      return { view: "dwarf", die: address };
    case "symbol":
      return { view: "symbols", table: section, row: `${row ?? 0}` };
    default:
      return { view: "bytes", section, offset };
  }
}

function targetOf({ where, link = {} }: FindingPlace, rule: string, info: Info): Destination | LookUp {
  const { section, offset, address } = link;
  const { type = "", index } = info.sections?.find(({ name, label }) => (label ?? name) === section) ?? {};
  const row = link.row?.toString();
  if (section === ".BTF") return { view: "btf", type: row };
  if (row && type.includes("REL")) return { view: "relocations", table: section, row };
  if (row && type.includes("SYM")) return { view: "symbols", table: section, row };
  if (row && type.endsWith("DYNAMIC")) return { view: "sections", mode: "dynamic", row };
  if (offset && /debug_(info|types)/.test(section ?? "")) {
    const inCompanion = /(?<=^|: )(?:(?!: ).)+:\.z?debug_\S+\+0x[\da-f]+/.exec(where)?.[0];
    return { view: "dwarf", die: inCompanion ?? `${section}+${offset}` };
  }
  const at = address ?? link.function;
  const overlay = /sign|key/.test(rule) ? "signing" : rule.startsWith("unwind/") ? "unwind" : undefined;
  if (at) return { locate: { at }, overlay };
  if (!section) return { view: "findings", text: rule };
  return offset || index === undefined ? { view: "bytes", section, offset } : { view: "sections", row: `${index}` };
}
