package control

import (
	"fmt"
	"math"
	"regexp"
	"strconv"

	"loop/spec"
	"loop/spec/api"
)

// bookmark is an api.Bookmark as the daemon reads it: a place in one text, or else in the thread.
type bookmark struct {
	text    spec.Object // On is not set
	offset  int         // bytes of it that have been shown
	remarks threadPosition
}

// threadPosition marks the older part of a thread, which is still unread. It stays valid when
// comments are deleted: it depends on no one of them, and a deletion only moves the rest to earlier pages.
type threadPosition struct {
	page    int   // the conversation's comments up to this page
	below   int64 // that have a lower id than this,
	reviews int   // and this many of the oldest reviews and inline comments
}

// wholeThread is the position from which nothing has been read.
var wholeThread = threadPosition{math.MaxInt, math.MaxInt64, math.MaxInt}

func (u threadPosition) bookmark() api.Bookmark {
	return api.Bookmark(fmt.Sprintf("older-%d-%d-%d", u.page, u.below, u.reviews))
}

var textNames = map[spec.ObjectKind]string{
	spec.ObjectTicket: "body", spec.ObjectComment: "comment", spec.ObjectInlineComment: "inline", spec.ObjectReview: "review",
}

func textBookmark(text spec.Object, offset int) api.Bookmark {
	return api.Bookmark(fmt.Sprintf("%s-%d-%d", textNames[text.Kind], text.ID, offset))
}

var bookmarkPattern = regexp.MustCompile(`^(?:older-(\d{1,9})|([a-z]+))-(\d{1,19})-(\d{1,9})$`)

func parseBookmark(text api.Bookmark) (bookmark, error) {
	if text == "" {
		return bookmark{}, nil
	}
	if match := bookmarkPattern.FindStringSubmatch(string(text)); match != nil {
		page, _ := strconv.Atoi(match[1])           // 0 for a text
		id, _ := strconv.ParseInt(match[3], 10, 64) // the largest, if it is larger
		count, _ := strconv.Atoi(match[4])          // the pattern bounds it
		if match[1] != "" {
			return bookmark{remarks: threadPosition{page, id, count}}, nil
		}
		for kind, name := range textNames {
			if name == match[2] {
				return bookmark{text: spec.Object{Kind: kind, ID: id}, offset: count}, nil
			}
		}
	}
	return bookmark{}, fail(api.BadRequest, "copy the command that `loop ticket show` printed", "%.80q is not a place to go on from", text)
}
