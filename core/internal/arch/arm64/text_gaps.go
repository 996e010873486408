package arm64

import "github.com/elfwright/elfwright/core/isa"

// gap is a family of instructions that x/arch lacks or misspells: mostly what came after Armv8.0.
// The first that matches and expands is used.
type gap struct {
	mask, value uint32
	template    string
}

// Pieces of templates.
const (
	xd, xn, xm = "x<g4-0>", "x<g9-5>", "x<g20-16>"
	vd, vn, vm = "v<n4-0>", "v<n9-5>", "v<n20-16>"
	va         = "v<n14-10>"
	atBase     = "[<p9-5>]"
	atOffset   = "[<p9-5>, #<s20-12>]"

	sizeSuffix = "<c31-30|b|h||>"
	sized      = "<c31-30|w|w|w|x>"
	sizedS     = sized + "<g20-16>"
	sizedT     = sized + "<g4-0>"
	either     = "<c31|w|x>"
	atomics    = "<c14-12|add|clr|eor|set|smax|smin|umax|umin>"
	ordering   = "<c23-22||l|a|al>"
	casOrder   = "<c22,15||l|a|al>"
	pair       = "<c30|w|x>"
	tagAddress = "[<p9-5><c11-10|!|]||>, #<s20-12*16><c11-10|||]|]!>"
	copyOrder  = "<c13-12||wt|rt|t><c15-14||wn|rn|n>"

	words32  = ".<c30|2s|4s>"
	bytes8   = ".<c30|8b|16b>"
	halves   = ".<c30|4h|8h>"
	lanes    = ".<c23-22,30|!|!|4h|8h|2s|4s>"
	floats   = ".<c23-22,30|!|!|4h|8h|2s|4s|!|2d>"
	dot      = " " + vd + words32 + ", " + vn + bytes8 + ", " + vm
	three4s  = " " + vd + ".4s, " + vn + ".4s, " + vm + ".4s"
	three2d  = " " + vd + ".2d, " + vn + ".2d, " + vm + ".2d"
	matrix   = " " + vd + ".4s, " + vn + ".16b, " + vm + ".16b"
	twoHalf  = " " + vd + halves + ", " + vn + halves
	twoLanes = " " + vd + lanes + ", " + vn + lanes
	complexV = " " + vd + floats + ", " + vn + floats + ", " + vm + floats

	element = "<c23-22|b|h|w|d>"
	// patterns holds SVE's predicate constraints. The last, "all", is left out unless a multiplier follows.
	patterns = "|, pow2|, vl1|, vl2|, vl3|, vl4|, vl5|, vl6|, vl7|, vl8|, vl16|, vl32|, vl64|, vl128|, " +
		"vl256|!|!|!|!|!|!|!|!|!|!|!|!|!|!|!|, mul4|, mul3|"
	countedBy = "<c9-5" + patterns + ", all>, mul #<c19-16|1|2|3|4|5|6|7|8|9|10|11|12|13|14|15|16>"

	halfRounding = "<c29,23,14-12|frintn|frintm|fcvtns|fcvtms|fcvtas|scvtf|!|!|frintp|frintz|fcvtps|fcvtzs|!|frecpe|!|!|" +
		"frinta|frintx|fcvtnu|fcvtmu|fcvtau|ucvtf|!|!|!|frinti|fcvtpu|fcvtzu|!|frsqrte|!|fsqrt>"

	condition = "<c3-0|eq|ne|cs|cc|mi|pl|vs|vc|hi|ls|ge|lt|gt|le|al|nv>"
)

