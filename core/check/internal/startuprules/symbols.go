package startuprules

import (
	abi "debug/elf"
	"fmt"
	"slices"
	"strings"

	"github.com/elfwright/elfwright/core/check/internal/elfrules"
	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/finding"
	"github.com/elfwright/elfwright/core/loader"
)

func checkHashTables(f *elf.File, symbols *elf.SymbolTable, c *finding.Collector) {
	const mipsXHash abi.DynTag = 0x70000036
	rule := badHash
	for _, tag := range []abi.DynTag{abi.DT_GNU_HASH, abi.DT_HASH} {
		table := f.HashTable(tag)
		switch {
		// The words of DT_HASH have 8 bytes on s390x, but lld writes 4 there too, relying on DT_GNU_HASH.
		case table == nil, rule == staleSecondHash && f.Machine == abi.EM_S390:
			continue
		case table.Damage != nil:
			elfrules.Report(c, rule, tag.String(), table.Damage)
		default:
			checkExports(symbols, table.Auditor(), rule, tag.String(), c)
		}
		rule = staleSecondHash
	}
	if rule == badHash && !f.IsProgram() && !f.Dynamic().Has(mipsXHash) && loader.LibcOf(f) != loader.Other {
		checkExports(symbols, func(int, string) string { return "the file has neither DT_GNU_HASH nor DT_HASH" }, badHash, "no table", c)
	}
}

func checkExports(symbols *elf.SymbolTable, audit func(int, string) string, rule *finding.Rule, cause string, c *finding.Collector) {
	label := symbols.Section.Label
	var s elf.Symbol
	var batch [32]uint32
	for i := 1; i < symbols.Len(); i++ {
		// The names lie in another order than their symbols, so each is a miss in the processor's cache.
		if i%len(batch) == 1 {
			for k := range batch {
				batch[k] = uint32(i + k)
			}
			symbols.Prefetch(batch[:])
		}
		if symbols.Read(i, &s); !loader.IsExported(&s) || int(s.NameOffset) >= len(symbols.Names()) {
			continue
		}
		name := symbols.Name(&s)
		// GNU ld adds an absolute symbol with the name of each version, which nothing looks up.
		isVersion := s.IsAbsolute() && strings.TrimLeft(symbols.Versions().Suffix(i), "@") == name
		if fault := audit(i, name); fault != "" && name != "" && !isVersion {
			row := i
			c.Add(rule, cause, func() finding.Place {
				return finding.Place{Where: fmt.Sprintf("%s[%d] %s", label, row, name), Detail: fault,
					Link: finding.Link{Section: label, Row: &row}}
			})
		}
	}
}

func checkVersions(f *elf.File, versions *elf.Versions, libc loader.Libc, c *finding.Collector) {
	// musl reads neither the definitions nor the needs.
	if len(versions.Damage) > 0 || libc == loader.Musl || libc == loader.Other {
		return
	}
	needed := f.Dynamic().Needed()
	seen := map[string]bool{"": true, f.Dynamic().Text(abi.DT_SONAME): true}
	for _, name := range needed {
		seen[name] = true
	}
	for _, version := range versions.All {
		// Nothing is looked up by the base definition, and patchelf --set-soname leaves its hash stale.
		if hash := elf.SysVHash(version.Name); hash != version.Hash && !version.IsBase {
			c.Addf(badVersionHash, version.Name, "version "+version.Name, "its name hashes to %#x, but %#x is stored", hash, version.Hash)
		}
		if seen[version.Library] || loader.IsLoader(version.Library) {
			continue
		}
		seen[version.Library] = true
		rule, outcome := versionOfIndirectLibrary, "another library may load it"
		if libc == loader.Bionic {
			rule, outcome = versionWithoutLibrary, "Android requires that it is"
		} else if f.IsProgram() && cannotLoad(needed, version.Library) {
			rule, outcome = versionWithoutLibrary, "none of the libraries there loads it"
		}
		c.Addf(rule, version.Library, "version "+version.Name, "it is required from %s, which is not in DT_NEEDED; %s", version.Library,
			outcome)
	}
}

// cannotLoad reports whether some libraries are known not to bring in another.
func cannotLoad(needed []string, library string) bool {
	isOnlyGlibc := !slices.ContainsFunc(needed, func(name string) bool { return !loader.IsPartOfGlibc(name) })
	// Before glibc 2.34, librt and libanl need libpthread.
	isThreadLibrary := library == "libpthread.so.0" && (slices.Contains(needed, "librt.so.1") || slices.Contains(needed, "libanl.so.1"))
	return isOnlyGlibc && !isThreadLibrary && (library != "libc.so.6" || len(needed) == 0)
}
