package main

import "strings"

// boltFlagGroup is some of BOLT's flags that are treated alike.
type boltFlagGroup struct {
	// message is printed after the flag's name. It is empty for flags that are honoured.
	message string
	// refused is set if going on without the flag would mislead.
	refused bool
	// alwaysOn is set for what Elfwright always does. The message is then for a flag that is turned off.
	alwaysOn bool
	// names are separated by blanks. "NAME=" takes a value, which may be the next argument. "NAME=VALUE" also names the
	// one value that is honoured. "PREFIX*" stands for the flags that start so and are not listed by name.
	names string
}

// boltFlags has the flags of llvm-bolt, perf2bolt and merge-fdata, as of LLVM 22.
var boltFlags = [...]boltFlagGroup{
	{names: `o= data= perfdata= pa w= profile-format= aggregate-only basic-events q v= help version
		instrument instrumentation-file= instrumentation-file-append-pid skip-funcs= skip-funcs-file= function-order=
		split-functions hugify`},
	{alwaysOn: true, message: "it cannot be turned off", names: `split-all-cold split-eh reorder-functions-use-hot-size
		update-debug-sections dyno-stats relocs lite allow-stripped update-branch-protection no-lse-atomics instrument-calls
		infer-fall-throughs impute-trace-fall-through infer-stale-profile`},
	{message: "blocks are ordered by ext-tsp", names: "reorder-blocks=ext-tsp"},
	{message: "functions are ordered by cdsort", names: "reorder-functions=cdsort reorder-functions=hfsort+ reorder-functions=user"},
	{message: "a function is split in two: the blocks that ran, and those that did not", names: "split-strategy=profile2"},
	{message: "only the calls that ran bypass the PLT, and lazy binding is kept", names: "plt=hot plt=none"},
	{message: "jump tables always follow their function, and are not split", names: "jump-tables=move"},
	{message: "it has no effect: perf.data of another build is always refused", names: "ignore-build-id"},
	{message: "it has no effect: messages go to standard error", names: "log-file="},
	{message: "it has no effect: every sample is read", names: "max-samples="},
	{message: "it has no effect: no translation table is written, so profile the original file and not the output", names: "enable-bat"},
	{message: "it has no effect: split DWARF is never rewritten", names: "dwarf-output-path= dwp= comp-dir-override="},

	{message: "it is not needed, and has no effect", names: `use-gnu-stack use-old-text no-huge-pages strict assume-abi
		no-threads thread-count= tasks-per-thread= debug-thread-count= cu-processing-batch-size= sequential-disassembly
		instrumentation-sleep-time= instrumentation-no-counters-clear instrumentation-wait-forks instrumentation-binpath=
		instrumentation-max-size= conservative-instrumentation instrument-hot-only
		runtime-instrumentation-lib= runtime-hugify-lib= runtime-lib-init-hook=
		compact-code-model group-stubs aarch64-relaxation clone-constant-island elim-link-veneers force-patch no-scan
		force-data-relocations max-data-relocations= fail-on-invalid-padding terminal-trap terminal-x86-hlt keep-nops no-inline
		keep-aranges always-convert-to-ranges keep-tmp check-encoding verify-cfg bolt-seed= skip-non-simple
		filter-mem-profile parse-mem-profile ignore-interrupt-lbr profile-ignore-hash profile-use-dfs`},

	{message: "it has no effect: Elfwright has no such pass, since it gains about 1% at best", names: `peepholes=
		tail-duplication= tail-duplication-*
		inline-* inline-limit= inline-max-iters= inline-small-functions-bytes= force-inline= skip-inline=
		icf icf-dfs
		indirect-call-promotion= indirect-call-promotion-use-mispredicts indirect-call-promotion-topn=
		indirect-call-promotion-calls-topn= indirect-call-promotion-jump-tables-topn= indirect-call-promotion-mispredict-threshold=
		icp= icp-* icp-funcs= icp-topn= icp-calls-topn= icp-jt-topn= icp-mp-threshold= icp-top-callsites=
		icp-calls-remaining-percent-threshold= icp-calls-total-percent-threshold=
		icp-jt-remaining-percent-threshold= icp-jt-total-percent-threshold=`},

	{message: "it has no effect: Elfwright has no such pass", names: `memcpy1-spec=
		frame-opt= frame-opt-rm-stores shrink-wrapping-threshold= experimental-shrink-wrapping reg-reassign use-aggr-reg-reassign
		simplify-rodata-loads simplify-conditional-tail-calls sctc-mode= eliminate-unreachable shorten-instructions strip-rep-ret
		cmov-conversion cmov-conversion-* three-way-branch loop-inversion-opt jt-footprint-*
		x86-strip-redundant-address-size x86-align-branch-boundary-hot-only stoke
		hot-text hot-text-move-sections= hot-data reorder-data= reorder-data-algo= reorder-data-inplace reorder-data-max-bytes=
		reorder-data-max-symbols= reorder-symbols= reorder-skip-symbols= create-debug-names-section profile-write-pseudo-probes`},

	{message: "it has no effect: Elfwright's layout has no such setting", names: `align-text= align-blocks align-blocks-min-size=
		align-blocks-threshold= block-alignment= preserve-blocks-alignment align-functions= align-functions-max-bytes= use-compact-aligner
		hot-functions-at-end cg-* use-edge-counts min-branch-clusters tsp-threshold= cold-threshold= execution-count-threshold=
		split-threshold= split-align-threshold= call-power= call-scale= jump-power= lite-threshold-count= lite-threshold-pct=`},

	{message: "it has no effect: Elfwright's matching of profiles has no such setting", names: `equalize-bb-counts fix-block-counts
		fix-func-counts iterative-guess name-similarity-function-matching-threshold= match-with-call-graph stale-threshold=
		stale-matching-* stale-matching-max-func-size= stale-matching-min-matched-block= match-profile-with-function-hash`},

	{message: "it has no effect: Elfwright prints no such report", names: `print= print-* print-only= print-only-file= print-sorted-by=
		print-sorted-by-order= print-dyno-opcode-stats= print-function-statistics= print-pseudo-probes= never-print
		dump-* dump-cg= dump-dot-func= asm-dump dot-tooltip-code debug-skeleton-cu break-funcs= time-*
		dyno-stats-all dyno-stats-scale= top-called-limit= report-stale report-bad-layout= show-density profile-density-*
		percentile-for-profile-quality-check= top-functions-for-profile-quality-check= bolt-info bolt-id=`},

	{refused: true, message: "Elfwright does not rewrite the kernel", names: "alt-inst-feature-size= alt-inst-has-padlen long-jump-labels"},
	{refused: true, message: "Elfwright inserts no retpolines", names: "insert-retpolines retpoline-lfence r11-availability="},
	{refused: true, message: "Elfwright inserts no traps or markers", names: "trap-avx512 trap-old-code mark-funcs"},
	{refused: true, message: "Elfwright chooses where the new code lies", names: "custom-allocation-vma= pad-funcs= pad-funcs-before="},
	{refused: true, message: "run strip on the output instead", names: "remove-symtab"},
	{refused: true, message: "name the functions to skip instead, with -skip-funcs or -skip-funcs-file",
		names: "funcs= funcs-file= funcs-no-regex= funcs-file-no-regex= max-funcs="},
	{refused: true, message: "`elfwright optimize --report` lists the functions in their new order",
		names: "generate-function-order= generate-link-sections="},
	{refused: true, message: "hardware traces are not decoded; pass the output of `perf inject --itrace=i100usl64 --strip`",
		names: "spe itrace="},
	{refused: true, message: "pass perf.data itself, or a pre-aggregated profile", names: "perf-script-events="},
	{refused: true, message: "the samples of every process are used; to record only one, use `perf record -p`", names: "pid="},
	{refused: true, message: "Elfwright neither compares profiles nor draws heat maps", names: "data2= diff-only heatmap="},
}

// boltFlag is what the table says of one flag.
type boltFlag struct {
	*boltFlagGroup
	needsValue bool
	// honoured holds the values of which nothing need be said.
	honoured []string
}

// lookUpBoltFlag returns a flag without a group if the name is not known.
func lookUpBoltFlag(name string) boltFlag {
	var named, prefixed boltFlag
	for i := range boltFlags {
		for entry := range strings.FieldsSeq(boltFlags[i].names) {
			if prefix, isFamily := strings.CutSuffix(entry, "*"); isFamily && strings.HasPrefix(name, prefix) {
				prefixed.boltFlagGroup = &boltFlags[i]
			} else if listed, value, needsValue := strings.Cut(entry, "="); listed == name {
				named = boltFlag{&boltFlags[i], needsValue, append(named.honoured, strings.Fields(value)...)}
			}
		}
	}
	if named.boltFlagGroup == nil {
		return prefixed
	}
	return named
}