var gaps = [...]gap{
	// Hints, barriers and exceptions.
	{0xfffffc1f, 0xd503201f, "<c9-5|nop|yield|wfe|wfi|sev|sevl|dgh|xpaclri|pacia1716|!|pacib1716|!|autia1716|!|autib1716|!|" +
		"esb|psb csync|tsb csync|gcsb dsync|csdb|!|clrbhb|!|paciaz|paciasp|pacibz|pacibsp|autiaz|autiasp|autibz|autibsp>"},
	{0xffffff3f, 0xd503241f, "bti<c7-6|| c| j| jc>"},
	{0xffffffff, 0xd503251f, "chkfeat x16"},
	{0xffffffff, 0xd50330ff, "sb"},
	{0xfffffbff, 0xd503309f, "<c10||p>ssbb"},
	{0xffff0000, 0x00000000, "udf #<n15-0>"},
	{0xffe0001e, 0xd4000002, "<c0|hvc|smc> #<u20-5>"},
	{0xff000010, 0x54000010, "bc." + condition + " " + isa.TargetMark},

	// The system.
	{0xffffff9f, 0xd500401f, "<c6-5|cfinv|xaflag|axflag>"},
	{0xfffffe1f, 0xd500401f, "msr <c7-5|!|!|!|uao|pan>, #<n8>"},
	{0xfffffe1f, 0xd503401f, "msr <c7-5|!|ssbs|dit|!|tco>, #<n8>"},
	{0xfffff8ff, 0xd503407f, "<c8|smstop|smstart><c10-9|!| sm| za|>"},
	{0xffffff00, 0xd50b7400, "dc <c7-5|!|zva|!|gva|gzva>, " + xd},
	{0xffffffe0, 0xd50b7520, "ic ivau, " + xd},
	{0xffffffff, 0xd508711f, "ic ialluis"},
	{0xffffffff, 0xd508751f, "ic iallu"},
	{0xffffff80, 0xd52b7700, "<c6-5|!|gcspopm|!|gcsss2> " + xd},
	{0xffffffa0, 0xd50b7700, "<c6|gcspushm|gcsss1> " + xd},
	{0xffffffc0, 0xd5031000, "<c5|wfet|wfit> " + xd},

	// Pointer authentication.
	{0xffffe000, 0xdac10000, "<c12|pac|aut><c11-10|ia|ib|da|db> " + xd + ", <p9-5>"},
	{0xffffe3e0, 0xdac123e0, "<c12|pac|aut><c11-10|iza|izb|dza|dzb> " + xd},
	{0xfffffbe0, 0xdac143e0, "xpac<c10|i|d> " + xd},
	{0xffe0fc00, 0x9ac03000, "pacga " + xd + ", " + xn + ", <p20-16>"},
	{0xffdff81f, 0xd61f081f, "<c21|br|blr><c10|aa|ab>z " + xn},
	{0xffdff800, 0xd71f0800, "<c21|br|blr><c10|aa|ab> " + xn + ", <p4-0>"},
	{0xff1ffbff, 0xd61f0bff, "<c23-21|!|!|ret|!|eret><c10|aa|ab>"},
	{0xff200400, 0xf8200400, "ldr<c23|aa|ab> " + xd + ", [<p9-5>, #<s22,20-12*8><c11|]|]!>"},
	{0xfffffbff, 0xdac1a3fe, "paci<c10|a|b>sppc"},
	{0xffc0001f, 0xf380001f, "auti<c21|a|b>sppc " + isa.TargetMark},
	{0xffc0001f, 0x5500001f, "reta<c21|a|b>sppc " + isa.TargetMark},

	// Atomics and ordered accesses.
	{0x3fa08c1f, 0x3820001f, "st" + atomics + ordering + sizeSuffix + " " + sizedS + ", " + atBase},
	{0x3f208c00, 0x38200000, "ld" + atomics + ordering + sizeSuffix + " " + sizedS + ", " + sizedT + ", " + atBase},
	{0x3f20fc00, 0x38208000, "swp" + ordering + sizeSuffix + " " + sizedS + ", " + sizedT + ", " + atBase},
	{0x3fa07c00, 0x08a07c00, "cas" + casOrder + sizeSuffix + " " + sizedS + ", " + sizedT + ", " + atBase},
	{0xbfa17c01, 0x08207c00, "casp" + casOrder + " " + pair + "<g20-16>, " + pair + "<h20-16>, " + pair + "<g4-0>, " + pair + "<h4-0>, " +
		atBase},
	{0xff204c00, 0x19200000, "<c15,13-12|!|ldclrp|!|ldsetp|swpp>" + ordering + " " + xd + ", " + xm + ", " + atBase},
	{0x3ffffc00, 0x38bfc000, "ldapr" + sizeSuffix + " " + sizedT + ", " + atBase},
	{0x3fbffc00, 0x089f7c00, "<c22|stllr|ldlar>" + sizeSuffix + " " + sizedT + ", " + atBase},
	{0x3fa00c00, 0x19000000, "<c22|stlur|ldapur>" + sizeSuffix + " " + sizedT + ", " + atOffset},
	{0x3fa00c00, 0x19800000, "ldapurs<c31-30,22|b x|b w|h x|h w|w x><g4-0>, " + atOffset},

	// Memory tags.
	{0xffe0fc00, 0x9ac01000, "irg <p4-0>, <p9-5>, " + xm},
	{0xffe0fc00, 0x9ac01400, "gmi " + xd + ", <p9-5>, " + xm},
	{0xdfe0fc00, 0x9ac00000, "subp<c29||s> " + xd + ", <p9-5>, <p20-16>"},
	{0xbfc0c000, 0x91800000, "<c30|addg|subg> <p4-0>, <p9-5>, #<u21-16*16>, #<u13-10>"},
	{0xffe00c00, 0xd9600000, "ldg " + xd + ", [<p9-5>, #<s20-12*16>]"},
	{0xff3ffc00, 0xd9200000, "<c23-22|stzgm|!|stgm|ldgm> " + xd + ", " + atBase},
	{0xff200000, 0xd9200000, "<c23-22|stg|stzg|st2g|stz2g> <p4-0>, " + tagAddress},
	{0xfe400000, 0x68000000, "stgp " + xd + ", x<g14-10>, [<p9-5><c24-23|!|]||>, #<s21-15*16><c24-23|||]|]!>"},

	// Copying and setting memory; flags; minimum, maximum and counting.
	{0xfb200c00, 0x19000400, "cpy<c26|f|><c23-22|p|m|e>" + copyOrder + " [" + xd + "]!, [" + xm + "]!, " + xn + "!"},
	{0xfbe00c00, 0x19c00400, "set<c26||g><c15-14|p|m|e><c13-12||t|n|tn> [" + xd + "]!, " + xn + "!, " + xm},
	{0xffe07c10, 0xba000400, "rmif " + xn + ", #<n20-15>, #<n3-0>"},
	{0xffffbc1f, 0x3a00080d, "setf<c14|8|16> w<g9-5>"},
	{0x7fe0f000, 0x1ac06000, "<c11-10|smax|umax|smin|umin> " + either + "<g4-0>, " + either + "<g9-5>, " + either + "<g20-16>"},
	{0x7ff40000, 0x11c00000, "<c19|smax|smin> " + either + "<g4-0>, " + either + "<g9-5>, #<s17-10>"},
	{0x7ff40000, 0x11c40000, "<c19|umax|umin> " + either + "<g4-0>, " + either + "<g9-5>, #<n17-10>"},
	{0x7fffc000, 0x5ac00000, "<c13-10|!|!|!|!|!|!|ctz|cnt|abs> " + either + "<g4-0>, " + either + "<g9-5>"},

	// SHA-512, SHA-3, SM3 and SM4.
	{0xffe0f800, 0xce608000, "sha512h<c10||2> q<n4-0>, q<n9-5>, " + vm + ".2d"},
	{0xffe0f800, 0xce608800, "<c10|sha512su1|rax1>" + three2d},
	{0xfffffc00, 0xcec08000, "sha512su0 " + vd + ".2d, " + vn + ".2d"},
	{0xffc08000, 0xce000000, "<c21|eor3|bcax> " + vd + ".16b, " + vn + ".16b, " + vm + ".16b, " + va + ".16b"},
	{0xffe00000, 0xce800000, "xar" + three2d + ", #<n15-10>"},
	{0xffe08000, 0xce400000, "sm3ss1" + three4s + ", " + va + ".4s"},
	{0xffe0c000, 0xce408000, "sm3tt<c11-10|1a|1b|2a|2b> " + vd + ".4s, " + vn + ".4s, " + vm + ".s[<n13-12>]"},
	{0xffe0f000, 0xce60c000, "<c11-10|sm3partw1|sm3partw2|sm4ekey>" + three4s},
	{0xfffffc00, 0xcec08400, "sm4e " + vd + ".4s, " + vn + ".4s"},

	// Dot products, matrices and rounding multiplies.
	{0x9fe0f400, 0x0e809400, "<c11,29|sdot|udot|usdot>" + dot + bytes8},
	{0x9fc0f400, 0x0f80e000, "<c29|sdot|udot>" + dot + ".4b[<n11,21>]"},
	{0xbf40f400, 0x0f00f000, "<c23|sudot|usdot>" + dot + ".4b[<n11,21>]"},
	{0xdfe0f400, 0x4e80a400, "<c11,29|smmla|ummla|usmmla>" + matrix},
	{0xbf20f400, 0x2e008400, "sqrdml<c11|a|s>h" + twoLanes + ", " + vm + lanes},
	{0xbfc0d400, 0x2f40d000, "sqrdml<c13|a|s>h" + twoLanes + ", v<n19-16>.h[<n11,21-20>]"},
	{0xbfc0d400, 0x2f80d000, "sqrdml<c13|a|s>h" + twoLanes + ", " + vm + ".s[<n11,21>]"},

	// SVE's counts of elements.
	{0xff3fffe0, 0x0420e3e0, "cnt" + element + " " + xd},
	{0xff3ffbe0, 0x0430e3e0, "<c10|inc|dec>" + element + " " + xd},
	{0xff30fc00, 0x0420e000, "cnt" + element + " " + xd + countedBy},
	{0xff30f800, 0x0430e000, "<c10|inc|dec>" + element + " " + xd + countedBy},
	{0xff30f800, 0x0430c000, "<c10|inc|dec>" + element + " z<n4-0>.<c23-22|!|h|s|d>" + countedBy},
	{0xff20f000, 0x0420f000, "<c11-10|sqinc|uqinc|sqdec|uqdec>" + element + " <c20,10|!|w|x|x><g4-0>" + countedBy},
	{0xff3efc10, 0x2518e000, "ptrue<c16||s> p<n3-0>.<c23-22|b|h|s|d><c9-5" + patterns + ">"},

	// What libgcc and glibc use of SME, to save its array, and libatomic's ordered pairs.
	{0xffdf9c1f, 0xe1000000, "<c21|ldr|str> za[w<c14-13|12|13|14|15>, 0], " + atBase},
	{0xffdf9c10, 0xe1000000, "<c21|ldr|str> za[w<c14-13|12|13|14|15>, <n3-0>], [<p9-5>, #<n3-0>, mul vl]"},
	{0xffa0f800, 0x04205800, "adds<c22|v|p>l <p4-0>, <p20-16>, #<s10-5>"},
	{0xfffff800, 0x04bf5800, "rdsvl " + xd + ", #<s10-5>"},
	{0xbfa0fc00, 0x99001800, "<c22|stilp|ldiapp> " + pair + "<g4-0>, " + pair + "<g20-16>, " + atBase},

	// Floating point.
	{0xff20fc0f, 0x1e202008, "fcmp<c4||e> <c23-22|s|d|!|h><n9-5>, #0.0"},
	{0xfffffc00, 0x1e7e0000, "fjcvtzs w<g4-0>, d<n9-5>"},
	{0xffbe7c00, 0x1e284000, "frint<c16-15|32z|32x|64z|64x> <c22|s|d><n4-0>, <c22|s|d><n9-5>"},
	{0xfffffc00, 0x9ee60000, "fmov " + xd + ", h<n9-5>"},
	{0xfffffc00, 0x9ee70000, "fmov h<n4-0>, " + xn},
	{0xbf20e400, 0x2e00c400, "fcmla" + complexV + ", #<n12-11*90>"},
	{0xbf20ec00, 0x2e00e400, "fcadd" + complexV + ", #<c12|90|270>"},
	{0xfffffc00, 0x1e634000, "bfcvt h<n4-0>, s<n9-5>"},
	{0xbffffc00, 0x0ea16800, "bfcvtn<c30||2> " + vd + halves + ", " + vn + ".4s"},
	{0xbfe0fc00, 0x2e40fc00, "bfdot " + vd + words32 + ", " + vn + halves + ", " + vm + halves},
	{0xffe0fc00, 0x6e40ec00, "bfmmla " + vd + ".4s, " + vn + ".8h, " + vm + ".8h"},
	{0x9f60c400, 0x0e400400, "<c29,23,13-11|fmaxnm|fmla|fadd|fmulx|fcmeq|!|fmax|frecps|fminnm|fmls|fsub|!|!|!|fmin|frsqrts|" +
		"fmaxnmp|!|faddp|fmul|fcmge|facge|fmaxp|fdiv|fminnmp|!|fabd|!|fcmgt|facgt|fminp>" + twoHalf + ", " + vm + halves},
	{0x9f7f8c00, 0x0e798800, halfRounding + twoHalf},
	{0x9ffffc00, 0x0ef8f800, "<c29|fabs|fneg>" + twoHalf},
	{0x9fffcc00, 0x0ef8c800, "<c29,13-12|fcmgt|fcmeq|fcmlt|!|fcmge|fcmle>" + twoHalf + ", #0.0"},
	{0xdffffc00, 0x5e79d800, "<c29|s|u>cvtf h<n4-0>, h<n9-5>"},
	{0xdffffc00, 0x5ef9b800, "fcvtz<c29|s|u> h<n4-0>, h<n9-5>"},
	{0xff7fcc00, 0x5e30c800, "<c23,13-12|fmaxnmp|faddp|!|fmaxp|fminnmp|!|!|fminp> h<n4-0>, " + vn + ".2h"},
	{0xbf7fcc00, 0x0e30c800, "<c23,13-12|fmaxnmv|!|!|fmaxv|fminnmv|!|!|fminv> h<n4-0>, " + vn + halves},
	{0x9fc03400, 0x0f001000, "<c29,15-14|fmla|fmls|fmul|!|!|!|fmulx>" + twoHalf + ", v<n19-16>.h[<n11,21-20>]"},
}

