package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/check"
	"github.com/elfwright/elfwright/core/view"
	"github.com/elfwright/elfwright/internal/fixture"
)

// builders are shell functions: `lib PATH SOURCE FLAGS...`, `app SOURCE FLAGS...`, and `versioned NAME`, which gives a flag.
const builders = `
lib() { mkdir -p $(dirname $1); echo "$2" | $CC -xc - -xnone -fPIC -shared -Wl,-soname,$(basename $1) -L. -Llib "${@:3}" -o $1; }
app() { echo "$1" | $CC -xc - -xnone -L. -Llib -Wl,-rpath-link,lib "${@:2}" -o app; }
versioned() { echo "$1 { global: *; };" >$1.map; echo -Wl,--version-script=$1.map; }
F='int f(void) { return 0; }' G='int g(void) { return 0; }' RELAY='int g(void); int f(void) { return g(); }'
MAIN='int f(void); int main(void) { return f(); }' HERE='-Wl,-rpath,$ORIGIN'
OPEN='void *dlopen(char *, int); int main(void) { return !dlopen("libf.so", 2); }'
`

// build runs a script in a new directory, and returns that.
func build(t *testing.T, compiler, script string) string {
	t.Helper()
	fixture.Installed(t, strings.Fields(compiler)[0])
	directory := t.TempDir()
	fixture.Run(t, "bash", "-ec", "cd "+directory+"; CC='"+compiler+"'"+builders+script)
	return directory
}

// runAt is invoke for tests that run side by side, whose paths are absolute.
func runAt(args ...string) result {
	var out, err bytes.Buffer
	status := run(args, &console{out: &out, err: &err})
	return result{status, out.String(), err.String()}
}

func replyOf[Reply any](t *testing.T, args ...string) (reply Reply) {
	t.Helper()
	r := runAt(append(args, "--format", "json")...)
	if err := json.Unmarshal([]byte(r.out), &reply); err != nil {
		t.Fatalf("%v: %v\n%s", args, err, r.err)
	}
	return reply
}

// loadRules returns the rules of the family "load" that a check trips.
func loadRules(t *testing.T, args ...string) string {
	t.Helper()
	var rules []string
	for _, f := range replyOf[view.Check](t, append([]string{"check"}, args...)...).Findings {
		if name, ok := strings.CutPrefix(f.ID, "load/"); ok && !slices.Contains(rules, name) {
			rules = append(rules, name)
		}
	}
	return strings.Join(rules, " ")
}

// Each set is a script, what fills it to trip a rule with glibc, and what fills it to come close.
var sets = []struct{ rule, script, fault, nearMiss string }{
	{"missing-library", `lib libf.so "$F"; app "$MAIN" -lf $HERE; mv libf.so libf.so.1; %s`, ":", "ln -s libf.so.1 libf.so"},
	{"missing-symbol", `lib libf.so "$F"; app "$MAIN" -lf $HERE; lib libf.so "%s"`, "$G", "$G $F"},
	{"missing-symbol", `lib libf.so "$F"; app "%s int f(void); int main(void) { return f ? f() : 0; }" -Wl,--no-as-needed -lf $HERE
			lib libf.so "$G"`,
		"", "__attribute__((weak))"},
	{"missing-version", `lib libf.so "$F" $(versioned V_2); app "$MAIN" -lf $HERE; lib libf.so "$F" $(versioned %s)`, "V_1", "V_2"},
	{"wrong-machine", `lib b/libf.so "$F"; app "$MAIN" -Lb -lf $HERE/a:'$ORIGIN/b'
			CC=riscv64-linux-gnu-gcc lib a/libf.so "$F" -nostdlib; %s`, "rm -r b", ":"},
	{"unloadable-library", `lib b/libf.so "$F"; app "$MAIN" -Lb -lf $HERE/a:'$ORIGIN/b'; mkdir a; echo ../b/libf.so >a/%s`, "libf.so",
		"other.so"},
	{"runpath-not-inherited", `lib lib/libg.so "$G"; lib lib/libf.so "$RELAY" -lg; app "$MAIN" -lf $HERE/lib -Wl,--%s-new-dtags`,
		"enable", "disable"},
	{"missing-library", `lib lib/libg.so "$G"; lib lib/libf.so "$RELAY" -lg %s; app "$MAIN" -lf $HERE/lib -Wl,--disable-new-dtags`,
		"-Wl,-rpath,/none,--enable-new-dtags", "-Wl,-rpath,/none,--disable-new-dtags"},
	{"copy-grew", `lib libf.so 'int t[4];'; app 'extern int t[]; int main(void) { return t[0]; }' -fno-pie -no-pie -lf $HERE
			lib libf.so 'int t[%s];'`, "5", "4"},
	{"static-tls", `lib libf.so '__thread char t[%s]; char *f(void) { return t; }' -ftls-model=initial-exec; app "$OPEN" $HERE`, "1800",
		"1500"},
}

