package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"loop/ingress/github"
	"loop/spec/host"
	"loop/tmux/workspace"
)

const (
	fixReachGitHub = "check the network and github.baseURL, then try again"
	fixTokenAccess = "give the token write access to its issues and pull requests"
)

func (d *doctor) checkGitHub() {
	token, err := github.Token(d.ctx, d.cfg, d.boundary.Getenv)
	if d.failIf("token", err) {
		return
	}
	transport, err := d.boundary.Transport()
	if d.failIf("env file", err) {
		return
	}
	client, err := github.New(github.Options{BaseURL: d.cfg.GitHub.BaseURL, Token: token, Transport: transport})
	if d.failIf("token", err) {
		return
	}
	ctx, cancel := context.WithTimeout(d.ctx, checkLimit)
	defer cancel()
	login, err := client.Login(ctx)
	switch {
	case err != nil:
		d.failRequest("token", err)
		return
	case login == "" && d.cfg.AuthorizedUsers == nil:
		d.fail("token", "it is an app's, so nobody is authorized by default", "list the people who may steer agents in authorizedUsers")
	default:
		d.pass("token", "belongs to "+cmp.Or(login, "an app"))
	}
	for _, repo := range d.cfg.Repos {
		d.checkRepo(client, token, repo)
	}
}

func (d *doctor) failRequest(name string, err error) {
	if github.Status(err) == http.StatusUnauthorized || github.Status(err) == http.StatusForbidden {
		d.failIf(name, err)
		return
	}
	d.fail(name, err.Error(), fixReachGitHub)
}

func (d *doctor) checkRepo(client *github.Client, token, name string) {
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
	case repo.Permissions["pull"] && !repo.Permissions["push"]: // an app's token reports neither
		d.note(checkWarn, "repo", name+" is read-only for the token, so agents cannot open pull requests from its branches", fixTokenAccess)
	case !strings.EqualFold(repo.GetFullName(), name):
		d.note(checkWarn, "repo", name+" is now "+repo.GetFullName(), "change it in repos")
	case !repo.GetHasIssues():
		d.note(checkWarn, "repo", name+" has issues turned off, so only pull requests can be labelled", "turn them on in its settings")
	default:
		d.pass("repo", name)
	}

	name = cmp.Or(strings.ToLower(repo.GetFullName()), name)
	switch _, err := client.Get(ctx, "repos/"+name+"/labels/"+url.PathEscape(d.cfg.Label), ""); {
	case github.Status(err) == http.StatusNotFound:
		d.note(checkWarn, "label", fmt.Sprintf("%s has no label %q", name, d.cfg.Label),
			fmt.Sprintf("create it at %s/%s/labels, or run: gh label create %s --repo %[1]s/%[2]s", d.cfg.WebURL(), name, initQuote(d.cfg.Label)))
	case err != nil:
		d.failRequest("label", err)
	default:
		d.pass("label", fmt.Sprintf("%s has %q", name, d.cfg.Label))
	}
	if d.cfg.Workspace.Mode == "worktree" {
		d.checkClone(ctx, token, name)
	}
}

func (d *doctor) checkClone(ctx context.Context, token, repo string) {
	workspaces := workspace.New(workspace.Options{Config: d.cfg, Env: d.boundary.ForGit(), Token: func() string { return token }})
	switch branch, err := workspaces.Check(ctx, repo); {
	case errors.Is(err, workspace.ErrEmpty):
		d.fail("clone", repo+" is empty", "push a first commit to its default branch")
	case errors.Is(err, host.ErrBranchClash), errors.Is(err, host.ErrNoBase):
		d.failIf("branch", err)
	case err != nil:
		d.fail("clone", err.Error(), "give the token read access to its contents, or correct workspace.cloneURL")
	case d.lacksPushCredentials(repo):
		d.note(checkWarn, "clone", "git has no credential helper for "+repo+", and agents push without loop's token",
			"run `gh auth setup-git`, or set workspace.cloneURL to an ssh address")
	default:
		d.pass("clone", repo+" can be fetched; work starts from "+branch)
	}
}

// lacksPushCredentials reads the operator's git settings; only a push could prove them right.
func (d *doctor) lacksPushCredentials(repo string) bool {
	address, _ := d.output("/", nil, "git", "ls-remote", "--get-url", strings.ReplaceAll(d.cfg.Workspace.CloneURL, "{repo}", repo)) // applies insteadOf
	if !strings.HasPrefix(address, "http") {
		return false
	}
	helper, _ := d.output("/", nil, "git", "config", "--get-urlmatch", "credential.helper", address) // it fails if there is none
	return helper == ""
}
