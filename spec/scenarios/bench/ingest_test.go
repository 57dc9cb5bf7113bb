//go:build bench

package bench

import (
	"bufio"
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"testing"

	"github.com/jmoiron/sqlx"

	"loop/spec/scenarios/harness"
)

func BenchmarkIngest(b *testing.B) {
	const rounds, perRound, items = 9, 5000, 20
	s := newSender(b)
	s.Start()
	cmd := exec.CommandContext(b.Context(), os.Args[0])
	cmd.Env = []string{bareEnv + "=" + s.Path("bare.db")}
	out, err := cmd.StdoutPipe()
	s.Check(err)
	s.Check(cmd.Start())
	b.Cleanup(func() { _ = cmd.Wait() })
	bareURL, _, err := bufio.NewReader(out).ReadLine()
	s.Check(err)

	var ours, bare, ratios []float64
	for range rounds {
		ours = append(ours, flood(b, s.requests(s.WebhookURL(), perRound, items)))
		bare = append(bare, flood(b, s.requests(string(bareURL), perRound, items)))
		ratios = append(ratios, ours[len(ours)-1]/bare[len(bare)-1])
	}
	if got := s.Query(`SELECT count(*) FROM payloads`)[0]; got != fmt.Sprint(rounds*perRound) {
		b.Errorf("%s payloads are recorded", got)
	}
	ratio := median(ratios) // of neighbouring rounds, as a disk's speed drifts
	figure("Durable 202s a second, 64 connections, 13 KB payloads, no agent running", fmt.Sprintf("%.0f (%.2f×)", median(ours), ratio),
		fmt.Sprintf("%.0f by a handler that checks the signature and group-commits the body", median(bare)),
		"at least 0.7×, and no connection reset", ratio >= 0.7 && !b.Failed())
}

// bareEnv makes the test binary the baseline's server, with its database at that path.
const bareEnv = "LOOP_BENCH_BARE"

func serveBare(path string) {
	db := sqlx.MustOpen("sqlite", "file:"+path+"?_pragma=journal_mode(WAL)&_pragma=synchronous(FULL)&_txlock=immediate")
	db.SetMaxOpenConns(1)
	db.MustExec(`CREATE TABLE bodies (body TEXT)`)
	insert, err := db.Preparex(`INSERT INTO bodies VALUES (CAST(? AS TEXT))`)
	must(err)
	type pending struct {
		body []byte
		done chan struct{}
	}
	queue := make(chan pending, 512)
	go func() {
		for first := range queue {
			group := []pending{first}
			for range len(queue) {
				group = append(group, <-queue)
			}
			tx := db.MustBegin()
			statement := tx.Stmtx(insert)
			for _, p := range group {
				statement.MustExec(p.body)
			}
			must(tx.Commit())
			for _, p := range group {
				close(p.done)
			}
		}
	}()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(err)
	fmt.Printf("http://%s/\n", listener.Addr())
	must(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := bytes.NewBuffer(make([]byte, 0, r.ContentLength+bytes.MinRead))
		_, err := body.ReadFrom(r.Body)
		mac := hmac.New(sha256.New, []byte(harness.Secret))
		mac.Write(body.Bytes())
		if err != nil || r.Header.Get("X-Hub-Signature-256") != "sha256="+hex.EncodeToString(mac.Sum(nil)) {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		p := pending{body.Bytes(), make(chan struct{})}
		queue <- p
		<-p.done
		w.WriteHeader(http.StatusAccepted)
	})))
}

func must(err error) {
	if err != nil {
		panic(err)
	}
}
