package host

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"loop/spec"
	"loop/spec/host"
	"loop/tmux"
	"loop/tmux/agent"
)

// keptScrollbacks is how many of an item's sessions leave a file: parking ends one often.
const keptScrollbacks = 10

// died learns all that it still can from a pane that is dead or missing.
func (c *call) died(ctx context.Context) error {
	pane, text, err := c.Terminal.Scrollback(ctx, c.target)
	missing := errors.Is(err, tmux.ErrMissing)
	if err == nil || missing {
		err = c.endProcesses(ctx, c.agent.LaunchID) // before the report, after which a crash would forget them
	}
	if err != nil {
		return noAnswer(err)
	}
	if missing {
		c.seen.Gone, c.seen.Error = true, "the agent's tmux pane is gone"
		c.settlePrompt(nil)
		return nil
	}
	c.keepScrollback(text)
	c.seen.Gone, c.seen.Error = true, "the agent exited"
	if pane.Exit != "" {
		c.seen.Error += " with " + pane.Exit
	}
	if line := lastLine(text); line != "" && !c.agent.Ready {
		c.seen.Error += " while starting: " + line
	}
	c.settlePrompt(&pane)
	return nil
}

// settlePrompt reads the last news of a pane that will take no more input. If
// the pane is missing, so is its receipt, and the outcome may stay unknown.
func (c *call) settlePrompt(pane *tmux.Pane) {
	c.warnUnread(c.spool.ReadLast(&c.seen.News))
	c.seen.Usage = c.spool.Usage()
	if pane != nil {
		c.readReceipt(*pane, false)
	}
	c.seen.Phase = ""
	if c.agent.Prompt != nil && (pane != nil || c.paste.untried) {
		c.seen.Outcome = host.Refused // unless it was sent
	}
}

func (h *Local) End(ctx context.Context, a host.Agent) (host.Observation, error) {
	return h.visit(ctx, a, (*call).end)
}

func (c *call) end(ctx context.Context) error {
	// A crash may have hidden the pane's start, so it is found by its nonce.
	panes, err := c.Terminal.Panes(ctx)
	if err == nil {
		err = tmux.ErrMissing
	}
	if i := slices.IndexFunc(panes, func(p tmux.Pane) bool { return p.Nonce == c.agent.Nonce }); i >= 0 {
		if c.agent.Prompt != nil { // its receipt would go with the pane
			c.settlePrompt(&panes[i])
			return nil
		}
		c.checkAhead(panes[i])
		var text string
		if _, text, err = c.Terminal.Scrollback(ctx, panes[i].Target); err == nil {
			c.keepScrollback(text)
			err = c.Terminal.End(ctx, panes[i].Target)
		}
	}
	if errors.Is(err, tmux.ErrMissing) {
		err = c.endProcesses(ctx, c.agent.LaunchID)
	} else if err == nil {
		err = c.endScriptProcesses(ctx, c.agent.Item)
	}
	if err != nil {
		return noAnswer(err)
	}
	c.seen.Gone = true
	c.settlePrompt(nil)
	return nil
}

func (h *Local) Release(ctx context.Context, a host.Agent) error {
	h.panes.Delete(a.Item)
	if a.Pane != "" {
		h.removeDeadPane(ctx, tmux.Target{ID: a.Pane, Nonce: a.Nonce})
	}
	return agent.Forget(h.opts.Config.StateDir, a.Item, a.Seq)
}

func (h *Local) removeDeadPane(ctx context.Context, dead tmux.Target) {
	if err := h.opts.Terminal.End(ctx, dead); err != nil && ctx.Err() == nil {
		h.opts.Log.Warn("cannot remove a dead pane; the next launch will", "pane", dead.ID, "error", err)
	}
}

// ScrollbackDir holds the text of an item's past sessions, in files that sort by age.
func ScrollbackDir(stateDir string, item spec.Ref) string {
	return filepath.Join(stateDir, "scrollback", item.FileName())
}

// keepScrollback saves a session's text. A failure must not keep the session from ending.
func (c *call) keepScrollback(text string) {
	dir := ScrollbackDir(c.Config.StateDir, c.agent.Item)
	text = strings.TrimRight(c.Boundary.Redact(text), " \n") + "\n"
	err := errors.Join(os.MkdirAll(dir, 0o700), os.WriteFile(filepath.Join(dir, c.scrollbackName(dir)), []byte(text), 0o600))
	files, _ := os.ReadDir(dir) // without them, none is pruned
	for _, old := range files[:max(0, len(files)-keptScrollbacks)] {
		err = errors.Join(err, os.Remove(filepath.Join(dir, old.Name())))
	}
	if err != nil {
		c.Log.Warn("cannot keep the scrollback", "item", c.agent.Item, "error", err)
	}
}

// scrollbackName is the same for each try of a launch, and sorts after those of
// earlier launches even if a restored ledger has given this one a lower seq.
func (c *call) scrollbackName(dir string) string {
	number, suffix := c.agent.Seq, "-"+c.agent.Nonce+".txt"
	files, _ := os.ReadDir(dir) // there may be none yet
	for _, file := range files {
		if strings.HasSuffix(file.Name(), suffix) {
			return file.Name()
		}
		var earlier int64
		if _, err := fmt.Sscanf(file.Name(), "%12d", &earlier); err == nil {
			number = max(number, earlier+1)
		}
	}
	return fmt.Sprintf("%012d%s", number, suffix)
}

// lastLine is the last thing that a dead pane's program printed.
func lastLine(text string) string {
	for _, line := range slices.Backward(strings.Split(text, "\n")) {
		line = strings.TrimSpace(line)
		if line != "" && !strings.HasPrefix(line, "Pane is dead") {
			return line
		}
	}
	return ""
}