func fromGaps(w uint32) string {
	for i := range gaps {
		if g := &gaps[i]; w&g.mask == g.value {
			if text := expand(g.template, w); text != "" {
				return text
			}
		}
	}
	return ""
}

// systemRegisters names those that programs and the hottest paths of kernels use, by x/arch's name.
var systemRegisters = [...][2]string{
	{"s3_3_c13_c0_2", "tpidr_el0"}, {"s3_3_c13_c0_3", "tpidrro_el0"}, {"s3_3_c13_c0_5", "tpidr2_el0"},
	{"s3_3_c4_c4_0", "fpcr"}, {"s3_3_c4_c4_1", "fpsr"}, {"s3_3_c4_c2_0", "nzcv"}, {"s3_3_c4_c2_1", "daif"},
	{"s3_3_c4_c2_2", "svcr"}, {"s3_3_c4_c2_5", "dit"}, {"s3_3_c4_c2_7", "tco"}, {"s3_3_c2_c5_1", "gcspr_el0"},
	{"s3_3_c0_c0_1", "ctr_el0"}, {"s3_3_c0_c0_7", "dczid_el0"}, {"s3_3_c2_c4_0", "rndr"}, {"s3_3_c2_c4_1", "rndrrs"},
	{"s3_3_c14_c0_0", "cntfrq_el0"}, {"s3_3_c14_c0_1", "cntpct_el0"}, {"s3_3_c14_c0_2", "cntvct_el0"},
	{"s3_0_c0_c0_0", "midr_el1"}, {"s3_0_c0_c0_5", "mpidr_el1"}, {"s3_0_c0_c4_0", "id_aa64pfr0_el1"},
	{"s3_0_c0_c4_1", "id_aa64pfr1_el1"}, {"s3_0_c0_c6_0", "id_aa64isar0_el1"}, {"s3_0_c0_c6_1", "id_aa64isar1_el1"},
	{"s3_0_c4_c1_0", "sp_el0"}, {"s3_0_c4_c2_2", "currentel"}, {"s3_0_c13_c0_4", "tpidr_el1"}, {"s3_4_c13_c0_2", "tpidr_el2"},
	{"s3_0_c1_c0_0", "sctlr_el1"}, {"s3_0_c2_c0_0", "ttbr0_el1"}, {"s3_0_c2_c0_1", "ttbr1_el1"}, {"s3_0_c4_c0_0", "spsr_el1"},
	{"s3_0_c4_c0_1", "elr_el1"}, {"s3_0_c5_c2_0", "esr_el1"}, {"s3_0_c6_c0_0", "far_el1"}, {"s3_0_c12_c0_0", "vbar_el1"},
}
