package control

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"loop/spec"
	"loop/spec/api"
)

// The bounds of one answer. Sizes are bytes as `loop ticket show` prints them.
const (
	// maxShown leaves room for the heading and the list of images under the
	// 30,000 characters at which agents cut a command's output.
	maxShown = 21_000
	// maxBody and maxRemark keep one long text from filling an answer.
	maxBody    = 13_000
	maxRemark  = 10_000
	maxRemarks = 30
	// maxHunk keeps a comment at the end of a new file from bringing all of that file. maxHunkLine is in characters.
	maxHunk     = 2000
	maxHunkLine = 200
	// frameSize is ample for the fixed words around a remark, and the line that says where it goes on.
	frameSize = 200
)

// reading fills in the thread of one answer to ShowTicket.
type reading struct {
	*call
	shown      *api.Ticket
	all        bool             // outsiders' text is shown too
	whole      bool             // the answer has no bounds
	withImages []authorizedText // whose images to save, the most wanted first
}

func (r *reading) failure(err error) error {
	return githubFailure("read the thread of "+string(r.item), err)
}

// mayShow gives a remark its standing, and reports whether it may be shown.
func (r *reading) mayShow(remark *api.Remark) bool {
	if isEmptyReview(*remark) {
		return false
	}
	*remark = r.withStanding(*remark)
	if remark.Standing == spec.StandingOwn && strings.HasPrefix(remark.Body, spec.Marker+"\n"+spec.StatusMarker) { // it is out of date as soon as it is read
		return false
	}
	if remark.Standing == spec.StandingOutsider && !r.all {
		r.shown.Withheld++
		return false
	}
	return true
}

// partOf returns about size bytes of a text from offset, and where it goes on. Its images go with its first part.
func (r *reading) partOf(text spec.Object, standing spec.Standing, body string, offset, size int) (part string, rest api.Bookmark) {
	if standing == spec.StandingAuthorized && offset == 0 {
		text.On = r.item
		r.withImages = append(r.withImages, authorizedText{text, body})
	}
	offset = min(offset, len(body)) // it may have been edited since
	for offset > 0 && offset < len(body) && !utf8.RuneStart(body[offset]) {
		offset--
	}
	part = cut(body[offset:], size)
	if end := offset + len(part); end < len(body) {
		rest = textBookmark(text, end)
	}
	return part, rest
}

func (r *reading) showBody(offset, size int) {
	r.shown.Body, r.shown.Rest = r.partOf(spec.Object{Kind: spec.ObjectTicket}, r.shown.Standing, r.shown.Body, offset, size)
}

func (r *reading) showRemark(remark api.Remark, offset, size int) {
	remark.Body, remark.Rest = r.partOf(spec.Object{Kind: remark.Kind, ID: remark.ID}, remark.Standing, remark.Body, offset, size)
	r.shown.Thread = append(r.shown.Thread, remark)
}

// room is how many more bytes and remarks fit in an answer.
type room struct{ size, remarks int }

func (m *room) take(size int) bool {
	if size > m.size || m.remarks == 0 {
		return false
	}
	m.size, m.remarks = m.size-size, m.remarks-1
	return true
}

// showNewest shows the newest of the unread remarks that fit. With limitOutsiders,
// outsiders get a third of the room and no more, so that they cannot crowd out anyone else.
func (r *reading) showNewest(ctx context.Context, from threadPosition, limitOutsiders bool) error {
	thread, err := readNewestFirst(ctx, r.opts.GitHub, r.global.RemoteRef(r.item), r.shown.IsPull, from)
	if err != nil {
		return r.failure(err)
	}
	common := room{maxShown - printedSize(r.shown.Title) - printedSize(r.shown.Body), maxRemarks}
	var outsiders room
	if limitOutsiders {
		outsiders = room{common.size / 3, maxRemarks / 3}
		common = room{common.size - outsiders.size, common.remarks - outsiders.remarks}
	}
	longest := min(maxRemark, common.size)
	if r.whole {
		common, longest = room{math.MaxInt, math.MaxInt}, math.MaxInt
	}
	for {
		remark, again, err := thread.next(ctx)
		if err != nil {
			return r.failure(err)
		}
		if remark == nil {
			break
		}
		if !r.mayShow(remark) {
			continue
		}
		left, limit := &common, longest
		ownRoom := limitOutsiders && remark.Standing == spec.StandingOutsider
		if ownRoom {
			left, limit = &outsiders, longest/3
		}
		frame := frameSize + len(r.item) + len(remark.URL) + len(remark.Author) + len(remark.Path)
		if remark.Hunk != "" {
			frame += frameSize + printedSize(remark.Hunk)
		}
		size := max(limit-frame, frameSize)
		if left.take(frame+printedSize(cut(remark.Body, size))) || len(r.shown.Thread) == 0 {
			r.showRemark(*remark, 0, size)
			continue
		}
		r.shown.Older = cmp.Or(r.shown.Older, again.bookmark())
		if !ownRoom {
			break
		}
		outsiders = room{}
	}
	slices.Reverse(r.shown.Thread)
	return nil
}

// showRestOfText shows the next part of one text, and nothing else.
func (r *reading) showRestOfText(ctx context.Context, from bookmark) error {
	if from.text.Kind == spec.ObjectTicket {
		r.showBody(from.offset, maxShown)
		return nil
	}
	r.shown.Body = ""
	var remarks []api.Remark
	var err error
	if from.text.Kind == spec.ObjectComment {
		remarks, err = r.opts.GitHub.ConversationComment(ctx, r.global.RemoteRef(r.item), from.text.ID)
	} else {
		remarks, err = r.opts.GitHub.ReviewRemarks(ctx, r.global.RemoteRef(r.item))
	}
	if err != nil {
		return githubFailure("read that comment", err)
	}
	i := slices.IndexFunc(remarks, func(remark api.Remark) bool { return remark.Kind == from.text.Kind && remark.ID == from.text.ID })
	if i < 0 {
		return fail(api.NotFound, "read the thread again with `loop ticket show`", "%s has no such comment", r.item)
	}
	if r.mayShow(&remarks[i]) {
		r.showRemark(remarks[i], from.offset, maxShown)
	}
	return nil
}

// barSize is what each line gains when it is printed.
const barSize = len("| ")

func printedSize(text string) int { return len(text) + barSize*(strings.Count(text, "\n")+1) }

// cut returns the start of text that takes at most size bytes to print. It ends at a line break, unless that would leave half of them unused.
func cut(text string, size int) string {
	if printedSize(text) <= size {
		return text
	}
	end, left := 0, size-barSize
	for line := range strings.Lines(text) {
		if len(line)+barSize > left {
			break
		}
		end, left = end+len(line), left-len(line)-barSize
	}
	if left > size/2 {
		end = min(end+left-barSize, len(text)-1)
		for !utf8.RuneStart(text[end]) {
			end--
		}
	}
	return text[:end]
}