func TestVerdictsAgreeWithTheRealLoaders(t *testing.T) {
	t.Parallel()
	for i, set := range sets {
		for _, compiler := range []string{"gcc", "musl-gcc", "aarch64-linux-gnu-gcc"} {
			isForeign := strings.HasPrefix(compiler, "aarch64")
			if isForeign && i%3 != 0 {
				continue
			}
			t.Run(set.rule+" "+compiler, func(t *testing.T) {
				t.Parallel()
				for filling, want := range map[string]string{set.fault: set.rule, set.nearMiss: ""} {
					directory, root := build(t, compiler, fmt.Sprintf(set.script, filling)), "/"
					start := fixture.Command(t, directory+"/app")
					if isForeign {
						const cross = "/usr/aarch64-linux-gnu/lib/"
						fixture.Run(t, "install", "-Dt", directory+"/root/lib", cross+"libc.so.6", cross+"ld-linux-aarch64.so.1")
						fixture.Run(t, "sh", "-c", "cd "+directory+"; mkdir root/opt; ls | grep -v root | xargs mv -t root/opt")
						root, directory = directory+"/root", directory+"/root/opt"
						start = fixture.Command(t, "qemu-aarch64", "-L", root, directory+"/app")
					}
					said, err := start.CombinedOutput()
					got := loadRules(t, directory+"/app", "--root", root)
					// musl copies too little without a word.
					loads := err == nil && len(said) == 0 && (set.rule != "copy-grew" || want == "")
					if compiler != "musl-gcc" && got != want || (got == "") != loads {
						t.Errorf("with %q it trips %q, and the loader says: %s (%v)", filling, got, said, err)
					}
					if status := runAt("deps", directory+"/app", "--root", root).status; (status == statusDone) != loads {
						t.Errorf("with %q, deps ends with %d", filling, status)
					}
				}
			})
		}
	}
}

// system makes the working directory a root with this machine's C library.
const system = `install -Dt lib64 /lib64/ld-linux-x86-64.so.2 /lib/x86_64-linux-gnu/libc.so.6; mkdir etc;`

