package rootfs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/fstest"

	"pgregory.net/rapid"

	"github.com/elfwright/elfwright/core/source"
)

func system(more ...File) *FS {
	return OfFiles("system", append([]File{
		{Path: "./usr/lib/libz.so.1.3", Source: source.Bytes("zlib")},
		{Path: "usr/lib/libz.so.1", Target: "libz.so.1.3"},
		{Path: "/lib", Target: "usr/lib"},
		{Path: "lib64/ld.so", Target: "/lib/libz.so.1"},
		{Path: "../../etc/passwd", Source: source.Bytes("ours")},
	}, more...))
}

func TestItIsAnIOFS(t *testing.T) {
	if err := fstest.TestFS(system(), "usr/lib/libz.so.1.3", "etc/passwd", "lib64/ld.so"); err != nil {
		t.Fatal(err)
	}
}

func TestNoPathLeavesTheRoot(t *testing.T) {
	root := system(File{Path: "up", Target: "../../../etc/passwd"}, File{Path: "top", Target: "/"}, File{Path: "loop", Target: "/loop"})
	for name, want := range map[string]string{
		"/lib64/ld.so":         "/usr/lib/libz.so.1.3",
		"lib//./libz.so.1":     "/usr/lib/libz.so.1.3",
		"/lib/..":              "/usr",
		"/../../up":            "/etc/passwd",
		"top/top/../top":       "/",
		"/loop":                "symbolic links",
		"/etc/passwd/../../up": "not a directory",
		"/none/../up":          "does not exist",
	} {
		got, err := root.Resolve(name)
		if err == nil && got != want || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %q, %v; want %s", name, got, err, want)
		}
	}
	if _, err := root.Source("/usr"); !errors.Is(err, ErrIrregular) {
		t.Errorf("a directory: %v", err)
	}
}

// The links lie deep enough that none reaches the top, where only a chroot would behave as an FS does.
func TestLinksResolveAsTheKernelResolvesThem(t *testing.T) {
	element := rapid.SampledFrom([]string{"a", "b", "x", "y", "f", ".", ".."})
	somePath := rapid.Map(rapid.SliceOfN(element, 1, 3), func(e []string) string { return strings.Join(e, "/") })
	deep := strings.Repeat("d/", 12)
	top, _ := filepath.EvalSymlinks(t.TempDir())
	if err := errors.Join(os.MkdirAll(top+"/"+deep+"a/b", 0o755), os.WriteFile(top+"/"+deep+"a/b/f", nil, 0o644)); err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(t *rapid.T) {
		files := []File{{Path: deep + "a/b/f", Source: source.Bytes(nil)}}
		for _, link := range []string{"x", "a/x", "a/y"} {
			file := File{Path: deep + link, Target: somePath.Draw(t, link)}
			_ = os.Remove(top + "/" + file.Path)
			if err := os.Symlink(file.Target, top+"/"+file.Path); err != nil {
				t.Fatal(err)
			}
			files = append(files, file)
		}
		name := deep + somePath.Draw(t, "path")
		got, err := OfFiles("", files).Resolve(name)
		want, wantErr := os.Stat(top + "/" + name)
		if (err == nil) != (wantErr == nil) {
			t.Fatalf("got %v, and the kernel %v", err, wantErr)
		}
		if info, _ := os.Lstat(top + got); err == nil && (!os.SameFile(info, want) || info.Mode()&fs.ModeSymlink != 0) {
			t.Fatalf("got %s", got)
		}
	})
}
