package workspace_test

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"loop/spec"
)

// addLibrary makes the repository octo/NAME, with a large file and these submodules, and returns its author's checkout.
func (w *world) addLibrary(name string, submodules ...string) string {
	remote, dir := filepath.Join(w.home, "hub/octo", name+".git"), filepath.Join(w.home, name)
	w.git(w.home, "init", "--bare", remote)
	w.git(w.home, "clone", remote, dir)
	w.write(dir, "large", noise())
	w.addSubmodules(dir, submodules...)
	w.commit(dir)
	w.git(dir, "push", "origin", "trunk")
	return dir
}

func (w *world) addSubmodules(dir string, names ...string) {
	for _, name := range names {
		w.git(dir, "-c", "protocol.file.allow=always", "submodule", "add", "../"+name+".git", "libs/"+name)
	}
}

func TestPrivateSubmodulesAreCheckedOutAndDownloadedOnce(t *testing.T) {
	w := newWorld(t)
	w.addLibrary("inner")
	w.addLibrary("one", "inner")
	two := w.addLibrary("two")
	w.addSubmodules(w.author, "one", "two")
	w.publish("trunk")
	sent := w.countingServer()

	for _, item := range []spec.Ref{issue, "octo/app#8"} {
		sent.Store(0)
		got := w.prepare(item, "")
		w.equal("stale submodules", got.StaleSubmodules, false)
		w.equal("the nested submodule is there", exists(filepath.Join(got.Dir, "libs/one/libs/inner/large")), true)
		w.equal("status", w.git(got.Dir, "status", "--porcelain"), "")
		w.equal("much was downloaded", sent.Load() > 100<<10, item == issue)
	}
	w.must(w.Remove(t.Context(), issue, false))

	w.commit(two)
	w.git(two, "push", "origin", "trunk")
	w.git(filepath.Join(w.author, "libs/two"), "pull")
	w.publish("trunk")
	later := w.prepare("octo/app#8", "")
	w.equal("after the base moved a submodule", later.Checkout, spec.Checkout{Branch: "loop/8", Base: "trunk", Updated: "trunk", StaleSubmodules: true})
	w.git(filepath.Join(later.Dir, "libs/one"), "fsck") // it needs nothing of the item that is gone
}

func TestASubmoduleElsewhereGetsNoTokenAndStopsNothing(t *testing.T) {
	w := newWorld(t)
	other, requests := w.elsewhere()
	w.addLibrary("one")
	w.addSubmodules(w.author, "one")
	w.git(w.author, "config", "--file", ".gitmodules", "submodule.libs/one.url", other+"/octo/one.git")
	w.publish("trunk")
	w.countingServer()
	w.equal("stale submodules", w.prepare(issue, "").StaleSubmodules, true)
	w.equal("the other host was asked", requests.Load() > 0, true)
	w.must(w.Remove(t.Context(), issue, false))
}

func TestAForkCannotChooseWhichSubmodulesAreFetched(t *testing.T) {
	w := newWorld(t)
	w.addLibrary("one")
	w.addLibrary("secret")
	w.addSubmodules(w.author, "one")
	w.publish("trunk")
	w.publish("refs/pull/9/head")
	w.addSubmodules(w.author, "secret")
	w.publish("refs/pull/10/head")
	w.countingServer()
	w.pull = spec.Ticket{Branch: "patch-1", Base: "trunk", Fork: true, HeadRepo: "fan/app"}

	w.equal("the base's own submodule", exists(filepath.Join(w.prepare(pull, pull).Dir, "libs/one/large")), true)
	got := w.prepare("octo/app#10", "octo/app#10")
	w.equal("the one that the fork added", exists(filepath.Join(got.Dir, "libs/secret/large")), false)
	w.equal("stale submodules", got.StaleSubmodules, true)
}

// lfsStore is the least of a Git LFS server.
type lfsStore struct {
	objects   sync.Map
	downloads atomic.Int32
}

func (s *lfsStore) ServeHTTP(rw http.ResponseWriter, r *http.Request) {
	type action struct {
		Href string `json:"href"`
	}
	var batch struct {
		Operation string `json:"operation,omitempty"`
		Objects   []struct {
			OID     string            `json:"oid"`
			Size    int               `json:"size"`
			Actions map[string]action `json:"actions"`
		} `json:"objects"`
	}
	switch name := path.Base(r.URL.Path); {
	case name == "batch":
		_ = json.NewDecoder(r.Body).Decode(&batch)
		for i, object := range batch.Objects {
			batch.Objects[i].Actions = map[string]action{batch.Operation: {"http://" + r.Host + path.Dir(r.URL.Path) + "/" + object.OID}}
		}
		rw.Header().Set("Content-Type", "application/vnd.git-lfs+json")
		_ = json.NewEncoder(rw).Encode(batch)
	case r.Method == http.MethodPut:
		content, _ := io.ReadAll(r.Body)
		s.objects.Store(name, content)
	default:
		content, found := s.objects.Load(name)
		if !found {
			http.NotFound(rw, r)
			return
		}
		s.downloads.Add(1)
		_, _ = rw.Write(content.([]byte))
	}
}

func TestGitLFSWorksInAPrivateRepository(t *testing.T) {
	w := newWorld(t)
	var store lfsStore
	github := w.server(func(rw http.ResponseWriter, r *http.Request) bool {
		if !private(rw, r) {
			return false
		}
		forLFS := strings.Contains(r.URL.Path, "/info/lfs/")
		if forLFS {
			store.ServeHTTP(rw, r)
		}
		return !forLFS
	})
	w.connect(github, github)
	// People and agents sign in by themselves. The operator has never run `git lfs install`.
	signedIn := "credential.helper=!f() { echo username=u; echo password=" + token + "; }; f"
	w.git(w.remote, "config", "http.receivepack", "true")
	w.git(w.author, "remote", "set-url", "origin", github+"/octo/app.git")
	w.git(w.author, "lfs", "install", "--local")
	w.git(w.author, "lfs", "track", "*.bin")
	w.write(w.author, "art.bin", "the first picture")
	w.commit(w.author)
	w.git(w.author, "-c", signedIn, "push", "origin", "trunk")

	dir := w.prepare(issue, "").Dir
	w.equal("the file", w.read(dir, "art.bin"), "the first picture")
	second := w.prepare("octo/app#8", "").Dir
	w.must(os.Remove(filepath.Join(second, "art.bin")))
	w.git(second, "checkout", "art.bin")
	w.equal("the file in a second checkout", w.read(second, "art.bin"), "the first picture")
	w.equal("downloads", store.downloads.Load(), int32(1))

	w.write(dir, "art.bin", "the agent's picture")
	w.commit(dir)
	w.equal("a pointer is committed", strings.HasPrefix(w.git(dir, "show", "HEAD:art.bin"), "version https://git-lfs"), true)
	w.must(w.Save(t.Context(), issue))
	w.must(os.RemoveAll(dir))
	w.prepare(issue, "")
	w.equal("the file after the folder came back", w.read(dir, "art.bin"), "the agent's picture")

	w.git(dir, "-c", signedIn, "push")
	w.git(w.author, "-c", signedIn, "pull", "origin", "loop/7")
	w.equal("what a person gets", w.read(w.author, "art.bin"), "the agent's picture")
	w.must(w.Remove(t.Context(), issue, false))
}
