package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"loop/cmd/loop/daemon"
	"loop/ingress/github"
	"loop/spec/config"
	"loop/spec/host"
	"loop/tmux/workspace"
)

const (
	fixReachGitHub = "check the network and github.baseURL, then try again"
	fixTokenAccess = "give the token write access to its issues and pull requests"
)

func (d *doctor) checkGitHub() {
	check, app := "token", d.cfg.GitHub.App
	if app != nil {
		check = "app"
		if key, _ := app.ReadKey(); key.Exposed { // Connect reports a bad one
			d.note(checkWarn, check, app.PrivateKeyFile+" is open to other users", "chmod 600 "+shellWord(app.PrivateKeyFile))
		}
	}
	if _, err := d.boundary.Transport(); d.failIf("env file", err) {
		return
	}
	client, err := daemon.Connect(d.ctx, d.cfg, d.boundary, nil, slog.New(slog.DiscardHandler))
	if d.failIf(check, err) {
		return
	}
	ctx, cancel := context.WithTimeout(d.ctx, checkLimit)
	defer cancel()
	login, err := client.Login(ctx)
	switch {
	case app == nil && github.Status(err) == http.StatusUnauthorized:
		d.fail(check, err.Error(), d.fixTokenVariable())
		return
	case err != nil:
		d.failRequest(check, err)
		return
	case d.cfg.LacksUsers(login):
		d.fail(check, "loop posts as an app, so nobody is authorized by default", "list the people who may steer agents in authorizedUsers")
	case app != nil:
		d.pass(check, "loop posts as "+login)
	default:
		d.pass(check, "belongs to "+cmp.Or(login, "an app"))
	}
	d.inEachScope(func(scope config.Scope) {
		if scope.OnlySelfCanAnswer(login) {
			d.note(checkWarn, "users", daemon.SelfAnswers(login), daemon.FixSelfAnswers)
		}
	})
	for _, repo := range d.cfg.Repos {
		d.checkRepo(client, repo)
	}
}

// fixTokenVariable names the variable that a refused token came from, since `gh auth login` cannot help while it is set.
// On an Enterprise Server it is often the one that holds github.com's token.
func (d *doctor) fixTokenVariable() string {
	names := d.cfg.GitHub.TokenEnv
	switch i := slices.IndexFunc(names, func(name string) bool { return strings.TrimSpace(d.boundary.Getenv(name)) != "" }); {
	case i < 0:
		return "" // it is gh's
	case i == 0:
		return fmt.Sprintf("it came from %s, which comes before gh's sign-in: correct that, or unset it", names[0])
	default:
		return fmt.Sprintf("it came from %s, which comes before gh's sign-in: unset that, or put a token for %s in %s", names[i], d.cfg.WebURL(), names[0])
	}
}

func (d *doctor) failRequest(name string, err error) {
	if github.Status(err) == http.StatusUnauthorized || github.Status(err) == http.StatusForbidden {
		d.failIf(name, err)
		return
	}
	d.fail(name, err.Error(), fixReachGitHub)
}

