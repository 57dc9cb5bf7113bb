package harness

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"regexp"
	"strings"
)

// Page is loop's page at one address.
type Page struct {
	w         *World
	Root, Key string
}

func (w *World) pageAt(url string) Page {
	w.T.Helper()
	root, key, hasKey := strings.Cut(strings.TrimSpace(url), "/?key=")
	if !hasKey {
		w.T.Fatalf("%q is not the page's address with a key", url)
	}
	return Page{w, root, key}
}

// Web runs `loop web` until the world ends.
func (w *World) Web() Page {
	w.T.Helper()
	cmd := w.Command("web", "--listen", "0")
	out, err := cmd.StdoutPipe()
	w.Check(err)
	w.Check(cmd.Start())
	w.T.Cleanup(func() {
		_ = cmd.Process.Signal(os.Interrupt) // Wait says how it ended
		if err := cmd.Wait(); err != nil {
			w.T.Errorf("loop web: %v", err)
		}
	})
	first, err := bufio.NewReader(out).ReadString('\n')
	w.Check(err)
	return w.pageAt(first)
}

var pageLine = regexp.MustCompile(`(?s).*msg="serving the page" url="([^"]*)".*`)

// DaemonsPage returns the page that the daemon last said it serves.
func (w *World) DaemonsPage() Page {
	w.T.Helper()
	return w.pageAt(pageLine.ReplaceAllString(w.DaemonLog(), "$1"))
}

func (p Page) URL() string { return p.Root + "/?key=" + p.Key }

type Answer struct {
	Status int
	Header http.Header
	Body   string
}

// Try makes a request with these headers, each a name and then a value.
func (p Page) Try(method, path string, headers ...string) Answer {
	p.w.T.Helper()
	request, err := http.NewRequest(method, p.Root+path, nil)
	p.w.Check(err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := http.DefaultClient.Do(request)
	p.w.Check(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	p.w.Check(err)
	return Answer{response.StatusCode, response.Header, string(body)}
}

// Get returns what is at a path, which must be there.
func (p Page) Get(path string) string {
	p.w.T.Helper()
	answer := p.Try(http.MethodGet, path, "Authorization", "Bearer "+p.Key)
	if answer.Status != http.StatusOK {
		p.w.T.Fatalf("GET %s: %d\n%s", path, answer.Status, answer.Body)
	}
	return answer.Body
}
