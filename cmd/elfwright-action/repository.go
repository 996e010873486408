package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"
)

// repository is the part of GitHub's REST API that we need.
type repository struct {
	client      *http.Client
	base, token string
}

// post is an issue or a comment.
type post struct {
	ID   int64
	Body string
	User struct{ Login string }
}

func newRepository(api, name, token string, transport http.RoundTripper) *repository {
	return &repository{&http.Client{Transport: transport, Timeout: time.Minute}, api + "/repos/" + name, token}
}

// thread returns an issue, and then its comments.
func (r *repository) thread(number int) ([]post, error) {
	const perPage = 100
	posts := []post{{}}
	if err := r.call(http.MethodGet, fmt.Sprintf("/issues/%d", number), nil, &posts[0]); err != nil {
		return nil, err
	}
	for page := 1; ; page++ {
		var comments []post
		path := fmt.Sprintf("/issues/%d/comments?per_page=%d&page=%d", number, perPage, page)
		if err := r.call(http.MethodGet, path, nil, &comments); err != nil {
			return nil, err
		}
		if posts = append(posts, comments...); len(comments) < perPage {
			return posts, nil
		}
	}
}

func (r *repository) comment(number int, body string) error {
	return r.call(http.MethodPost, fmt.Sprintf("/issues/%d/comments", number), map[string]string{"body": body}, new(post))
}

func (r *repository) edit(id int64, body string) error {
	return r.call(http.MethodPatch, fmt.Sprintf("/issues/comments/%d", id), map[string]string{"body": body}, new(post))
}

func (r *repository) call(method, path string, fields map[string]string, reply any) error {
	var body []byte
	if fields != nil {
		body, _ = json.Marshal(fields) // strings cannot fail
	}
	request, err := http.NewRequest(method, r.base+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+r.token)
	request.Header.Set("Accept", "application/vnd.github+json")
	request.Header.Set("Content-Type", "application/json")
	response, err := r.client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		reason, _ := io.ReadAll(io.LimitReader(response.Body, 500))
		return fmt.Errorf("%s %s: %s: %s; the workflow needs the permission `issues: write`", method, path, response.Status, reason)
	}
	return json.NewDecoder(response.Body).Decode(reply)
}
