// Command elfwright-action is the GitHub Action of action.yml. It gates a build's artefacts; or it checks the
// attachments and the crashes of the issue that an event names, and keeps one comment about them up to date.
package main

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
)

// marker starts our comment, and does not show.
const marker = "<!-- elfwright -->\n"

func main() {
	step := func() (string, error) { return run(os.Getenv, http.DefaultTransport) }
	if strings.TrimSpace(os.Getenv("INPUT_PATHS")) != "" {
		step = func() (string, error) { return gate(os.Getenv, os.Stdout) }
	}
	outcome, err := step()
	if err != nil {
		annotate(os.Stdout, "error", err.Error())
		os.Exit(1)
	}
	fmt.Fprintln(os.Stdout, outcome)
}

// run says what it did.
func run(getenv func(string) string, transport http.RoundTripper) (string, error) {
	number, err := issueNumber(getenv("GITHUB_EVENT_PATH"))
	if err != nil {
		return "", err
	}
	repository := newRepository(getenv("GITHUB_API_URL"), getenv("GITHUB_REPOSITORY"), getenv("INPUT_TOKEN"), transport)
	posts, err := repository.thread(number)
	if err != nil {
		return "", err
	}
	var ours *post
	var texts []string
	for i, p := range posts {
		// Anyone can write the marker, so the author counts too.
		if i > 0 && strings.HasPrefix(p.Body, marker) && strings.EqualFold(p.User.Login, getenv("INPUT_AUTHOR")) {
			ours = cmp.Or(ours, &posts[i])
		} else {
			texts = append(texts, p.Body)
		}
	}
	markdown := summarize(texts, newDownloader(transport))
	body := marker + cmp.Or(markdown, "Elfwright: no ELF file is attached any more.")
	switch {
	case ours == nil && markdown == "":
		return "No ELF file is attached.", nil
	case ours == nil:
		return "Wrote a comment.", repository.comment(number, body)
	case strings.TrimSpace(ours.Body) == strings.TrimSpace(body):
		return "The comment is up to date.", nil
	}
	return "Updated the comment.", repository.edit(ours.ID, body)
}

// issueNumber takes nothing else from the event: its text may be stale by the time that this runs.
func issueNumber(eventPath string) (int, error) {
	data, err := os.ReadFile(eventPath)
	if err != nil {
		return 0, fmt.Errorf("GITHUB_EVENT_PATH: %w", err)
	}
	var event struct{ Issue struct{ Number int } }
	if err := json.Unmarshal(data, &event); err != nil {
		return 0, fmt.Errorf("GITHUB_EVENT_PATH: %w", err)
	} else if event.Issue.Number == 0 {
		return 0, errors.New("the event names no issue: give the input `paths`, or run this action on `issues` and `issue_comment`")
	}
	return event.Issue.Number, nil
}
