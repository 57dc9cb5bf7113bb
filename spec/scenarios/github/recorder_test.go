//go:build github

package github

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"

	"loop/ingress/github/fake"
	"loop/spec/scenarios/harness"
)

// exchange is a request of loop's, and the fake's answer.
type exchange struct {
	method  string
	url     *url.URL
	header  http.Header
	request []byte
	status  int
	answer  []byte
}

// recorder is a proxy between loop and the fake. It keeps what passes, and the webhooks that the fake makes.
type recorder struct {
	mu        sync.Mutex
	exchanges []exchange
	webhooks  []fake.Webhook
}

// record points the world's loop at a recorder.
func record(w *harness.World) *recorder {
	r := &recorder{}
	proxy := httptest.NewUnstartedServer(nil)
	address := "http://" + proxy.Listener.Addr().String() + "/"
	// Links, redirects and attachments must lead back here too.
	toProxy := strings.NewReplacer(w.GitHub.URL(), address)
	proxy.Config.Handler = http.HandlerFunc(func(response http.ResponseWriter, req *http.Request) {
		body, err := io.ReadAll(req.Body)
		if err != nil {
			return // loop has hung up
		}
		req.Body = io.NopCloser(bytes.NewReader(body))
		answer := httptest.NewRecorder()
		w.GitHub.ServeHTTP(answer, req)
		r.mu.Lock()
		r.exchanges = append(r.exchanges, exchange{req.Method, req.URL, req.Header, body, answer.Code, answer.Body.Bytes()})
		r.mu.Unlock()
		for name := range answer.Header() {
			response.Header().Set(name, toProxy.Replace(answer.Header().Get(name)))
		}
		response.Header().Del("Content-Length")
		response.WriteHeader(answer.Code)
		_, _ = toProxy.WriteString(response, answer.Body.String()) // loop may have hung up
	})
	proxy.Start()
	w.T.Cleanup(proxy.Close)
	w.Config.GitHub.BaseURL = address
	w.GitHub.OnWebhook(r.keep)
	return r
}

func (r *recorder) keep(webhook fake.Webhook) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.webhooks = append(r.webhooks, webhook)
}

func (r *recorder) seen() ([]exchange, []fake.Webhook) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.exchanges), slices.Clone(r.webhooks)
}
