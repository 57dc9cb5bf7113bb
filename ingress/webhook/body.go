package webhook

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"runtime/debug"

	"golang.org/x/sync/semaphore"
)

const (
	// MaxBody is the largest payload that GitHub sends.
	MaxBody = 25 << 20
	// maxUnverified is the most that a request holds in memory before its
	// signature is known to be right. Nearly all payloads fit; the others wait on disk.
	maxUnverified = 64 << 10
	// maxOrdinary fits the longest comment on the longest description. A body
	// up to this size never waits for a larger one, for disk or for memory.
	maxOrdinary = 1 << 20
	// ordinaryAtOnce is how many of those come from disk into memory together.
	// Larger ones come singly, because SQLite copies a payload twice more.
	ordinaryAtOnce = 8
	// maxSpooled bounds the disk that all bodies together take beyond maxOrdinary each.
	maxSpooled = 32 * MaxBody
)

var (
	tooLarge     = &refusal{status: http.StatusRequestEntityTooLarge, reason: "the body is over 25 MB, which GitHub never sends"}
	errSpoolFull = errors.New("too many large bodies are waiting on disk")
)

// bodies bounds what all requests together hold.
type bodies struct{ disk, ordinary, large *semaphore.Weighted }

func newBodies() *bodies {
	return &bodies{semaphore.NewWeighted(maxSpooled), semaphore.NewWeighted(ordinaryAtOnce), semaphore.NewWeighted(1)}
}

// body is one request's: in memory if small, else in a file with no name.
type body struct {
	limits  *bodies
	small   []byte
	file    *os.File
	size    int64
	charged int64               // to limits.disk
	lost    error               // why the file is incomplete
	turn    *semaphore.Weighted // held while the file's content is in memory
}

// read takes in all of r, which is length bytes long, or -1 if that is unknown.
func (limits *bodies) read(r io.Reader, length int64) (*body, *refusal) {
	b := &body{limits: limits}
	var head bytes.Buffer
	var err error
	if length <= maxUnverified {
		head.Grow(int(max(length, 0)) + bytes.MinRead)
		_, err = head.ReadFrom(io.LimitReader(r, maxUnverified))
	}
	if err == nil && (length > maxUnverified || head.Len() == maxUnverified) {
		_, err = io.Copy(b, io.LimitReader(io.MultiReader(&head, r), MaxBody+1))
	}
	b.small = head.Bytes()
	switch {
	case err != nil:
		b.close()
		return nil, &refusal{http.StatusBadRequest, "the body did not arrive whole", err}
	case b.size > MaxBody:
		b.close()
		return nil, tooLarge
	}
	return b, nil
}

// Write never fails, so that the signature is still checked: only a sender who
// has the secret is told of a full disk.
func (b *body) Write(p []byte) (int, error) {
	b.size += int64(len(p))
	if b.lost == nil {
		if b.lost = b.spool(p); b.lost != nil {
			b.closeFile()
		}
	}
	return len(p), nil
}

func (b *body) spool(p []byte) (err error) {
	if more := b.size - maxOrdinary - b.charged; more > 0 {
		if !b.limits.disk.TryAcquire(more) {
			return errSpoolFull
		}
		b.charged += more
	}
	if b.file == nil {
		if b.file, err = os.CreateTemp("", "loop-webhook-"); err != nil {
			return err
		}
		if err := os.Remove(b.file.Name()); err != nil {
			return err
		}
	}
	_, err = b.file.Write(p)
	return err
}

// load returns a verified body, after waiting for its turn if it is on disk.
func (b *body) load(ctx context.Context) ([]byte, error) {
	if b.file == nil {
		return b.small, b.lost
	}
	turn := b.limits.ordinary
	if b.size > maxOrdinary {
		turn = b.limits.large
	}
	if err := turn.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	b.turn = turn
	content := make([]byte, b.size)
	_, err := b.file.ReadAt(content, 0)
	return content, err
}

// shed gives back the garbage that a large body has caused, or the next
// copies would come on top of it.
func (b *body) shed() {
	if b.turn == b.limits.large {
		debug.FreeOSMemory()
	}
}

func (b *body) close() {
	b.closeFile()
	b.shed()
	if b.turn != nil {
		b.turn.Release(1)
	}
}

func (b *body) closeFile() {
	if b.file != nil {
		b.file.Close()
	}
	b.limits.disk.Release(b.charged)
	b.file, b.charged = nil, 0
}
