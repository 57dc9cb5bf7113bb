package github

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"loop/spec"
)

const (
	// renewEarly leaves git the time to use a token that it was given.
	renewEarly = 10 * time.Minute
	// askAgainAfter spaces out the questions that a failure leads to: where the App is installed, and for a token.
	askAgainAfter = time.Minute
)

// installation is an App on one account. It has a token and a quota of its own.
type installation struct {
	id        int64
	allowance allowance
	renewing  *semaphore.Weighted

	// The lock of installations guards the rest.
	permissions  map[string]string
	token        string
	fresh, valid spec.Wait // until the token is renewed, and until it ends
}

// installations is what is known of where an App is installed. It lasts through reloads.
type installations struct {
	own allowance // of the requests that the App signs itself

	mu        sync.Mutex
	byAddress map[string]coverage // by "repos/OWNER/NAME" or "repositories/ID"
	latest    *installation       // the one that was used last
}

// coverage says which installation a repository was in.
type coverage struct {
	installation *installation
	recent       spec.Wait
}

func repoAddress(repo string) string { return "repos/" + strings.ToLower(repo) }

func (k *installations) at(address string) coverage {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.byAddress[address]
}

// all returns them in the order of their ids.
func (k *installations) all() (all []*installation) {
	k.mu.Lock()
	defer k.mu.Unlock()
	for _, c := range k.byAddress {
		all = append(all, c.installation)
	}
	slices.SortFunc(all, func(a, b *installation) int { return cmp.Compare(a.id, b.id) })
	return slices.Compact(all)
}

func (k *installations) forget(in *installation) {
	k.mu.Lock()
	defer k.mu.Unlock()
	maps.DeleteFunc(k.byAddress, func(_ string, c coverage) bool { return c.installation == in })
}

// dropToken forgets a token that GitHub refused, unless another request has already replaced it.
func (k *installations) dropToken(in *installation, token string) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if in.token == token {
		in.fresh, in.valid = spec.Wait{}, spec.Wait{}
	}
}

// installationAnswer is GitHub's description of an installation.
type installationAnswer struct {
	ID          int64
	Account     struct{ Login string }
	Permissions map[string]string
	Page        string `json:"html_url"`
}

func (k *installations) record(address string, answer installationAnswer, now time.Time) *installation {
	k.mu.Lock()
	defer k.mu.Unlock()
	in := &installation{id: answer.ID, allowance: allowance{whose: " for " + answer.Account.Login}, renewing: semaphore.NewWeighted(1)}
	for _, c := range k.byAddress {
		if c.installation.id == answer.ID {
			in = c.installation
		}
	}
	if !maps.Equal(in.permissions, answer.Permissions) { // a token keeps those that it was made with
		in.permissions, in.fresh = answer.Permissions, spec.Wait{}
	}
	if k.byAddress == nil {
		k.byAddress = map[string]coverage{}
	}
	k.byAddress[address] = coverage{in, spec.WaitFor(now, askAgainAfter)}
	return in
}

// now has no monotonic reading, which would stand still while the machine sleeps and the token runs out.
func (a *app) now() time.Time { return a.transport.pace.now().Round(0) }

// lookUp asks GitHub which installation has the repository at address.
func (a *app) lookUp(ctx context.Context, address string) (in *installation, answer installationAnswer, err error) {
	err = a.ask(func() error {
		req, err := a.api.NewRequest(http.MethodGet, address+"/installation", nil)
		if err == nil {
			_, err = a.api.Do(ctx, req, &answer)
		}
		return err
	})
	if err == nil {
		return a.known.record(address, answer, a.now()), answer, nil
	}
	if Status(err) != http.StatusNotFound {
		return nil, answer, err
	}
	a.known.mu.Lock()
	delete(a.known.byAddress, address)
	a.known.mu.Unlock()
	return nil, answer, a.notInstalled(ctx, address)
}

func (a *app) notInstalled(ctx context.Context, address string) error {
	about, err := a.identity(ctx)
	if err != nil {
		return err
	}
	// A 404 under a name would pass for a deleted issue or comment. An id is asked for to learn whether its repository is gone.
	repo, byName := strings.CutPrefix(address, "repos/")
	status := http.StatusForbidden
	if !byName {
		repo, status = "the repository with the id "+strings.TrimPrefix(address, "repositories/"), http.StatusNotFound
	}
	return refusedWith(status, fmt.Sprintf("the App %s is not installed on %s, or there is no such repository: install it at %s",
		about.GetSlug(), repo, InstallURL(about.GetHTMLURL())))
}

// tokenAt returns the installation that has the repository at address, and its token.
func (a *app) tokenAt(ctx context.Context, address string) (in *installation, token string, err error) {
	in = a.known.at(address).installation
	if in != nil {
		if token, err = a.tokenOf(ctx, in); Status(err) != http.StatusNotFound {
			return in, token, err
		}
		a.known.forget(in) // it was removed, and the App may have been installed again
	}
	if in, _, err = a.lookUp(ctx, address); err != nil {
		return nil, "", err
	}
	token, err = a.tokenOf(ctx, in)
	return in, token, err
}

// tokenOf renews an installation's token if that is due. While renewing fails, the old one serves until it ends.
func (a *app) tokenOf(ctx context.Context, in *installation) (string, error) {
	if err := in.renewing.Acquire(ctx, 1); err != nil {
		return "", err
	}
	defer in.renewing.Release(1)
	k := a.known
	k.mu.Lock()
	k.latest = in
	old, fresh, valid := in.token, in.fresh.Left(a.now()) > 0, in.valid.Left(a.now()) > 0
	k.mu.Unlock()
	if fresh {
		return old, nil
	}
	if valid {
		ctx = spec.WithoutWaiting(ctx)
	}
	token, life, err := a.newToken(ctx, in.id)
	k.mu.Lock()
	defer k.mu.Unlock()
	switch now := a.now(); {
	case err == nil:
		in.token, in.fresh, in.valid = token, spec.WaitFor(now, max(life-renewEarly, life/2)), spec.WaitFor(now, life)
	case in.valid.Left(now) > 0:
		in.fresh = spec.WaitFor(now, min(askAgainAfter, in.valid.Left(now)))
		a.transport.pace.log.Warn("the App's token"+in.allowance.whose+" was not renewed, so the old one stays", "err", err)
	default:
		return "", err
	}
	return in.token, nil
}
