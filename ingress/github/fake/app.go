package fake

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v4"
)

// App is a GitHub App.
type App struct {
	ID          int64
	Slug, Owner string
	Key         *rsa.PrivateKey
	Public      bool
	Permissions map[string]string // what a new installation gets

	s             *Server
	ownerIsOrg    bool
	code          string // that its manifest can be traded for, once
	installations []*Installation
}

// Installation is an App on one account.
type Installation struct {
	ID int64

	app         *App
	owner       string
	repos       []*Repo
	permissions map[string]string
	tokens      map[string]installationToken
	used        int
	reset       time.Time
}

type installationToken struct {
	expires     time.Time
	permissions map[string]string
}

// AddApp registers an App, with every permission that loop can use.
func (s *Server) AddApp(slug string) *App {
	defer s.lock()()
	return s.addApp(slug, s.options.Login, map[string]string{
		"metadata": "read", "issues": "write", "pull_requests": "write", "contents": "write", "actions": "read", "checks": "read", "statuses": "read",
	})
}

func (s *Server) addApp(slug, owner string, permissions map[string]string) *App {
	key, err := rsa.GenerateKey(rand.Reader, 1024) // GitHub's are longer, and slow to make
	if err != nil {
		panic(err) // it fails only for a size that is too small
	}
	app := &App{ID: int64(1001 + len(s.apps)), Slug: slug, Owner: owner, Key: key, Permissions: permissions, s: s}
	s.apps = append(s.apps, app)
	return app
}

func (s *Server) Apps() []*App {
	defer s.lock()()
	return slices.Clone(s.apps)
}

// PEM is the key as GitHub hands it out.
func (app *App) PEM() string {
	return string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(app.Key)}))
}

// Install makes a new installation on repositories that have one owner.
func (app *App) Install(repos ...*Repo) *Installation {
	defer app.s.lock()()
	return app.install(repos)
}

func (app *App) install(repos []*Repo) *Installation {
	owner, _, _ := strings.Cut(repos[0].name, "/")
	in := &Installation{
		ID: app.s.nextID("installation"), app: app, owner: owner, repos: repos,
		permissions: maps.Clone(app.Permissions), tokens: map[string]installationToken{},
	}
	app.installations = append(app.installations, in)
	return in
}

// Remove uninstalls the App, which ends the installation's tokens.
func (in *Installation) Remove() {
	defer in.app.s.lock()()
	in.app.installations = slices.DeleteFunc(in.app.installations, func(other *Installation) bool { return other == in })
}

func (in *Installation) SetRepos(repos ...*Repo) {
	defer in.app.s.lock()()
	in.repos = repos
}

// SetPermission sets a permission to "read", "write" or "". Tokens that exist keep what they had.
func (in *Installation) SetPermission(name, level string) {
	defer in.app.s.lock()()
	in.permissions[name] = level
}

// SetQuota is Server.SetQuota for the installation's own quota.
func (in *Installation) SetQuota(remaining int, d time.Duration) {
	s := in.app.s
	defer s.lock()()
	in.used, in.reset = s.options.Quota-remaining, s.now().Add(d)
}

// Tokens returns those that were given out and not revoked.
func (in *Installation) Tokens() []string {
	defer in.app.s.lock()()
	return slices.Collect(maps.Keys(in.tokens))
}

func (in *Installation) RevokeTokens() {
	defer in.app.s.lock()()
	clear(in.tokens)
}

func (s *Server) installationOf(token string) *Installation {
	for _, app := range s.apps {
		for _, in := range app.installations {
			if s.now().Before(in.tokens[token].expires) {
				return in
			}
		}
	}
	return nil
}

// actAs makes the server what an installation sees, with its own login, quota and
// repositories, until restore is called. The lock is held all that time.
func (in *Installation) actAs(token string) (restore func()) {
	s := in.app.s
	options, repos, names, tokenGrant, used, reset := s.options, s.repos, s.names, s.grant, s.used, s.reset
	s.options.Token, s.options.Login = token, in.app.Slug+"[bot]"
	s.repos, s.names, s.grant, s.used, s.reset = in.repos, maps.Clone(names), grant{permissions: in.tokens[token].permissions}, in.used, in.reset
	maps.DeleteFunc(s.names, func(_ string, r *Repo) bool { return !slices.Contains(in.repos, r) })
	return func() {
		in.used, in.reset = s.used, s.reset
		s.options.Token, s.options.Login = options.Token, options.Login
		s.repos, s.names, s.grant, s.used, s.reset = repos, names, tokenGrant, used, reset
	}
}

