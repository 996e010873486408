package loader

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/core/elf"
	"github.com/elfwright/elfwright/core/rootfs"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/fixture"
)

func TestReleases(t *testing.T) {
	for version, want := range map[string]string{
		"GLIBC_2.2.5": "glibc 2.2.5", "GLIBC_ABI_DT_RELR": "glibc 2.36", "GLIBC_PRIVATE": " ", "GLIBCXX_3.4": "libstdc++ 3.4",
		"GLIBCXX_3.4.21": "libstdc++ 5.1", "GLIBCXX_3.4.30": "libstdc++ 12.1", "CXXABI_1.3.15": "libstdc++ 14.1",
		"GLIBCXX_3.4.99": "libstdc++ 16",
		"CXXABI_TM_1":    " ", "GCC_3.0": " ",
	} {
		if library, release := releaseOf(version); library+" "+release != want {
			t.Errorf("%s: got %s %s", version, library, release)
		}
	}
}

func TestRequirementsNameTheSymbolsThatForceThem(t *testing.T) {
	text := "#include <unistd.h>\n#include <string>\nstd::string f(std::string s) { close_range(3, 9, 0); nice(gettid()); " +
		"return s + \"x\"; }"
	library := fixture.Make(t, "g++", "-shared -fPIC -O", fixture.Save(t, "f.cc", []byte(text)))
	f, _ := elf.Open(source.Bytes(fixture.Read(t, library)), work.Env{})
	got := fmt.Sprint(Requirements(f))
	if !strings.HasPrefix(got, "[{glibc 2.34 [GLIBC_2.34] [close_range]} {libstdc++ 5.1 [GLIBCXX_3.4.21] [_ZNSt7__cxx11") {
		t.Errorf("got %s", got)
	}
}

func TestConfigurationThatIncludesItselfEnds(t *testing.T) {
	root := rootfs.OfFiles("", []rootfs.File{
		{Path: "etc/ld.so.conf", Source: source.Bytes("/first # comment\r\ninclude ld.so.conf /etc/d/*.conf\nhwcap 1 x\n/old=libc6\n")},
		{Path: "etc/d/b.conf", Source: source.Bytes("/b/\n")}, {Path: "etc/d/a.conf", Source: source.Bytes("/a\ninclude ../ld.so.conf")},
	})
	if got := fmt.Sprint(New(root, nil).configuredDirectories()); got != "[/first /a /b /old]" {
		t.Errorf("got %s", got)
	}
}

func TestASearchPathWithoutEndIsCutShort(t *testing.T) {
	var flags []string
	for i := range 8 {
		library := fixture.Link(t, fixture.Assemble(t, "x86_64", ""), "-shared", fmt.Sprint("-soname=lib", i))
		flags = append(flags, library)
	}
	script := fixture.Save(t, "flags", []byte("-rpath="+strings.Repeat("/x:", maxAttempts/4)+"/x"))
	top := fixture.Link(t, fixture.Assemble(t, "x86_64", ""), append(flags, "-shared", "@"+script)...)
	if faults := load(fixture.Read(t, top), nil, nil); len(faults) != 1 || faults[0].Kind != UncheckedFile {
		t.Errorf("got %d faults", len(faults))
	}
}

// load puts a file in a system, where it is also its own C library.
func load(data, conf, cache []byte) []Fault {
	l := New(rootfs.OfFiles("", []rootfs.File{
		{Path: "lib/ld-linux-x86-64.so.2", Target: "libc.so.6"}, {Path: "lib/libc.so.6", Source: source.Bytes(data)},
		{Path: "top", Source: source.Bytes(data)}, {Path: confPath, Source: source.Bytes(conf)},
		{Path: cachePath, Source: source.Bytes(cache)},
	}), work.NewBudget(64<<20))
	m, err := l.Open("/top")
	if err != nil {
		return nil
	}
	Requirements(m.File)
	return l.Load(m, "/top", Options{}).Scope().Faults()
}

func FuzzLoad(f *testing.F) {
	cache := append([]byte("glibc-ld.so.cache1.1\x01"), make([]byte, 80)...)
	for _, name := range []string{"cases/goto/x64-gcc-rela.so", "cases/pairs/bad-bkey.pie"} {
		f.Add(fixture.Read(f, name), []byte("include /etc/*\n/lib"), cache)
	}
	f.Fuzz(func(t *testing.T, data, conf, cache []byte) {
		err := work.Guard(func() error {
			load(data, conf, cache)
			return nil
		})
		if errors.Is(err, work.ErrInternal) {
			t.Fatal(err)
		}
	})
}