func TestTheRulesThatOneRunCannotShow(t *testing.T) {
	t.Parallel()
	const tls = `'__thread char t[9999]; char *f(void) { return t; }' -ftls-model=initial-exec`
	const conf = system + `lib opt/libf.so "$F"; app "$MAIN" -Lopt -lf; echo 'include d/*.conf' >etc/ld.so.conf; mkdir etc/d;`
	const lacksF = system + `lib lib64/libf.so "$F"; app "$MAIN" -Llib64 -lf $HERE/lib64; lib lib64/libf.so "$G"; lib opt/libp.so "$F";`
	const cache, listOpt = "/sbin/ldconfig -r .;", `printf '# ours\r\n/opt\r\n' | tr -d '\r' >etc/d/a.conf;`
	cases := []struct{ rule, script, file, root string }{
		{"missing-interpreter", system + `app "$F $MAIN" -Wl,-I/lib/ld-linux.so.9`, "app", "."},
		{"missing-library", conf, "app", "."},
		{"", system + `lib lib/libf.so "$F"; app "$MAIN" -lf -Wl,-rpath,own; mkdir own; mv lib/libf.so own`, "app", "."},
		{"missing-library", system + `lib lib/libf.so "$F"; app "$MAIN" -lf -Wl,-rpath,wn; mkdir own; mv lib/libf.so own`, "app", "."},
		{"", conf + listOpt, "app", "."},
		{"", conf + listOpt + cache, "app", "."},
		{"missing-symbol", lacksF + `echo '/none.so # /opt/libp.so' >etc/ld.so.preload`, "app", "."},
		{"", lacksF + `echo /none.so:/opt/libp.so >etc/ld.so.preload`, "app", "."},
		{"stale-cache", conf + cache + listOpt, "app", "."},
		{"missing-library", system +
			`lib out/libf.so "$F"; app "$MAIN" -Lout -lf; ln -s $PWD/out/libf.so lib64; mv out/libf.so out/x; ln -s x out/libf.so`, "app",
			"."},
		{"library-from-host", `lib a/libg.so "$G"; lib a/libf.so "$RELAY" -La -lg`, "a/libf.so", "/"},
		{"", `lib lib/libg.so "$G"; lib lib/libf.so "$RELAY" -lg; app "$MAIN" -lf $HERE/lib -Wl,--disable-new-dtags`, ".", "/"},
		{"unversioned-library", `lib libf.so "$F" $(versioned V); app "$MAIN" -lf $HERE
			lib libf.so "int puts(); int f() { return puts(0); }"`, "app", "/"},
		{"underlinked", `lib libf.so.1 "$RELAY"`, "libf.so.1", "/"},
		{"symbol-from-host", `lib plugin.so "$RELAY"`, "plugin.so", "/"},
		{"", `lib libf.so "$RELAY"; app "$G $MAIN" -lf $HERE`, ".", "/"},
		{"copy-shrank", `lib libf.so 'int t[4];'; app 'extern int t[]; int main() { return *t; }' -fno-pie -no-pie -lf $HERE
			lib libf.so 'int t[2];'`, "app", "/"},
		{"static-tls", `lib plugin.so ` + tls, "plugin.so", "/"},
		{"static-tls-if-opened", `lib libf.so.1 ` + tls, "libf.so.1", "/"},
		{"", `lib libf.so ` + tls + `; app "$MAIN" -lf $HERE`, ".", "/"},
		{"not-pic", `echo 'int t; int f() { return t; }' | $CC -xc - -c -fPIE -o t.o; ar rc t.a t.o`, "t.a", "/"},
	}
	tripped := map[string]bool{}
	for _, set := range sets {
		tripped[set.rule] = true
	}
	for _, c := range cases {
		tripped[c.rule] = true
		t.Run(c.rule, func(t *testing.T) {
			t.Parallel()
			directory := build(t, "gcc", c.script)
			if got := loadRules(t, directory+"/"+c.file, "--root", strings.Replace(c.root, ".", directory, 1)); got != c.rule {
				t.Errorf("%s trips %q", c.script, got)
			}
		})
	}
	for _, rule := range check.Rules() {
		if name, ok := strings.CutPrefix(rule.ID, "load/"); ok && rule.Unit == "" && !tripped[name] {
			t.Errorf("%s has no case", rule.ID)
		}
	}
}

