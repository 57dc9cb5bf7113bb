package host

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"loop/spec/host"
	"loop/tmux"
)

// An item's receipt file has the highest receipt and the newest event of all its prompts. It outlives
// the item's panes, and shows that a ledger was restored. Without it, repeats may go unmarked, but nothing is lost.
func (c *call) receiptFile() string {
	return filepath.Join(c.Config.StateDir, "receipts", c.agent.Item.FileName())
}

func (c *call) loadHandled() host.Ahead {
	var receipt, newest int64
	text, _ := os.ReadFile(c.receiptFile()) // there is none before the first prompt
	if _, err := fmt.Sscan(string(text), &receipt, &newest); err != nil || newest <= 0 {
		return host.Ahead{Receipt: receipt}
	}
	return host.Ahead{Receipt: receipt, Newest: time.UnixMilli(newest).UTC()}
}

// noteHandled adds a prompt to the file, before any of it can go in.
func (c *call) noteHandled(p *host.Prompt) {
	if p.Receipt <= c.handled.Receipt {
		return
	}
	c.handled.Receipt = p.Receipt
	if p.Newest.After(c.handled.Newest) {
		c.handled.Newest = p.Newest
	}
	_ = os.MkdirAll(filepath.Dir(c.receiptFile()), 0o700) // opening the file fails too
	file, err := os.OpenFile(c.receiptFile(), os.O_WRONLY|os.O_CREATE, 0o600)
	if err == nil { // one write of a fixed length, so that a kill leaves the old line or the new
		_, err = fmt.Fprintf(file, "%20d %20d\n", c.handled.Receipt, c.handled.Newest.UnixMilli())
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		c.Log.Warn("cannot note a receipt, so after a restore a repeat may go unmarked", "item", c.agent.Item, "error", err)
	}
}

// knownReceipt is the highest that the caller knows of.
func (c *call) knownReceipt() int64 {
	if p := c.agent.Prompt; p != nil {
		return max(p.Receipt, c.agent.Receipt)
	}
	return c.agent.Receipt
}

func (c *call) isAhead() bool { return c.seen.Ahead.Receipt > 0 }

// checkAhead notes whether a pane has had pastes that the caller does not know.
func (c *call) checkAhead(pane tmux.Pane) {
	p := c.agent.Prompt
	other := p != nil && pane.HoldsOther(tmux.Paste{Receipt: p.Receipt, Text: p.Text})
	switch {
	case pane.Claimed <= c.knownReceipt() && !other:
	case pane.Claimed > c.handled.Receipt: // the file does not cover them
		c.seen.Ahead = host.Ahead{Receipt: pane.Claimed}
	default:
		c.seen.Ahead = c.handled
	}
}
