package main

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/elfwright/elfwright/internal/fixture"
)

const (
	bot     = "github-actions[bot]"
	token   = "the-token"
	damaged = "cases/badrel/text-sym-far.pie"
)

// mockGitHub serves one thread of the repository o/r, and its attachments, on loopback. Every request goes to it, whatever its host.
type mockGitHub struct {
	t        *testing.T
	server   *httptest.Server
	mux      *http.ServeMux
	issue    string
	comments []post
	files    int
	hosts    []string
	writes   int
}

func newMock(t *testing.T) *mockGitHub {
	m := &mockGitHub{t: t, mux: http.NewServeMux()}
	m.api("GET /issues/7", func(*http.Request, string) any { return post{Body: m.issue} })
	m.api("GET /issues/7/comments", func(r *http.Request, _ string) any {
		page, _ := strconv.Atoi(r.FormValue("page"))
		size, _ := strconv.Atoi(r.FormValue("per_page"))
		return m.comments[min((page-1)*size, len(m.comments)):min(page*size, len(m.comments))]
	})
	m.api("POST /issues/7/comments", func(_ *http.Request, body string) any { return m.say(bot, body) })
	m.api("PATCH /issues/comments/{id}", func(r *http.Request, body string) any {
		id, _ := strconv.Atoi(r.PathValue("id"))
		m.comments[id].Body = body
		return m.comments[id]
	})
	m.server = httptest.NewServer(m.mux)
	t.Cleanup(m.server.Close)
	return m
}

func (m *mockGitHub) api(pattern string, answer func(r *http.Request, body string) any) {
	m.mux.HandleFunc(strings.Replace(pattern, " ", " api.github.com/repos/o/r", 1), func(w http.ResponseWriter, r *http.Request) {
		var sent post
		if r.Method != http.MethodGet {
			m.writes++
			_ = json.NewDecoder(r.Body).Decode(&sent)
		}
		if r.Header.Get("Authorization") != "Bearer "+token {
			http.Error(w, "Bad credentials", http.StatusUnauthorized)
		} else if len(sent.Body) > 65536 {
			http.Error(w, "Body is too long", http.StatusUnprocessableEntity)
		} else {
			_ = json.NewEncoder(w).Encode(answer(r, sent.Body))
		}
	})
}

func (m *mockGitHub) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL.Host != "api.github.com" && r.Header.Get("Authorization") != "" {
		m.t.Errorf("the token went to %s", r.URL)
	}
	if !slices.Contains(m.hosts, r.URL.Host) {
		m.hosts = append(m.hosts, r.URL.Host)
	}
	local := r.Clone(r.Context())
	local.Host, local.URL.Scheme, local.URL.Host = r.URL.Host, "http", m.server.Listener.Addr().String()
	return m.server.Client().Transport.RoundTrip(local)
}

func (m *mockGitHub) say(login, body string) post {
	p := post{ID: int64(len(m.comments)), Body: body}
	p.User.Login = login
	m.comments = append(m.comments, p)
	return p
}

// attach returns a Markdown link to a download that is redirected to origin.
func (m *mockGitHub) attach(name, origin string, data []byte) string {
	m.files++
	stored, address := fmt.Sprintf("/%d", m.files), fmt.Sprintf("github.com/user-attachments/files/%d/%s", m.files, name)
	m.mux.Handle(address, http.RedirectHandler(origin+stored+"?signature=secret", http.StatusFound))
	m.mux.HandleFunc(stored, func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(data) })
	return fmt.Sprintf("[%s](https://%s)\r\n", name, address)
}

const storage = "https://" + storageHost

func (m *mockGitHub) attempt(event, token string) (string, error) {
	path := filepath.Join(m.t.TempDir(), "event.json")
	if err := os.WriteFile(path, []byte(event), 0o600); err != nil {
		m.t.Fatal(err)
	}
	env := map[string]string{
		"GITHUB_EVENT_PATH": path, "GITHUB_API_URL": "https://api.github.com", "GITHUB_REPOSITORY": "o/r",
		"INPUT_TOKEN": token, "INPUT_AUTHOR": bot,
	}
	return run(func(name string) string { return env[name] }, m)
}

// expect runs the action, and checks how often it has written so far and what its one comment says.
func (m *mockGitHub) expect(writes int, phrases ...string) (comment string) {
	m.t.Helper()
	if _, err := m.attempt(`{"issue":{"number":7}}`, token); err != nil {
		m.t.Fatal(err)
	}
	ours := slices.DeleteFunc(slices.Clone(m.comments), func(p post) bool { return p.User.Login != bot })
	if m.writes != writes || len(ours) != min(writes, 1) {
		m.t.Fatalf("%d writes left %d comments, want %d writes", m.writes, len(ours), writes)
	}
	for _, p := range ours {
		comment = p.Body
	}
	for _, phrase := range phrases {
		if !strings.Contains(comment, phrase) {
			m.t.Errorf("the comment lacks %q:\n%s", phrase, comment)
		}
	}
	return comment
}

