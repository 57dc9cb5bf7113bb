package spec_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"loop/spec"
)

func TestParseObject(t *testing.T) {
	on := func(kind spec.ObjectKind, id int64) spec.Object {
		return spec.Object{Kind: kind, On: "octo/app#7", ID: id}
	}
	ticket := on(spec.ObjectTicket, 0)
	for text, want := range map[string]spec.Object{
		"7":                            ticket,
		" #7\n":                        ticket,
		"Octo/App#7":                   ticket,
		"a/a.js#12":                    {Kind: spec.ObjectTicket, On: "a/a.js#12"},
		"github.com/octo/app/issues/7": ticket,

		"https://github.com/octo/app/pull/7/files?w=1":             ticket,
		"https://github.com/octo/app/issues/7#event-1":             ticket,
		"http://127.0.0.1:80/octo/app/issues/7#issuecomment-5":     on(spec.ObjectComment, 5),
		"https://github.com/octo/app/pull/7#discussion_r5":         on(spec.ObjectInlineComment, 5),
		"https://github.com/octo/app/pull/7/files#r5":              on(spec.ObjectInlineComment, 5),
		"https://github.com/octo/app/pull/7#pullrequestreview-555": on(spec.ObjectReview, 555),
	} {
		if got, err := spec.ParseObject(text, []string{"octo/app"}); got != want || err != nil {
			t.Errorf("%q: %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestParseObjectSaysWhatToWrite(t *testing.T) {
	for _, text := range []string{"", "0", "-1", "07", "1234567890", "octo/app", "octo/..#7", "-o/app#7", "a b/c#7", "https://github.com/octo/app/commit/7"} {
		if got, err := spec.ParseObject(text, []string{"octo/app"}); err == nil || !strings.Contains(err.Error(), "write owner/repo#7") {
			t.Errorf("%q: %v, %v", text, got, err)
		}
	}
	for want, repos := range map[string][]string{"write owner/repo#3": nil, "any of a/b, c/d: write a/b#3": {"a/b", "c/d"}} {
		if _, err := spec.ParseObject("3", repos); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with %v: %v", repos, err)
		}
	}
}

func TestAnObjectIsReadBackFromItsURL(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		repo := rapid.StringMatching(`\w[\w-]*/[\w.-]+`).Filter(spec.ValidRepo).Draw(t, "repo")
		want := spec.Object{
			Kind: rapid.SampledFrom([]spec.ObjectKind{spec.ObjectTicket, spec.ObjectComment, spec.ObjectInlineComment, spec.ObjectReview}).Draw(t, "kind"),
			On:   spec.NewRef(repo, rapid.IntRange(1, 999_999_999).Draw(t, "number")),
		}
		if want.Kind != spec.ObjectTicket {
			want.ID = rapid.Int64Range(1, 1e18-1).Draw(t, "id")
		}
		if got, err := spec.ParseObject(want.URL("https://git.example/"), nil); got != want {
			t.Fatalf("%v, %v; want %v", got, err, want)
		}
	})
}

func FuzzParseObject(f *testing.F) {
	for _, seed := range []string{"7", "A/b.js#12", "h/a/b/pull/1/files#r2", "https://h/a/%2e%2e/issues/1#issuecomment-3"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		object, err := spec.ParseObject(text, []string{"octo/app"})
		if err != nil {
			return
		}
		if ref := object.On; !spec.ValidRepo(ref.Repo()) || ref.Number() < 1 || spec.NewRef(ref.Repo(), ref.Number()) != ref {
			t.Fatalf("%q gave the ref %q", text, ref)
		}
		if again, err := spec.ParseObject(object.URL("https://github.com"), nil); again != object {
			t.Fatalf("%v came back as %v, %v", object, again, err)
		}
	})
}
