package main

import (
	"os"
	"testing"

	"github.com/elfwright/elfwright/internal/fixture"
)

func TestADirectoryIsARootThatNoLinkLeaves(t *testing.T) {
	top := t.TempDir()
	t.Chdir(top)
	fixture.Run(t, "sh", "-ec", "mkdir -p root/etc; echo outer >secret; echo inner >root/secret; mkfifo root/fifo; ln -s root alias;"+
		"ln -s ../../secret root/etc/relative; ln -s /secret root/etc/absolute; ln -s "+top+"/secret root/etc/host")
	in, err := readInputOrDirectory("root", new(console))
	if err != nil {
		t.Fatal(err)
	}
	root := in.Directory()
	for _, name := range []string{"/etc/relative", "/etc/absolute", "../secret"} {
		if src, err := root.Source(name); err != nil || string(src.Slice(0, src.Size())) != "inner\n" {
			t.Errorf("%s: %v", name, err)
		}
	}
	if _, err := root.Source("/etc/host"); !os.IsNotExist(err) {
		t.Errorf("a link to the host's file: %v", err)
	}
	if _, err := root.Head("/fifo", 4); err == nil {
		t.Error("a FIFO was opened")
	}
	for name, want := range map[string]string{
		"root/etc/absolute": "/etc/absolute", top + "/alias/secret": "/secret", "root/../root/etc": "/etc", "root": "/",
		"root/../secret": "", "secret": "",
	} {
		if got, _ := root.Locate(name); got != want {
			t.Errorf("%s is at %q; want %q", name, got, want)
		}
	}
}