func zipped(t *testing.T, name string) []byte {
	var b bytes.Buffer
	archive := zip.NewWriter(&b)
	member, _ := archive.Create(filepath.Base(name))
	if _, err := member.Write(fixture.Read(t, name)); err != nil || archive.Close() != nil {
		t.Fatal("cannot make the zip")
	}
	return b.Bytes()
}

func TestOneCommentFollowsTheIssue(t *testing.T) {
	m := newMock(t)
	m.issue = "It crashes. " + m.attach("build.log", storage, []byte("make: Error 1\n"))
	m.expect(0)

	impostor := m.say("reporter", marker+"not ours")
	for range 120 {
		m.say("reporter", "Any news?")
	}
	link := m.attach("crash.zip", storage, zipped(t, damaged))
	upload := m.say("reporter", link+link)
	comment := m.expect(1, "crash.zip(text-sym-far.pie)", "#### error: `reloc/", "build.log: ")
	if strings.Count(comment, "crash.zip(") != 1 {
		t.Errorf("an attachment that is linked twice is reported twice:\n%s", comment)
	}
	m.expect(1)

	m.issue += m.attach("renamed.txt", storage, fixture.Read(t, "cases/dwarf/bases.o"))
	m.expect(2, "crash.zip", "renamed.txt", "0 errors")
	m.issue, m.comments[upload.ID].Body = "", ""
	m.expect(3, "no ELF file is attached")
	if m.comments[impostor.ID] != impostor {
		t.Error("someone else's comment was changed")
	}
}

func TestDownloadsStayOnTheAttachmentHosts(t *testing.T) {
	m, good := newMock(t), fixture.Read(t, "cases/dwarf/bases.o")
	m.issue = `https://files.example/user-attachments/files/1/a.zip https://github.com.example/user-attachments/files/1/a.zip
		https://github.com@files.example/user-attachments/files/1/a.zip http://github.com/user-attachments/files/1/a.zip
		https://github.com/o/../files/1/a.zip https://github.com/user-attachments/files/1/../../a https://github.com/o/r/raw/main/a.zip `
	m.expect(0)
	m.issue += m.attach("elsewhere.zip", "https://files.example", good) + m.attach("plain.zip", "http://"+storageHost, good) +
		m.attach("fine.zip", storage, good) + "https://github.com/o/r/files/99/private.zip."
	comment := m.expect(1, "elsewhere.zip: it is redirected to https://files.example", "plain.zip: it is redirected to http://",
		"private.zip: GitHub answers 404")
	if want := []string{"api.github.com", "github.com", storageHost}; !slices.Equal(m.hosts, want) || strings.Contains(comment, "secret") {
		t.Errorf("asked %v, want %v, and wrote:\n%s", m.hosts, want, comment)
	}
}

func TestNoPathInAFileIsFollowed(t *testing.T) {
	m, name := newMock(t), fixture.Path(damaged)+"/\n"
	name += strings.Repeat("\n", len(name)%2)
	thin := fmt.Sprintf("!<thin>\n%-48s%-10d`\n%s%-48s%-10d`\n", "//", len(name), name, "/0", len(fixture.Read(t, damaged)))
	m.issue = m.attach("thin.txt", storage, []byte(thin))
	if comment := m.expect(1, "not checked", "thin"); strings.Contains(comment, "reloc/") {
		t.Errorf("the member was read from the disk:\n%s", comment)
	}
}

func TestManyAttachmentsFitOneComment(t *testing.T) {
	m := newMock(t)
	for i := range maxAttachments + 2 {
		m.issue += m.attach(fmt.Sprintf("try%d.zip", i), storage, zipped(t, damaged))
	}
	m.expect(1, "2 older attachments", "try2.zip", "try11.zip")
}

func TestMistakesInTheWorkflowAreNamed(t *testing.T) {
	m := newMock(t)
	for want, given := range map[string][2]string{"issue_comment": {`{"ref":"main"}`, token}, "401": {`{"issue":{"number":7}}`, "stale"}} {
		if _, err := m.attempt(given[0], given[1]); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}

func TestLimitsOfADownload(t *testing.T) {
	m, good := newMock(t), fixture.Read(t, "cases/dwarf/bases.o")
	m.issue = m.attach("largest.txt", storage, append(good, make([]byte, maxDownload-len(good))...)) +
		m.attach("over.txt", storage, append(good, make([]byte, maxDownload+1-len(good))...))
	m.mux.HandleFunc("github.com/o/r/files/{left}/{name}", func(w http.ResponseWriter, r *http.Request) {
		if left, _ := strconv.Atoi(r.PathValue("left")); left > 0 {
			http.Redirect(w, r, fmt.Sprintf("https://github.com/o/r/files/%d/next", left-1), http.StatusFound)
		} else {
			_, _ = w.Write(good)
		}
	})
	m.issue += fmt.Sprintf("https://github.com/o/r/files/%d/near https://github.com/o/r/files/%d/far", maxRedirects, maxRedirects+1)
	comment := m.expect(1, "over.txt: it is larger than the limit, 26214400 bytes", "far: it is redirected more than 5 times")
	if strings.Count(comment, "0 errors") != 2 {
		t.Errorf("the two downloads within the limits should be checked:\n%s", comment)
	}
}