func TestAPackageIsItsOwnRoot(t *testing.T) {
	t.Parallel()
	fixture.Installed(t, "zip")
	const android = `mkdir -p p/lib/x86_64; touch p/AndroidManifest.xml; lib liblog.so "$G" -nostdlib; lib libg.so "$G" -nostdlib;` +
		`lib p/lib/x86_64/libf.so "$RELAY" -nostdlib -Wl,--no-as-needed -llog -lg;`
	const wheel = `mkdir -p p/x-1.dist-info; touch p/x-1.dist-info/WHEEL; lib p/x.libs/libg-0a1b2c3d.so.1 "$G"; lib libz.so.1 "$F";`
	const linked = `lib p/libf.so.1 "$F"; app "$MAIN" p/libf.so.1 $HERE; mv app p; cp p/libf.so.1 p/libf.so.1.2;`
	const extension = `lib p/x/_x.so "$RELAY" -Wl,--no-as-needed libz.so.1 p/x.libs/libg*`
	const zipped, deb = "; cd p; zip -qry ../out.zip .",
		"; echo 2.0 >debian-binary; tar czf data.tar.gz -C p .; ar rc out.zip debian-binary data.tar.gz"
	for script, want := range map[string]string{
		android + "cp libg.so p/lib/x86_64" + zipped:                                        "",
		linked + "rm p/libf.so.1" + zipped:                                                  "missing-library",
		linked + "rm p/libf.so.1; touch p/.links-not-listed" + zipped:                       "",
		android + ":" + zipped:                                                              "missing-library",
		wheel + extension + " $HERE/../x.libs" + zipped:                                     "",
		wheel + extension + " $HERE/../x.libs; rm p/x.libs/*" + zipped:                      "missing-library",
		wheel + extension + zipped:                                                          "missing-library",
		`lib libg.so "$G"; lib p/usr/lib/libf.so "$RELAY" -lg $HERE` + deb:                  "",
		`lib libf.so "$F"; app "$MAIN" -lf; lib p/usr/lib/libf.so "$G"; mv app p/usr` + deb: "missing-symbol",
	} {
		archive := build(t, "gcc", script) + "/out.zip"
		if got := loadRules(t, archive); got != want {
			t.Errorf("%s trips %q", script, got)
		}
		if deps := replyOf[view.Deps](t, "deps", archive); deps.Unchecked == 0 || deps.Failed() != (want != "") {
			t.Errorf("%s: deps has %d errors, and leaves %d libraries unchecked", script, deps.Errors, deps.Unchecked)
		}
	}
}

func TestDepsFindsWhatLddFinds(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"gdb", "clang-22", "perf"} {
		program := fixture.Installed(t, name)
		var got, want []string
		for _, match := range regexp.MustCompile(`=> (\S+)`).FindAllStringSubmatch(fixture.Run(t, "ldd", "-r",
			strings.TrimSpace(fixture.Run(t, "realpath", program))), -1) {
			want = append(want, match[1])
		}
		deps := replyOf[view.Deps](t, "deps", program)
		for _, row := range deps.Tree[2:] {
			if !row.Repeated {
				got = append(got, row.Path)
			}
		}
		if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) || len(deps.Faults) > 0 || deps.Bound < 1000 {
			t.Errorf("%s: got %v with %v; want %v", name, got, deps.Faults, want)
		}
	}
}

