package github

import (
	"context"
	"crypto/rsa"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/bradleyfalzon/ghinstallation/v2"
	"github.com/golang-jwt/jwt/v4"
	gh "github.com/google/go-github/v66/github"
)

// App is a GitHub App that a client acts as.
type App struct {
	ID      int64
	Key     *rsa.PrivateKey
	OnToken func(token ...string) // is given each installation token before it is used; may be nil
}

// app makes the requests that an App signs itself. They find its installations, and get their tokens.
type app struct {
	App
	transport *transport
	api       *gh.Client
	about     atomic.Pointer[gh.App] // nil until known
	known     *installations
}

func newApp(settings App, t *transport, previous *app) *app {
	a := &app{App: settings, transport: t, known: &installations{own: allowance{whose: " for the App"}}}
	if previous != nil && previous.ID == a.ID {
		a.known = previous.known // a token outlives the key that asked for it
	}
	a.api = newAPI(t.base, roundTripFunc(func(req *http.Request) (*http.Response, error) {
		return a.signing().RoundTrip(req.Clone(req.Context())) // it writes to the request
	}))
	return a
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(req *http.Request) (*http.Response, error) { return f(req) }

// signing returns a new transport each time, because ghinstallation writes to it without a lock.
func (a *app) signing() *ghinstallation.AppsTransport {
	signing, _ := ghinstallation.NewAppsTransportWithOptions(roundTripFunc(a.sendSigned), a.ID, ghinstallation.WithSigner(a)) // it has its signer
	signing.BaseURL = a.transport.base.String()
	return signing
}

// Sign dates a JWT by GitHub's clock once that is known, since GitHub refuses one from a machine whose clock is off.
func (a *app) Sign(claims jwt.Claims) (string, error) {
	now := a.githubNow()
	if dated, ok := claims.(*jwt.RegisteredClaims); ok {
		dated.IssuedAt, dated.ExpiresAt = jwt.NewNumericDate(now.Add(-time.Minute)), jwt.NewNumericDate(now.Add(5*time.Minute))
	}
	return ghinstallation.NewRSASigner(jwt.SigningMethodRS256, a.Key).Sign(claims)
}

func (a *app) githubNow() time.Time {
	if now, known := a.transport.pace.clock(); known {
		return now
	}
	return a.transport.pace.now()
}

func (a *app) sendSigned(req *http.Request) (*http.Response, error) {
	if !a.transport.isOwnHost(req.URL) {
		return nil, fmt.Errorf("refused to sign in as the App at %s, which is not github.baseURL", req.URL.Host)
	}
	token := strings.TrimPrefix(req.Header.Get("Authorization"), "Bearer ")
	req.Header.Del("Authorization") // so that no error holds it
	req.Header.Set("User-Agent", userAgent)
	return a.transport.sendInTurn(req.WithContext(context.WithValue(req.Context(), onlyReads{}, true)), token, &a.known.own)
}

// ask makes a signed request. A refusal tells GitHub's time, so a second try may succeed.
func (a *app) ask(request func() error) error {
	err := request()
	if Status(err) == http.StatusUnauthorized {
		err = request()
	}
	refusal := refusalIn(err)
	noSuchApp := Status(err) == http.StatusNotFound && refusal.Message == "Integration not found"
	if Status(err) != http.StatusUnauthorized && !noSuchApp {
		return explain(err)
	}
	return refusedWith(http.StatusUnauthorized, fmt.Sprintf("GitHub refused the key of App %d (%s): "+
		"check github.app.id, and that github.app.privateKeyFile is a key that this App's settings page still lists", a.ID, reasons(refusal)))
}

// refusedWith is an error of loop's own that counts as GitHub's refusal with that status.
func refusedWith(status int, message string) error {
	return &explained{&gh.ErrorResponse{Response: &http.Response{StatusCode: status}}, message}
}

// describe asks GitHub about the App.
func (a *app) describe(ctx context.Context) (about *gh.App, err error) {
	err = a.ask(func() (err error) {
		about, _, err = a.api.Apps.Get(ctx, "")
		return err
	})
	if err == nil {
		a.about.Store(about)
	}
	return about, err
}

// identity is describe, asked once.
func (a *app) identity(ctx context.Context) (*gh.App, error) {
	if about := a.about.Load(); about != nil {
		return about, nil
	}
	return a.describe(ctx)
}

// newToken returns a new token of an installation, and how long it lasts.
func (a *app) newToken(ctx context.Context, installation int64) (token string, life time.Duration, err error) {
	source := ghinstallation.NewFromAppsTransport(a.signing(), installation)
	err = a.ask(func() (err error) {
		token, err = source.Token(ctx)
		failure, ok := errors.AsType[*ghinstallation.HTTPError](err)
		switch {
		case !ok:
			return err
		case failure.Response == nil:
			return failure.RootCause
		}
		defer failure.Response.Body.Close()
		return gh.CheckResponse(failure.Response)
	})
	if err != nil {
		return "", 0, err
	}
	if token == "" {
		return "", 0, errors.New("GitHub's answer has no token for the App: check github.baseURL and any proxy")
	}
	if a.OnToken != nil {
		a.OnToken(token)
	}
	expires, _, _ := source.Expiry() // it fails only without a token
	return token, expires.Sub(a.githubNow()), nil
}

// InstallURL is the page on which an App is installed, given the App's own page.
func InstallURL(appPage string) string { return appPage + "/installations/new" }
