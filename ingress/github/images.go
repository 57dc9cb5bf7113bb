package github

import (
	"context"
	"errors"
	"fmt"
	"html"
	"io"
	"net/http"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"loop/spec"
)

const (
	// MaxImage is GitHub's own limit on an attached image, in bytes.
	MaxImage = 10 << 20
	// maxImageHops is ample: an attachment redirects once, to where it is stored.
	maxImageHops = 3
)

var (
	// dotComImageHosts hold nothing but what people have attached on github.com.
	dotComImageHosts = []string{
		"user-images.githubusercontent.com",
		"private-user-images.githubusercontent.com",
		"github-production-user-asset-6210df.s3.amazonaws.com",
	}
	// attachmentPath is an attachment on GitHub's web host, in today's form and the two earlier ones.
	attachmentPath = regexp.MustCompile(`^/(?:user-attachments/assets|[\w-]+/[\w.-]*[\w-]/assets/\d+|storage/user/\d+/files)/[0-9a-fA-F-]{36}$`)
	renderedImage  = regexp.MustCompile(`<img\s(?:[^>]*?\s)?src="([^"]+)"`)
)

// Attachments fetches the images that people have attached on one GitHub.
type Attachments struct {
	client *Client
	web    *url.URL
}

// Attachments returns those of the GitHub whose pages are under webURL.
func (c *Client) Attachments(webURL string) (Attachments, error) {
	web, err := url.Parse(webURL)
	return Attachments{c, web}, err
}

// Has reports whether address is where GitHub keeps an attachment. No other is ever fetched.
func (a Attachments) Has(address string) bool {
	u, err := url.Parse(address)
	if err != nil || u.User != nil || u.Scheme != a.web.Scheme {
		return false
	}
	host, web := strings.ToLower(hostAndPort(u)), strings.ToLower(hostAndPort(a.web))
	switch {
	case host == web:
		return attachmentPath.MatchString(u.Path)
	case web == "github.com":
		return slices.Contains(dotComImageHosts, host)
	}
	return host == "media."+web // Enterprise Server with subdomain isolation
}

// Rendered returns the images in a text as GitHub renders it. In a private
// repository their addresses are signed, and work for five minutes with no token.
func (a Attachments) Rendered(ctx context.Context, text spec.Object) ([]string, error) {
	where := map[spec.ObjectKind]string{
		spec.ObjectTicket:        fmt.Sprintf("issues/%d", text.On.Number()),
		spec.ObjectComment:       fmt.Sprintf("issues/comments/%d", text.ID),
		spec.ObjectInlineComment: fmt.Sprintf("pulls/comments/%d", text.ID),
		spec.ObjectReview:        fmt.Sprintf("pulls/%d/reviews/%d", text.On.Number(), text.ID),
	}[text.Kind]
	// The typed services neither ask for body_html nor keep it.
	req, err := a.client.api().NewRequest(http.MethodGet, "repos/"+text.On.Repo()+"/"+where, nil)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Accept", "application/vnd.github.full+json")
	var rendered struct {
		HTML string `json:"body_html"`
	}
	if _, err := a.client.api().Do(ctx, req, &rendered); err != nil {
		return nil, explain(err)
	}
	var addresses []string
	for _, match := range renderedImage.FindAllStringSubmatch(rendered.HTML, -1) {
		addresses = append(addresses, html.UnescapeString(match[1]))
	}
	return addresses, nil
}

// Fetch returns the attachment at source, by way of its address among rendered if it has one.
func (a Attachments) Fetch(ctx context.Context, source string, rendered []string) ([]byte, error) {
	// The two addresses share the attachment's id, and nothing else.
	id := path.Base(addressPath(source))
	for _, address := range rendered {
		if a.Has(address) && strings.Contains(path.Base(addressPath(address)), id) {
			source = address
			break
		}
	}
	if !a.Has(source) {
		return nil, errors.New("it is not an attachment on GitHub")
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, source, nil)
	if err != nil {
		return nil, explain(err)
	}
	req.Header.Set("User-Agent", a.client.api().UserAgent)
	// For each redirect, the transport decides whether to send the token.
	client := http.Client{Transport: a.client.transport(), CheckRedirect: func(next *http.Request, via []*http.Request) error {
		if len(via) > maxImageHops || !a.Has(next.URL.String()) {
			return errors.New("it redirects away from GitHub's attachments")
		}
		return nil
	}}
	resp, err := client.Do(req)
	if err != nil {
		return nil, explain(err)
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("GitHub answered %d", resp.StatusCode)
	}
	data, err := io.ReadAll(io.LimitReader(resp.Body, MaxImage+1))
	if len(data) > MaxImage {
		return nil, fmt.Errorf("it is over %d MB", MaxImage>>20)
	}
	return data, err
}

func addressPath(address string) string {
	address, _, _ = strings.Cut(address, "#")
	address, _, _ = strings.Cut(address, "?")
	return address
}
