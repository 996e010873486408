package backtrace

import (
	"fmt"
	"strings"
	"testing"
)

// summary writes each trace on a line: what it is of, and each frame's address, module, offset, function and position.
func summary(log *Log) string {
	var lines []string
	for _, trace := range log.Traces {
		line := fmt.Sprintf("%s %d %q", trace.Format, trace.Thread, trace.Title)
		for _, f := range trace.Frames {
			line += fmt.Sprintf(" | %x %s+%x %s %s:%d%s", f.Address, f.Module, f.Offset, f.Function, f.File, f.Line, [...]string{"", "!", "~"}[f.Role])
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

var cases = map[string]string{
	"./app(_Z1fv+0x10) [0x401010]\nother line\n./app() [0x401020]\n[0x7f0000001000]\nBacktrace:\n/lib/a.so(+0)[0x7f00]": `glibc 0 "" | 401010 ./app+10 _Z1fv :0 | 401020 ./app+401020  :0 | 7f0000001000 +0  :0
glibc 0 "" | 7f00 /lib/a.so+0  :0`,

	`{"msg":"trace:\n./app(+0x10)[0x5010]\n./app(+0x20)[0x5020]\n"}`: `glibc 0 "" | 5010 ./app+10  :0 | 5020 ./app+20  :0`,

	"  Previous write of size 4 at 0x7b04 by thread T1:\n    #0 ns::bump(int, char) /src/a.cc:5:3 (app+0x11f5)\n    #1 <null> <null> (libtsan.so.2+0x3d)": `sanitizer 0 "Previous write of size 4 at 0x7b04 by thread T1" | 0 app+11f5 ns::bump(int, char) /src/a.cc:5~ | 0 libtsan.so.2+3d  :0~`,

	"#0 0x10 in operator new(unsigned long) (/bin/a+0x9)\n#1 0x20  (<unknown module>)": `sanitizer 0 "" | 10 /bin/a+9 operator new(unsigned long) :0~ | 20 +0  :0~`,

	"01-04 15:51:02.120  812  812 F DEBUG   :       #00 pc 0004f1c0  /system/lib/libc.so (std::f(int (*)())+168) (BuildId: 4f1c)\n#01 pc 00000008  <unknown>": `android 0 "" | 4f1c0 /system/lib/libc.so+4f1c0 std::f(int (*)()) :0~ | 8 +8  :0~`,

	"pc : probe+0x1c/0x40 [drv]\nlr : init+0x8/0x20 [drv]\nCall trace:\n probe+0x1c/0x40 [drv]\n [<ffff0010>] run.isra.0+0x4/0x8": `kernel 0 "" | 0 drv+1c probe :0! | ffff0010 vmlinux+4 run.isra.0 :0`,

	"Stack trace of thread 7:#012#0  0x0000000000401136 n/a (n/a)#012#1  0x0000000000401140 main (/usr/bin/app)": `coredumpctl 7 "" | 401136 +0  :0! | 401140 /usr/bin/app+0 main :0`,

	"Thread 2 (Thread 0x7f (LWP 12) \"pool\"):\n#0  0x10 in ns::f<int> (password=0x1 \"a) at b:1\",\n    n=2) at a.cc:7\n#1  <signal handler called>\n#2  0x30 in ?? () from /lib/a.so": `gdb 12 "pool" | 10 +0 ns::f<int> a.cc:7! | 0 +0  :0 | 30 /lib/a.so+0  :0!`,

	"stack backtrace:\n   0: app::f\n             at ./src/a.rs:4:5\n   1: <T as app::G>::g\nnote: 7: omitted": `rust 0 "" | 0 +0 app::f ./src/a.rs:4 | 0 +0 <T as app::G>::g :0`,

	"traps: app[9] general protection fault ip:401136 sp:7ffd error:0 in app[401000+1000]": `segfault 9 "app" | 401136 app+136  :0!`,

	"MEPC    : 0x42001a2c  RA      : 0x42001b10  SP      : 0x3fc8f000\nT0      : 0x40057e10": `addresses 0 "" | 42001a2c +0  :0! | 42001b10 +0  :0`,

	"Fixed in #12 (see above), at 0x1f00 bytes.\n1: install it\nThe value is 0x00401000\ndeadbeef": "",
}

func TestFormats(t *testing.T) {
	for text, want := range cases {
		if got := summary(Parse(text)); got != want {
			t.Errorf("%s\nwant %s\ngot  %s", text, want, got)
		}
	}
}

func FuzzParse(f *testing.F) {
	for text := range cases {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		for _, trace := range Parse(text).Traces {
			if len(trace.Frames) == 0 || trace.Format == "" {
				t.Errorf("%+v", trace)
			}
		}
	})
}
