//go:build bench

package bench

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/config"
	"loop/spec/scenarios/harness"
	"loop/spec/scenarios/payloads"
)

var binary string

func TestMain(m *testing.M) {
	if path := os.Getenv(bareEnv); path != "" {
		serveBare(path)
	}
	os.Exit(harness.Main(m, &binary))
}

// figure prints one result, its baseline and whether it meets its target.
func figure(name, got, baseline, target string, met bool) {
	verdict := "met"
	if !met {
		verdict = "MISSED"
	}
	fmt.Printf("\n%s\n  loop      %s\n  baseline  %s\n  target    %s: %s\n", name, got, baseline, target, verdict)
}

func median[T time.Duration | float64](values []T) T {
	return slices.Sorted(slices.Values(values))[len(values)/2]
}

func ms(d time.Duration) string { return fmt.Sprintf("%.1f ms", d.Seconds()*1000) }

// sender makes comment webhooks: a real 13 KB one with another id, issue and text.
type sender struct {
	*harness.World
	repo     string
	template []byte
	id, text []byte // as the template has them
	nextID   atomic.Int64
}

// newSender returns a world with the default settings for all that costs time.
func newSender(b *testing.B) *sender {
	s := &sender{World: harness.New(b, binary, fake.Options{})}
	s.Config.GitHub.WriteInterval, s.Config.Agent.MaxSessions = config.Default().GitHub.WriteInterval, 50
	s.nextID.Store(600_000_000)
	if payloads.HaveReal() {
		s.repo, s.template = "codertocat/hello-world", payloads.Real(b, "issue_comment.created").Body
		s.id, s.text = []byte("492700400"), []byte("You are totally right! I'll get this fixed right away.")
		s.Config.Repos, s.Config.AuthorizedUsers = []string{s.repo}, []string{"Codertocat"}
		s.GitHub.AddRepo(s.repo)
		return s
	}
	fmt.Println("\nWith no real payloads here, the next figure uses the fake GitHub's, padded to 13 KB.")
	s.GitHub.OnWebhook(func(hook fake.Webhook) { s.template = hook.Body })
	comment := s.Repo.OpenIssue(harness.User, "Title", "").Comment(harness.User, "TEXT")
	s.GitHub.OnWebhook(nil)
	s.repo, s.id, s.text = "octo/app", strconv.AppendInt(nil, comment.ID, 10), []byte("TEXT")
	s.template = fmt.Appendf(nil, `{"padding":"%*s",%s`, 13000-len(s.template), "", s.template[1:])
	return s
}

func (s *sender) item(number int) spec.Ref { return spec.NewRef(s.repo, number) }

var firstNumber = regexp.MustCompile(`"number":1\b`)

func (s *sender) body(number int, text string) []byte {
	at := firstNumber.FindIndex(s.template)
	body := slices.Concat(s.template[:at[0]], fmt.Appendf(nil, `"number":%d`, number), s.template[at[1]:])
	body = bytes.ReplaceAll(body, s.id, strconv.AppendInt(nil, s.nextID.Add(1), 10))
	return bytes.Replace(body, s.text, []byte(text), 1)
}

// startSessions starts agents on items 1 to n.
func (s *sender) startSessions(n int) {
	for number := 1; number <= n; number++ {
		s.Post("issue_comment", s.body(number, "/loop start"))
	}
	s.WaitFor(`SELECT 1 WHERE (SELECT count(*) FROM deliveries WHERE state = 'pasted') = ?`, n)
}

// requests signs n comments, spread over items, ahead of the clock.
func (s *sender) requests(url string, n, items int) []*http.Request {
	requests := make([]*http.Request, n)
	for i := range requests {
		requests[i] = harness.Signed(url, "issue_comment", s.body(1+i%items, fmt.Sprintf("Please look at line %d once more.", i)))
	}
	return requests
}

// flood sends requests over 64 connections. Anything but a 202 fails the run.
func flood(b *testing.B, requests []*http.Request) (perSecond float64) {
	const connections = 64
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: connections}, Timeout: time.Minute}
	defer client.CloseIdleConnections()
	var next atomic.Int64
	var senders sync.WaitGroup
	start := time.Now()
	for range connections {
		senders.Go(func() {
			for i := next.Add(1); i <= int64(len(requests)); i = next.Add(1) {
				resp, err := client.Do(requests[i-1])
				if err != nil {
					b.Error(err)
					return
				}
				_, _ = io.Copy(io.Discard, resp.Body)
				if resp.Body.Close(); resp.StatusCode != http.StatusAccepted {
					b.Errorf("status %d", resp.StatusCode)
				}
			}
		})
	}
	senders.Wait()
	return float64(len(requests)) / time.Since(start).Seconds()
}
