package main

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"time"
)

const (
	// maxDownload is GitHub's own limit for an attachment.
	maxDownload  = 25 << 20
	maxRedirects = 5
	// storageHost is where github.com sends the download of an attachment.
	storageHost = "objects.githubusercontent.com"
)

// attachmentURL matches the present form of the address, and the older one under a repository.
// No step of its path can be "..", and a sentence's full stop is not part of it.
var attachmentURL = regexp.MustCompile(`https://github\.com/(?:user-attachments|[\w-]+/\.?[\w-][\w.-]*)/files/\d+/[\w.%+~-]*[\w+~-]`)

// findAttachments returns each address once, in order.
func findAttachments(texts []string) (found []string) {
	seen := map[string]bool{}
	for _, address := range attachmentURL.FindAllString(strings.Join(texts, "\n"), -1) {
		if !seen[address] {
			seen[address], found = true, append(found, address)
		}
	}
	return found
}

// downloader carries no token.
type downloader struct{ client *http.Client }

func newDownloader(transport http.RoundTripper) downloader {
	return downloader{&http.Client{Transport: transport, Timeout: 2 * time.Minute, CheckRedirect: checkRedirect}}
}

func checkRedirect(next *http.Request, earlier []*http.Request) error {
	address := next.URL.String()
	switch {
	case len(earlier) > maxRedirects:
		return fmt.Errorf("it is redirected more than %d times", maxRedirects)
	case next.URL.Scheme == "https" && next.URL.Host == storageHost, attachmentURL.FindString(address) == address:
		return nil
	}
	return fmt.Errorf("it is redirected to %s://%s, which does not hold GitHub's attachments", next.URL.Scheme, next.URL.Host)
}

func (d downloader) get(address string) ([]byte, error) {
	response, err := d.client.Get(address)
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return nil, wrapped.Err // without the address, which may hold a signature
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("GitHub answers %s; the attachments of a private repository cannot be downloaded", response.Status)
	}
	data, err := io.ReadAll(io.LimitReader(response.Body, maxDownload+1))
	if len(data) > maxDownload {
		return nil, fmt.Errorf("it is larger than the limit, %d bytes", maxDownload)
	}
	return data, err
}
