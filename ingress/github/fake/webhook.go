package fake

import (
	"bytes"
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"time"
)

// webhookTimeout is how long GitHub waits for a receiver.
const webhookTimeout = 10 * time.Second

type Webhook struct {
	GUID, Event string
	Body        []byte
}

// Request is the webhook as GitHub would sign it and send it to url.
func (w Webhook) Request(url, secret string) *http.Request {
	req, _ := http.NewRequest(http.MethodPost, url, bytes.NewReader(w.Body)) // the URL is a test's own
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(w.Body)
	req.Header.Set("Content-Type", "application/json")
	req.Header.Set("User-Agent", "GitHub-Hookshot/fake")
	req.Header.Set("X-GitHub-Event", w.Event)
	req.Header.Set("X-GitHub-Delivery", w.GUID)
	req.Header.Set("X-Hub-Signature-256", fmt.Sprintf("sha256=%x", mac.Sum(nil)))
	return req
}

// Post sends the webhook on a connection of its own, and returns the receiver's status.
func (w Webhook) Post(url, secret string) (int, error) {
	req := w.Request(url, secret)
	req.Close = true
	resp, err := (&http.Client{Timeout: webhookTimeout}).Do(req)
	if err != nil {
		return 0, err
	}
	return resp.StatusCode, resp.Body.Close()
}

type hooks struct {
	receiver func(Webhook)
	holding  bool
	queue    []Webhook
	made     int
	failed   []Webhook
}

func (h *hooks) takeDue() []Webhook {
	if h.holding {
		return nil
	}
	due := h.queue
	h.queue = nil
	return due
}

// OnWebhook hands each webhook to f, before the method that caused it returns. nil turns them off.
func (s *Server) OnWebhook(f func(Webhook)) {
	defer s.lock()()
	s.hooks.receiver = f
}

// SendWebhooks posts each webhook to url. Like GitHub, it never tries again.
func (s *Server) SendWebhooks(url, secret string) {
	s.OnWebhook(func(w Webhook) {
		if status, err := w.Post(url, secret); err != nil || status/100 != 2 {
			defer s.lock()()
			s.hooks.failed = append(s.hooks.failed, w)
		}
	})
}

// FailedWebhooks returns, once, those that SendWebhooks got no 2xx for.
func (s *Server) FailedWebhooks() []Webhook {
	defer s.lock()()
	failed := s.hooks.failed
	s.hooks.failed = nil
	return failed
}

// HoldWebhooks keeps webhooks back until TakeWebhooks.
func (s *Server) HoldWebhooks() {
	defer s.lock()()
	s.hooks.holding = true
}

// TakeWebhooks ends the hold and returns what it kept, to drop or to Deliver late.
func (s *Server) TakeWebhooks() []Webhook {
	defer s.lock()()
	s.hooks.holding = false
	return s.hooks.takeDue()
}

// Deliver hands webhooks to the receiver, in the order given.
func (s *Server) Deliver(webhooks ...Webhook) {
	s.mu.Lock()
	receiver := s.hooks.receiver
	s.mu.Unlock()
	for _, w := range webhooks {
		if receiver != nil {
			receiver(w)
		}
	}
}

func (r *Repo) emit(event, action, sender string, payload object) {
	h := &r.s.hooks
	if h.receiver == nil && !h.holding {
		return
	}
	if action != "" {
		payload["action"] = action
	}
	payload["repository"], payload["sender"] = r.json(), userJSON(cmp.Or(sender, "ghost"))
	h.made++
	h.queue = append(h.queue, Webhook{fmt.Sprintf("00000000-0000-4000-8000-%012d", h.made), event, reply(0, payload).body})
}