var signedPath = regexp.MustCompile(`^/app$|^/app/installations/(\d+)/access_tokens$|^/(?:repos/([^/]+/[^/]+)|repositories/(\d+))/installation$`)

// serveApps answers what is asked with an App's JWT, or by a browser. For any other request it returns nil.
func (s *Server) serveApps(req *http.Request, token string) *answer {
	path := strings.TrimPrefix(req.URL.Path, "/api/v3")
	match := signedPath.FindStringSubmatch(path)
	if match == nil {
		if strings.HasPrefix(token, "ghs_") && len(s.apps) > 0 && s.installationOf(token) == nil {
			return refuse(http.StatusUnauthorized, "Bad credentials")
		}
		return s.serveManifestFlow(req, path)
	}
	app, refusal := s.signer(token)
	switch installationID, name, repoID := match[1], strings.ToLower(match[2]), match[3]; {
	case app == nil:
		return refusal
	case path == "/app":
		return reply(http.StatusOK, app.json())
	case installationID != "" && req.Method == http.MethodPost:
		return app.newToken(installationID)
	case s.names[name] != nil && !strings.EqualFold(s.names[name].name, name):
		return redirect(http.StatusMovedPermanently, s.names[name].idURL()+"/installation")
	default:
		return app.installationWith(func(r *Repo) bool { return r == s.names[name] || strconv.FormatInt(r.ID, 10) == repoID })
	}
}

// signer returns the App that signed a JWT, or else the refusal.
func (s *Server) signer(token string) (app *App, refusal *answer) {
	var claims jwt.RegisteredClaims
	_, err := jwt.NewParser(jwt.WithValidMethods([]string{"RS256"}), jwt.WithoutClaimsValidation()).ParseWithClaims(token, &claims, func(*jwt.Token) (any, error) {
		i := slices.IndexFunc(s.apps, func(app *App) bool { return strconv.FormatInt(app.ID, 10) == claims.Issuer })
		if i < 0 {
			return nil, jwt.ErrTokenInvalidIssuer
		}
		app = s.apps[i]
		return &app.Key.PublicKey, nil
	})
	switch now := s.now(); {
	case app == nil && claims.Issuer != "":
		return nil, refuse(http.StatusNotFound, "Integration not found")
	case err != nil:
		return nil, refuse(http.StatusUnauthorized, "A JSON web token could not be decoded")
	case !claims.VerifyIssuedAt(now, true) || !claims.VerifyExpiresAt(now, true) || claims.ExpiresAt.After(now.Add(10*time.Minute)):
		return nil, refuse(http.StatusUnauthorized, "The JSON web token is not valid at this time")
	}
	return app, nil
}

func (app *App) page() string { return app.s.root + "/apps/" + app.Slug }

func (app *App) json() object {
	owner := userJSON(app.Owner)
	if app.ownerIsOrg {
		owner["type"] = "Organization"
	}
	return object{"id": app.ID, "slug": app.Slug, "name": app.Slug, "owner": owner, "html_url": app.page(), "permissions": app.Permissions}
}

func (app *App) installationWith(wanted func(*Repo) bool) *answer {
	for _, in := range app.installations {
		if slices.ContainsFunc(in.repos, wanted) {
			return reply(http.StatusOK, object{
				"id": in.ID, "app_id": app.ID, "account": userJSON(in.owner), "permissions": in.permissions,
				"html_url": fmt.Sprintf("%s/settings/installations/%d", app.s.root, in.ID),
			})
		}
	}
	return notFound()
}

func (app *App) newToken(installationID string) *answer {
	for _, in := range app.installations {
		if strconv.FormatInt(in.ID, 10) == installationID {
			token := fmt.Sprintf("ghs_%d_eyJhbGciOiJub25lIn0.eyJ%s.dummy-%s", app.ID, rand.Text(), rand.Text())
			in.tokens[token] = installationToken{app.s.now().Add(time.Hour), maps.Clone(in.permissions)}
			return reply(http.StatusCreated, object{"token": token, "expires_at": in.tokens[token].expires, "permissions": in.permissions})
		}
	}
	return notFound()
}
