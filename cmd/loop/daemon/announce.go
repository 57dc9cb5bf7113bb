package daemon

import (
	"context"
	"errors"
	"os/exec"
	"strings"

	"loop/spec/config"
	"loop/spec/host"
)

func (d *daemon) announce(s *services) {
	p := d.engine.Global().Policy
	attrs := []any{"repos", strings.Join(p.Repos, ","), "label", p.Label, "users", strings.Join(p.AuthorizedUsers, ","), "poll", s.config.Poll.Interval.Duration, "as", p.Self}
	if d.webhook != nil {
		attrs = append(attrs, "webhook", "http://"+d.webhook.Addr().String()+"/webhook")
	}
	for _, scope := range s.config.Scopes() {
		d.announceScope(scope, p.Self)
	}
	if command := s.config.Notify.Command; len(command) > 0 {
		if _, err := exec.LookPath(command[0]); err != nil {
			d.Log.Warn("notify.command cannot run: install it, or give its full path", "err", err)
		}
	}
	d.Log.Info("ready", attrs...)
	if d.webhook == nil && s.config.Poll.Interval.Duration == 0 {
		d.Log.Warn("polling is off and there is no webhook, so nothing will come from GitHub")
	}
}

// announceScope names a repository's own settings, and warns of what would keep its items from starting.
func (d *daemon) announceScope(scope config.Scope, self string) {
	log, p := d.Log, scope.Policy(self)
	if scope.Repo != "" {
		log = log.With("repo", scope.Repo)
		log.Info("own settings", "label", p.Label, "users", strings.Join(p.AuthorizedUsers, ","), "agent", p.Profile, "host", scope.Agent.Host)
	}
	if _, err := exec.LookPath(scope.Agent.Command[0]); err != nil && scope.RunsHere() {
		log.Warn("no agent can start: install it, or choose another with `loop init`", "err", err)
	}
	if scope.GitHub.App == nil && scope.OnlySelfCanAnswer(self) {
		log.Warn(SelfAnswers(self), "fix", FixSelfAnswers)
	}
	if len(p.AuthorizedUsers) == 0 {
		log.Warn("authorizedUsers is empty, so nobody can start or steer an agent from GitHub")
	}
}

// checkBranches warns of each repository in which no item could start. Any other trouble is a launch's to report.
func (d *daemon) checkBranches(ctx context.Context, s *services) error {
	for _, repo := range s.config.Repos {
		if s.config.For(repo).Workspace.Mode == "dir" {
			continue
		}
		if _, err := s.workspaces.Check(ctx, repo); errors.Is(err, host.ErrBranchClash) || errors.Is(err, host.ErrNoBase) {
			d.Log.Warn("no new item can start in this repository", "err", err)
		}
	}
	return nil
}

// SelfAnswers says what follows when loop posts as the only person who could answer.
func SelfAnswers(login string) string {
	return "loop posts as " + login + ", the only person who may answer: GitHub will not notify them of an agent's question, nor let them approve its pull request"
}

// FixSelfAnswers is the remedy for SelfAnswers.
const FixSelfAnswers = "run `loop init --app`, or use a bot account's token and list yourself in authorizedUsers"