func (d *doctor) checkRepo(client *github.Client, name string) {
	ctx, cancel := context.WithTimeout(d.ctx, checkLimit)
	defer cancel()
	repo, err := client.Repo(ctx, name)
	switch {
	case github.Status(err) == http.StatusNotFound:
		d.fail("repo", name+" does not exist, or the token cannot see it", "correct its name, or "+fixTokenAccess)
		return
	case err != nil:
		d.failRequest("repo", err)
		return
	case repo.GetArchived():
		d.fail("repo", name+" is archived, so nothing can be posted", "unarchive it, or remove it from repos")
	case d.cfg.GitHub.App == nil && repo.Permissions["pull"] && !repo.Permissions["push"]: // an app's token reports neither
		d.note(checkWarn, "repo", name+" is read-only for the token, so agents cannot open pull requests from its branches", fixTokenAccess)
	case !strings.EqualFold(repo.GetFullName(), name):
		d.note(checkWarn, "repo", name+" is now "+repo.GetFullName(), "change it in repos")
	case !repo.GetHasIssues():
		d.note(checkWarn, "repo", name+" has issues turned off, so only pull requests can be labelled", "turn them on in its settings")
	default:
		d.pass("repo", name)
	}

	own := d.cfg.For(name) // before it takes its present name
	name = cmp.Or(strings.ToLower(repo.GetFullName()), name)
	if access, err := client.Access(ctx, repo); err != nil {
		d.failRequest("access", err)
	} else {
		d.reportAccess(name, access)
	}
	switch _, err := client.Get(ctx, "repos/"+name+"/labels/"+url.PathEscape(own.Label), ""); {
	case github.Status(err) == http.StatusNotFound:
		d.note(checkWarn, "label", fmt.Sprintf("%s has no label %q", name, own.Label),
			fmt.Sprintf("create it at %s/%s/labels, or run: gh label create %s --repo %[1]s/%[2]s", d.cfg.WebURL(), name, shellWord(own.Label)))
	case err != nil:
		d.failRequest("label", err)
	default:
		d.pass("label", fmt.Sprintf("%s has %q", name, own.Label))
	}
	if own.Workspace.Mode == "worktree" {
		d.checkClone(ctx, client, own, name)
	}
}

func (d *doctor) reportAccess(repo string, access github.Access) {
	for _, p := range access.Missing {
		status, fix := checkFail, "give the token that permission"
		if p.Optional {
			status = checkWarn
		}
		if d.cfg.GitHub.App != nil {
			fix = "add it under Permissions in the App's settings, then accept the change at " + access.Page
		}
		d.note(status, "access", fmt.Sprintf("%s: loop lacks %s, which is for %s", repo, p, p.For), fix)
	}
	switch {
	case access.MissingScope:
		d.fail("access", repo+": the token lacks the scope repo", "add it to the token, or run `gh auth refresh --scopes repo`")
	case len(access.Missing) > 0:
	case access.WritesUnseen:
		d.pass("access", repo+": loop may read all that it needs; GitHub does not say whether this token may write")
	default:
		d.pass("access", repo+": loop has the permissions that it needs")
	}
}

func (d *doctor) checkClone(ctx context.Context, client *github.Client, own *config.Config, repo string) {
	token := func(repo string) (string, error) { return client.TokenFor(ctx, repo) }
	workspaces := workspace.New(workspace.Options{Config: own, Env: d.boundary.ForGit(), Token: token})
	reader := "the token"
	if d.cfg.GitHub.App != nil {
		reader = "the App"
	}
	switch branch, err := workspaces.Check(ctx, repo); {
	case errors.Is(err, workspace.ErrEmpty):
		d.fail("clone", repo+" is empty", "push a first commit to its default branch")
	case errors.Is(err, host.ErrBranchClash), errors.Is(err, host.ErrNoBase):
		d.failIf("branch", err)
	case err != nil:
		d.fail("clone", err.Error(), "give "+reader+" read access to its contents, or correct workspace.cloneURL")
	case d.lacksPushCredentials(own.Workspace.CloneURL, repo):
		d.note(checkWarn, "clone", "git has no credential helper for "+repo+", and agents push without loop's token",
			"run `gh auth setup-git`, or set workspace.cloneURL to an ssh address")
	default:
		d.pass("clone", repo+" can be fetched; work starts from "+branch)
	}
}

// lacksPushCredentials reads the operator's git settings; only a push could prove them right.
func (d *doctor) lacksPushCredentials(cloneURL, repo string) bool {
	address, _ := d.output("/", nil, "git", "ls-remote", "--get-url", strings.ReplaceAll(cloneURL, "{repo}", repo)) // applies insteadOf
	if !strings.HasPrefix(address, "http") {
		return false
	}
	helper, _ := d.output("/", nil, "git", "config", "--get-urlmatch", "credential.helper", address) // it fails if there is none
	return helper == ""
}
