package webhook

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"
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
	// maxOrdinary is the size of an ordinary body: it fits the longest comment on the longest
	// description. Such a body never has to wait for disk or memory that a larger one is using.
	maxOrdinary = 1 << 20
	// ordinaryAtOnce is how many ordinary bodies may be read from disk into memory at once.
	// Larger ones are read one at a time, because SQLite copies a payload twice more.
	ordinaryAtOnce = 8
	// maxOnDisk bounds the disk space of all bodies together, not counting the first maxOrdinary bytes of each.
	maxOnDisk = 32 * MaxBody
)

var (
	tooLarge      = &refusal{status: http.StatusRequestEntityTooLarge, reason: "the body is over 25 MB, which GitHub never sends"}
	errNoDiskLeft = errors.New("too many large bodies are waiting on disk")
)

// bodyLimits bounds the disk and memory that all requests together use.
type bodyLimits struct{ disk, ordinary, large *semaphore.Weighted }

func newBodyLimits() *bodyLimits {
	return &bodyLimits{semaphore.NewWeighted(maxOnDisk), semaphore.NewWeighted(ordinaryAtOnce), semaphore.NewWeighted(1)}
}

// body is one request's body. A small one is kept in memory, and any other in a temporary file that is already unlinked.
type body struct {
	limits     *bodyLimits
	inMemory   []byte
	file       *os.File
	size       int64
	diskHeld   int64               // how much of limits.disk it holds
	writeErr   error               // why the file is incomplete, if it is
	memorySlot *semaphore.Weighted // held while the file's content is in memory
}

// read takes in all of r, which is length bytes long, or -1 if that is unknown.
func (limits *bodyLimits) read(r io.Reader, length int64) (*body, *refusal) {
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
	b.inMemory = head.Bytes()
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

// Write never fails, so that the whole body is read and its signature is checked.
// Only a sender who has the secret learns that the disk is full.
func (b *body) Write(p []byte) (int, error) {
	b.size += int64(len(p))
	if b.writeErr == nil {
		b.writeErr = b.writeToFile(p)
		if b.writeErr != nil {
			b.closeFile()
		}
	}
	return len(p), nil
}

func (b *body) writeToFile(p []byte) (err error) {
	if more := b.size - maxOrdinary - b.diskHeld; more > 0 {
		if !b.limits.disk.TryAcquire(more) {
			return errNoDiskLeft
		}
		b.diskHeld += more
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

// load returns the content of a body whose signature is right. One that is on disk first waits for room in memory.
func (b *body) load(ctx context.Context) ([]byte, error) {
	if b.file == nil {
		return b.inMemory, b.writeErr
	}
	slot := b.limits.ordinary
	if b.size > maxOrdinary {
		slot = b.limits.large
	}
	if err := slot.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	b.memorySlot = slot
	content := make([]byte, b.size)
	_, err := b.file.ReadAt(content, 0)
	return content, err
}

// freeMemory returns to the system the memory that copies of a large body have
// used. Otherwise the next copies would add to it.
func (b *body) freeMemory() {
	if b.memorySlot == b.limits.large {
		debug.FreeOSMemory()
	}
}

func (b *body) close() {
	b.closeFile()
	b.freeMemory()
	if b.memorySlot != nil {
		b.memorySlot.Release(1)
	}
}

func (b *body) closeFile() {
	if b.file != nil {
		b.file.Close()
	}
	b.limits.disk.Release(b.diskHeld)
	b.file, b.diskHeld = nil, 0
}

// formPayload decodes a form's payload field, and no other.
func formPayload(form []byte) ([]byte, error) {
	for field := range bytes.SplitSeq(form, []byte("&")) {
		if value, ok := bytes.CutPrefix(field, []byte("payload=")); ok {
			payload, err := url.QueryUnescape(string(value))
			if err != nil {
				return nil, errors.New("the form's payload has a % without two hex digits")
			}
			return []byte(payload), nil
		}
	}
	return nil, errors.New("the form has no payload field: send JSON as Content-Type application/json")
}
