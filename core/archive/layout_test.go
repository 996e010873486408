package archive

import (
	"testing"

	"github.com/elfwright/elfwright/core/rootfs"
	"github.com/elfwright/elfwright/core/source"
	"github.com/elfwright/elfwright/internal/fixture"
)

func TestAnArchiveIsARoot(t *testing.T) {
	fixture.Installed(t, "zip")
	const tree = "mkdir -p r/usr/lib r/etc; cp a.o r/usr/lib/real; ln r/usr/lib/real r/usr/lib/hard; ln -s /usr/lib/hard r/usr/lib/link;" +
		"ln -s usr/lib r/lib; echo /opt >r/etc/ld.so.conf; "
	for _, script := range []string{
		"tar cf out -C r .",
		"tar czf out r",
		"cd r; zip -qry ../x.zip .; mv ../x.zip ../out",
		"echo 2.0 >debian-binary; tar czf control.tar.gz notes.o; tar cJf data.tar.xz -C r .; " +
			"ar rc out debian-binary control.tar.gz data.tar.xz",
		"tar czf t.tgz -C r .; zip -q - t.tgz notes.o >out",
		"mkdir -p o/etc; echo /no >o/etc/ld.so.conf; tar cf r/usr/other.tar -C o etc; cp a.o r/usr/z; tar cf out --sort=name -C r .",
	} {
		contents, err := Read(source.Bytes(pack(t, tree+script)), nil, nil)
		if err != nil {
			t.Fatal(err)
		}
		root := rootfs.OfFiles("", contents.Files)
		for _, name := range []string{"/lib/link", "/usr/lib/real", contents.Members[0].Path} {
			if src, err := root.Source(name); err != nil || src.Size() != uint64(len(fixture.Read(t, object))) {
				t.Errorf("%s: %s: %v", script, name, err)
			}
		}
		if text, err := root.Head("/etc/ld.so.conf", 100); string(text) != "/opt\n" {
			t.Errorf("%s: the configuration is %q: %v", script, text, err)
		}
	}
}
