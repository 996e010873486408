package endpoint

import (
	"bytes"
	"encoding/json"
	"fmt"
	"mime/multipart"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/elfwright/elfwright/core/api"
	"github.com/elfwright/elfwright/core/work"
	"github.com/elfwright/elfwright/internal/fixture"
)

// The conformance suite in edge/test covers the API as clients see it, in both hosts.

func post(route, query string) *Request {
	return &Request{Config: Config{MaxBody: 1 << 30}, Method: "POST", Path: prefix + route, Query: query}
}

func TestQueriesBecomeRequests(t *testing.T) {
	for query, want := range map[string]string{
		"check?only=elf,reloc&only=dwarf":                `{"only":["elf","reloc","dwarf"]}`,
		"symbols?demangle&offset=0x10":                   `{"demangle":true,"offset":16,"limit":1000}`,
		"symbols?demangle=false&limit=0":                 `{}`,
		"symbols?format=text":                            `{}`,
		"types?min-size=8&name=unsigned+int&summary":     `{"name":"unsigned int","minSize":8,"limit":1000}`,
		"relocs?row=0&place=.text+0x10&count":            `{"place":".text+0x10","row":0}`,
		"addr?address=.text+10&address=f%3Ca,b%3E%2B0X4": `{"addresses":[".text+10","f\u003ca,b\u003e+0X4"]}`,
		"cfg?function=f&function=g":                      "function is given 2 times",
		"cfg":                                            `needs the option "function"`,
		"addr":                                           `needs the option "address"`,
		"symbols?limit=-1":                               `limit must be a whole number, 0 or more, not "-1"`,
		"symbols?demangle=yes":                           "demangle must be true or false",
		"types?minSize=8":                                "min-size",
		"relocs?count&explain":                           "cannot be used together",
		"info?format=svg":                                `no format "svg"`,
		"info?member=%zz":                                "cannot be read",
	} {
		route, options, _ := strings.Cut(query, "?")
		c, err := post(route, options).admit()
		got := fmt.Sprint(err)
		if err == nil {
			text, _ := json.Marshal(c.request)
			got = string(text)
		}
		if got != want && (err == nil || !strings.Contains(got, want)) {
			t.Errorf("%s: got %s, want %s", query, got, want)
		}
	}
}

// A new kind of field in a request must be taught to set.
func TestEveryOptionCanBeSet(t *testing.T) {
	for _, route := range routes() {
		for _, o := range newCall(route).options() {
			if !o.isFile() && (o.setAll([]string{"1"}) != nil || o.value.IsZero()) {
				t.Errorf("%s cannot set %s", route.Name, o.name)
			}
		}
		for _, variant := range route.Variants {
			if api.Find(variant.Method) == nil {
				t.Errorf("%s has no method for %s", route.Name, variant.Flag)
			}
		}
	}
}

func TestFormsAreReadAsTheStandardLibraryWritesThem(t *testing.T) {
	pieces := rapid.SliceOf(rapid.SampledFrom([]string{"\r\n", "\n", "--", "--b", "\x00", "\r\n\r\n"}))
	rapid.Check(t, func(t *rapid.T) {
		var body bytes.Buffer
		form := multipart.NewWriter(&body)
		_ = form.SetBoundary(rapid.SampledFrom([]string{"boundary", "bo=un dary"}).Draw(t, "boundary"))
		var want []part
		for range rapid.IntRange(1, 4).Draw(t, "parts") {
			p := part{"with", rapid.StringMatching(`[a-z; =é]+`).Draw(t, "filename"), []byte(strings.Join(pieces.Draw(t, "data"), ""))}
			w, _ := form.CreateFormFile(p.name, p.filename)
			_, _ = w.Write(p.data)
			want = append(want, p)
		}
		_ = form.Close()
		got, err := parseForm(form.FormDataContentType(), body.Bytes())
		if diff := cmp.Diff(want, got, cmp.AllowUnexported(part{})); err != nil || diff != "" {
			t.Fatal(err, diff)
		}
		cut := rapid.IntRange(0, body.Len()-len("-\r\n")).Draw(t, "cut")
		if _, err := parseForm(form.FormDataContentType(), body.Bytes()[:cut]); err == nil {
			t.Fatal("a form that is cut short was accepted")
		}
	})
}

func TestAReplyIsMadeOnlyAsItIsTaken(t *testing.T) {
	budget := work.NewBudget(1 << 30)
	addresses := strings.Repeat("address=vm_run&", 9000)
	library := fixture.Read(t, "cases/goto/x64-gcc-relr.so")
	var whole []byte
	var more []bool
	for piece, err := range Answer(post("addr", addresses), library, work.Env{Budget: budget}) {
		if err != nil || piece.Status != statusOK || len(piece.Body) > pieceSize {
			t.Fatal(err, piece.Status, len(piece.Body))
		}
		whole, more = append(whole, piece.Body...), append(more, piece.More)
	}
	if !json.Valid(whole) || len(more) < 2 || !more[len(more)-2] || more[len(more)-1] {
		t.Errorf("%d bytes came with More as %v", len(whole), more)
	}
	for piece, err := range Answer(post("addr", addresses), library, work.Env{Budget: budget}) {
		if err != nil || !piece.More {
			t.Fatal("there is nothing to abandon:", err)
		}
		break
	}
	if err := budget.Reserve("all", 1<<30); err != nil {
		t.Errorf("an abandoned reply keeps its memory: %v", err)
	}
}

func FuzzAnswer(f *testing.F) {
	f.Add("relocs", "count&row=1", "", []byte("\x7fELF"))
	f.Add("check", "only=elf", `multipart/form-data; boundary="b"`,
		[]byte("--b\r\nContent-Disposition: form-data; name=file\r\n\r\nx\r\n--b--"))
	f.Fuzz(func(t *testing.T, route, query, contentType string, body []byte) {
		r := post(route, query)
		r.ContentType = contentType
		for piece, err := range Answer(r, body, work.Env{Budget: work.NewBudget(16 << 20)}) {
			if err != nil || piece.Status == statusInternal {
				t.Fatal(err, piece)
			}
		}
	})
}

func TestLimitsOfABody(t *testing.T) {
	r := post("info", "")
	if r.Length = r.Config.MaxBody; Screen(r) != nil {
		t.Error("the largest body is refused")
	}
	if r.Length++; Screen(r).Status != statusTooLarge {
		t.Error("a byte more is not refused")
	}
	form := func(parts int) error {
		_, err := parseForm("multipart/form-data; boundary=b", []byte(strings.Repeat("--b\r\n\r\nx\r\n", parts)+"--b--"))
		return err
	}
	if under, over := form(maxParts), form(maxParts+1); under != nil || !strings.Contains(fmt.Sprint(over), "more than 1000 parts") {
		t.Errorf("at the limit of parts: %v; past it: %v", under, over)
	}
}

// wholeAnswer joins the pieces of an answer.
func wholeAnswer(t *testing.T, request *Request, body []byte) (whole Response) {
	t.Helper()
	for piece, err := range Answer(request, body, work.Env{}) {
		if err != nil {
			t.Fatal(err)
		} else if whole.Status == 0 {
			whole.Status, whole.Header = piece.Status, piece.Header
		}
		whole.Body = append(whole.Body, piece.Body...)
	}
	return whole
}
