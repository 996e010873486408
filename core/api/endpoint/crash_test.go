package endpoint

import (
	"bytes"
	"mime/multipart"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/internal/fixture"
)

func TestABacktraceIsReadWithTheOtherPartsOfItsForm(t *testing.T) {
	var body bytes.Buffer
	form := multipart.NewWriter(&body)
	for name, data := range map[string][]byte{
		"file": []byte("#0  0x4010e4 in ?? ()\n#1  0x401127 in ?? ()\n"),
		"with": []byte(fixture.Run(t, "tar", "-xzOf", fixture.Path("crash/sample/shop.tar.gz"), "shop")),
	} {
		part, _ := form.CreateFormFile(name, name)
		_, _ = part.Write(data)
	}
	form.Close()
	request := post("crash", "")
	request.ContentType = form.FormDataContentType()
	reply := string(wholeAnswer(t, request, body.Bytes()).Body)
	if !strings.Contains(reply, `"function":"checkout","file":"./shop.c","line":38`) {
		t.Error(&reply)
	}
}