func TestDepsSaysWhereItLookedAndWhoIsInterposed(t *testing.T) {
	t.Parallel()
	directory := build(t, "gcc", `lib lib/libg.so "$G $RELAY"; lib libf.so "$G"; app "$MAIN" -Wl,--no-as-needed -lf -lg $HERE:rel`)
	missing := runAt("deps", directory+"/app")
	for _, want := range []string{
		"libf.so => " + directory + "/libf.so [DT_RUNPATH]", "there is " + directory + "/lib/libg.so, but no search path",
		"tried " + directory + "/libg.so [DT_RUNPATH]: no such file", "tried rel/libg.so [DT_RUNPATH]: it depends on the working directory",
	} {
		if !strings.Contains(missing.out, want) || missing.status != statusFound {
			t.Errorf("status %d, and no %q in:\n%s", missing.status, want, missing.out)
		}
	}
	uses := replyOf[view.Deps](t, "deps", directory+"/app", "--library-path", directory+"/lib", "--symbol", "g").Symbol
	want := fmt.Sprintf("{g [{%[1]s g FUNC GLOBAL 11 } {%[2]s g FUNC GLOBAL 11 %[1]s}] [{%[2]s g %[1]s false false}]}",
		directory+"/libf.so", directory+"/lib/libg.so")
	if got := fmt.Sprint(*uses); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestObjectsAreJudgedAsTheLinkerJudgesThem(t *testing.T) {
	t.Parallel()
	const hidden = `__attribute__((visibility("hidden"))) `
	for _, compiler := range []string{"gcc", "gcc -m32", "aarch64-linux-gnu-gcc", "riscv64-linux-gnu-gcc"} {
		t.Run(compiler, func(t *testing.T) {
			t.Parallel()
			for _, c := range [][2]string{
				{"-fPIC", "int t; int *f() { return &t; }"}, {"-fno-pic", "int t; int *f() { return &t; }"},
				{"-fPIE", "int t; int *f() { return &t; }"},
				{"-fno-pic", "static int t; int *f() { return &t; }"}, {"-fPIE", hidden + "int t; int *f() { return &t; }"},
				{"-fPIE", "static __thread int t; int *f() { return &t; }"}, {"-fno-pic", "int t; int *const p = &t;"},
			} {
				directory := build(t, compiler, fmt.Sprintf("echo '%s' | $CC -xc - -c -O %s -o t.o", c[1], c[0]))
				said, err := fixture.Command(t, "ld.lld-22", "-shared", directory+"/t.o", "-o", directory+"/t.so").CombinedOutput()
				if r := runAt("deps", directory+"/t.o"); (r.status == statusDone) != (err == nil) {
					t.Errorf("%v: %s\nlld says: %s", c, r.out, said)
				}
			}
		})
	}
}

func TestInfoSaysWhatAFileNeedsAndHowItIsProtected(t *testing.T) {
	t.Parallel()
	const source = `printf '#include <string.h>\nint main(int c, char **v) { char b[9]; strcpy(b, *v); return b[c]; }' |
		$CC -xc - -O -o app `
	for flags, want := range map[string]string{
		"-no-pie -fno-stack-protector -U_FORTIFY_SOURCE -Wl,-z,norelro,-z,execstack,-rpath,lib": "no no risk yes yes risk no no no no yes",
		"-fstack-protector-all -D_FORTIFY_SOURCE=2 -Wl,-z,now,-z,ibt,-z,shstk,-z,x86-64-v3": "yes yes yes yes yes yes yes yes yes " +
			"yes yes",
	} {
		app := build(t, "gcc", source+flags) + "/app"
		info := replyOf[view.Needs](t, "info", app)
		var states []string
		for _, row := range info.Hardening {
			states = append(states, string(row.State))
		}
		if got := strings.Join(states, " "); got != want || (info.ISALevel == "x86-64-v3") != strings.Contains(flags, "v3") {
			t.Errorf("%s: got %s at %s", flags, got, info.ISALevel)
		}
		text := runAt("info", app).out + runAt("symbols", app).out
		for _, line := range []string{"glibc 2.34 or later (GLIBC_2.34), for __libc_start_main", "needed of libc.so.6",
			"@GLIBC_2.34 (libc.so.6)"} {
			if !strings.Contains(text, line) {
				t.Errorf("%s: no %q in:\n%s", flags, line, text)
			}
		}
	}
}

func TestASetUserIDProgramWithOrigin(t *testing.T) {
	t.Parallel()
	for mode, want := range map[string]bool{"u+s": true, "u-s": false} {
		directory := build(t, "gcc", `lib libf.so "$F"; app "$MAIN" -lf $HERE; chmod `+mode+" app")
		if r := runAt("deps", directory+"/app"); r.status != statusDone || strings.Contains(r.out, "set-user-ID") != want {
			t.Errorf("with %s: %s", mode, r.out)
		}
	}
}
