import { expect, test } from "vitest";
import { shortName } from "../src/text";

test.for([
  ["ns::f(int)", 40, "ns::f(int)"],
  ["clang::Sema::ActOnTag(clang::Scope*, unsigned int) const", 40, "clang::Sema::ActOnTag(…) const"],
  ["std::map<int, std::vector<std::string>>::clear()", 40, "std::map<int, std::vector<…>>::clear()"],
  ["std::sort<int*, Less>(int*, int*, Less)", 20, "std::sort<…>(…)"],
  ["<Vec<alloc::string::String> as Drop>::drop", 30, "<Vec<…> as Drop>::drop"],
  ["operator<<(std::ostream&, Point const&)", 20, "operator<<(…)"],
  ["cmd/link/internal/ld.(*Link).loadlib", 30, "cmd/link…al/ld.(*Link).loadlib"],
  ["a)>".repeat(9), 10, "a)…>a)>a)>"],
] as const)("%s in %i characters", ([name, width, short]) => expect(shortName(name, width)).toBe(short));
