package control

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"loop/ingress/github"
	"loop/ingress/github/fake"
	"loop/spec"
	"loop/spec/api"
)

const png = "\x89PNG\r\n\x1a\n"

// withFolder starts an issue whose agent works in a new folder.
func (w *world) withFolder(by string) (issue *fake.Issue, dir string) {
	issue, _ = w.started(by)
	dir = w.t.TempDir()
	w.set(issue, func(it *spec.Item) { it.Session.Dir = dir })
	return issue, dir
}

func (w *world) image(content string) string {
	return "![Image](" + w.hub.Attach(fake.Attachment{Data: []byte(png + content)}) + ")"
}

// images is what the agent of octo/app#1 gets for a ticket.
func (w *world) images(issue *fake.Issue) api.Ticket {
	return must(api.ShowRoute.Call(w.ctx, w.Client, api.ShowRequest{Target: api.Target{Item: string(issue.Ref()), Agent: "octo/app#1"}, All: true, Bounded: true, Images: true}))
}

func (w *world) imageRequests() (n int) {
	for _, request := range w.hub.TakeRequests() {
		if !strings.HasPrefix(request.Path, "/repos") {
			n++
		}
	}
	return n
}

func TestOnlyAuthorizedPeoplesImagesAreFetched(t *testing.T) {
	w := newWorld(t)
	_, dir := w.withFolder(maintainer)
	pull := w.repo.OpenPull(maintainer, fake.Pull{Body: w.image("body")})
	theirs := w.image("theirs")
	pull.Comment(stranger, theirs)
	pull.Comment(bot, spec.Marker+"\n"+theirs)
	pull.Comment(maintainer, fmt.Sprintf("> %s\n\n<img width=\"9\" src=%q />", theirs, w.hub.Attach(fake.Attachment{Data: []byte(png + "comment")})))
	pull.Review(maintainer, fake.Commented, w.image("review"), fake.Inline{Path: "a.go", Body: w.image("inline")})

	w.show(pull.Ref(), true)
	if n := w.imageRequests(); n > 0 {
		t.Errorf("%d were fetched unasked", n)
	}
	for _, fetches := range []int{4, 0} {
		var got []string
		for _, image := range w.images(pull).Images {
			if filepath.Dir(image.File) != filepath.Join(dir, ".loop/images") || filepath.Ext(image.File) != ".png" {
				t.Fatalf("got %+v", image)
			}
			got = append(got, strings.TrimPrefix(string(must(os.ReadFile(image.File))), png))
		}
		if n := w.imageRequests(); strings.Join(got, " ") != "body inline review comment" || n != fetches {
			t.Errorf("saved %q with %d requests", got, n)
		}
	}
	labelled := w.repo.OpenIssue(stranger, "Crash", theirs)
	labelled.Label(maintainer, "loop")
	if got := w.images(labelled).Images; len(got) > 0 || w.imageRequests() > 0 {
		t.Errorf("an outsider's issue has %+v", got)
	}
}

func TestABadImageIsExplainedAndSpoilsNothing(t *testing.T) {
	w := newWorld(t)
	elsewhere := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("%s was fetched", r.URL) }))
	defer elsewhere.Close()
	issue, _ := w.withFolder(maintainer)
	missing := "/user-attachments/assets/00000000-0000-4000-8000-000000000099"
	body := fmt.Sprintf("![](%s) ![](%suser)", elsewhere.URL+missing, w.hub.URL())
	for _, source := range []string{
		strings.TrimSuffix(w.hub.URL(), "/") + missing,
		w.hub.Attach(fake.Attachment{Data: []byte("<html>Sign in</html>")}),
		w.hub.Attach(fake.Attachment{Data: []byte(png + strings.Repeat("x", github.MaxImage))}),
		w.hub.Attach(fake.Attachment{Redirect: elsewhere.URL + missing}),
		w.hub.Attach(fake.Attachment{Redirect: w.hub.URL() + "user"}),
	} {
		body += "![](" + source + ")"
	}
	issue.Comment(maintainer, body+w.image("good"))
	got := w.images(issue).Images
	for i, says := range []string{"404", "not a PNG", "over 10 MB", "redirects away", "redirects away", ""} {
		if len(got) != 6 || !strings.Contains(got[i].Missing, says) || (got[i].File != "") != (says == "") {
			t.Fatalf("image %d does not say %q: %+v", i, says, got)
		}
	}

	for range maxImages / 2 {
		issue.Comment(maintainer, w.image("one")+w.image("two"))
	}
	if got := w.images(issue); len(got.Images) != maxImages || got.ImagesOmitted != 6 {
		t.Errorf("%d are named and %d omitted", len(got.Images), got.ImagesOmitted)
	}
	w.set(issue, func(*spec.Item) {})
	if got := w.images(issue).Images[0]; !strings.Contains(got.Missing, "no folder") {
		t.Errorf("with no folder: %+v", got)
	}
}

func TestNoImageIsWrittenThroughALink(t *testing.T) {
	w := newWorld(t)
	issue, dir := w.withFolder(maintainer)
	issue.Comment(maintainer, w.image("shot"))
	file, outside := w.images(issue).Images[0].File, t.TempDir()
	inside := filepath.Join(dir, ".git")
	must(0, os.Mkdir(inside, 0o700))
	link := func(name, target string) {
		must(0, os.RemoveAll(name))
		must(0, os.Symlink(target, name))
	}
	link(file, filepath.Join(outside, "victim"))
	link(filepath.Join(dir, ".loop/images/.gitignore"), "../../.git/config")
	if got := w.images(issue).Images[0]; got.File != file || !must(os.Lstat(file)).Mode().IsRegular() {
		t.Errorf("over a link: %+v", got)
	}
	for _, c := range [][2]string{{".loop/images", outside}, {".loop/images", "../.git"}, {".loop", outside}, {".loop", ".git"}} {
		link(filepath.Join(dir, c[0]), c[1])
		if got := w.images(issue).Images[0]; !strings.Contains(got.Missing, c[0]+" is a link") {
			t.Errorf("%v: %+v", c, got)
		}
	}
	if written := append(must(os.ReadDir(outside)), must(os.ReadDir(inside))...); len(written) > 0 {
		t.Errorf("wrote %v", written)
	}
}
