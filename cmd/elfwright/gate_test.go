package main

import (
	"os"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/view"
	"github.com/elfwright/elfwright/internal/fixture"
)

// release builds a program with an executable stack, and a package with a library that has a relative search path.
const release = `mkdir -p out/bin; app "$EXTRA $F $MAIN" $FLAGS -Wl,-z,execstack; mv app out/bin
	echo text >out/README; ln -s bin/app out/link;
lib libf.so.$V "$EXTRA $F" $FLAGS -Wl,-rpath,lib; tar czf out/x-$V.tar.gz libf.so.$V;`

func TestAGateFailsOnlyOnWhatIsNew(t *testing.T) {
	t.Parallel()
	old := build(t, "gcc", "V=1.2.3;"+release) + "/out"
	rebuilt := build(t, "gcc", "V=1.10.0 FLAGS=-O2 EXTRA='char more[99999] = {1};';"+release) + "/out"
	if verdict := replyOf[view.Check](t, "check", old); verdict.Files != 2 || verdict.NotELF != 2 || verdict.Warnings != 2 ||
		verdict.Fails {
		t.Errorf("%+v", verdict)
	}
	written := runAt("check", old, "--format", "baseline", "--fail-on", "warning")
	if written.status != statusDone {
		t.Errorf("writing a baseline ends with %d", written.status)
	}
	baseline := fixture.Save(t, "baseline.json", []byte(written.out))
	saved := fixture.Save(t, "saved.json", []byte("\xef\xbb\xbf"+strings.ReplaceAll(written.out, "\n", "\r\n")))
	report := fixture.Save(t, "report.json", []byte(runAt("check", old, "--baseline", baseline, "--format", "json").out))
	for line, want := range map[string]int{
		"--fail-on warning": statusFound, "--fail-on never": statusDone, "--fail-on serious": statusUnusable,
		"--fail-on warning --ignore hazard/search-path":                          statusFound,
		"--fail-on Warnings --ignore hazard/search-path,hazard/executable-stack": statusDone,
		"--fail-on warning --ignore hazard":                                      statusDone,
		"--ignore hazard/stack":                                                  statusUnusable,
		"--fail-on note --baseline " + baseline:                                  statusDone,
		"--fail-on note --baseline " + saved:                                     statusDone,
		"--fail-on note --baseline " + report:                                    statusDone,
	} {
		if r := runAt(append([]string{"check", rebuilt}, strings.Fields(line)...)...); r.status != want {
			t.Errorf("%s: status %d\n%s%s", line, r.status, r.out, r.err)
		}
	}
	if err := os.Link(rebuilt+"/bin/app", rebuilt+"/bin/second"); err != nil {
		t.Fatal(err)
	}
	r := runAt("check", rebuilt, "--fail-on", "warning", "--baseline", baseline)
	if r.status != statusFound || !strings.Contains(r.out, "bin/second: program headers") ||
		strings.Contains(r.out, "bin/app: program headers") {
		t.Errorf("the same fault in a new file: status %d\n%s", r.status, r.out)
	}
	sarif := runAt("check", rebuilt+"/bin/app", rebuilt+"/README", rebuilt, "--baseline", baseline, "--format", "sarif").out
	if strings.Count(sarif, `"tool"`) != 1 || !strings.Contains(sarif, `"baselineState":"new"`) ||
		!strings.Contains(sarif, `"baselineState":"unchanged"`) {
		t.Errorf("SARIF: %s", sarif)
	}
}

// A change to how fingerprints are made needs a new version, and this one must still be read.
func TestABaselineOfVersion1StaysValid(t *testing.T) {
	t.Parallel()
	const stored = `{"version": 1, "accepted": [{"fingerprint": "0b48c382502d5f70c344f26f4c29b5a5", "functions": ["f"]}]}`
	const function = `echo '.globl NAME; .type NAME, @function; NAME: .cfi_startproc; push %rax; call *%rdi; ud2; .cfi_endproc' >>t.s
		echo '.size NAME, .-NAME' >>t.s;`
	for names, want := range map[string]int{"f": statusDone, "f g": statusFound} {
		script := ""
		for name := range strings.FieldsSeq(names) {
			script += strings.ReplaceAll(function, "NAME", name)
		}
		directory := build(t, "gcc", script+"$CC -c t.s -o t-1.2.o")
		if r := runAt("check", directory, "--baseline", fixture.Save(t, "b", []byte(stored))); r.status != want {
			t.Errorf("%s: status %d\n%s", names, r.status, r.out)
		}
	}
}

func TestWhatIsNoBaselineIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"": "it is empty", "[1]": "not a baseline", `{"version":"2.1.0","runs":[]}`: "not a baseline", `{"version":1}`: "not a baseline",
		`{"version":2,"entries":[]}`: "of version 2",
	} {
		r := invoke(t, "check goto/x64-gcc-rela.so --baseline "+fixture.Save(t, "b", []byte(text)), nil)
		if r.status != statusUnusable || !strings.Contains(r.err, want) {
			t.Errorf("%s: status %d: %s", text, r.status, r.err)
		}
	}
}

func TestADirectoryWithoutELFFilesOrWithABrokenPackageFails(t *testing.T) {
	t.Parallel()
	if r := runAt("check", build(t, "gcc", "echo text >README")); r.status != statusUnusable || !strings.Contains(r.err, "no ELF file") {
		t.Errorf("status %d: %s", r.status, r.err)
	}
	if r := runAt("check", build(t, "gcc", `lib a.so "$F"; tar cz a.so | head -c 99 >cut.tgz`)); r.status != statusFound ||
		!strings.Contains(r.out, "cut short") {
		t.Errorf("status %d: %s", r.status, r.out)
	}
}
