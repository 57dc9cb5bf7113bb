package host

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"loop/spec"
	"loop/spec/host"
)

// An item's launch file has the nonce of its last launch, which a restored ledger may lack. The first release wrote none.
func (o *Options) launchFile(item spec.Ref) string {
	return filepath.Join(o.Config.StateDir, "receipts", item.FileName()+".launch")
}

// lastNonce is empty if the file is missing or damaged.
func (o *Options) lastNonce(item spec.Ref) string {
	text, _ := os.ReadFile(o.launchFile(item))
	if strings.ContainsFunc(string(text), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }) {
		return ""
	}
	return string(text)
}

// noteLaunch ends what the item's last launch has left running, as only the new one can be found from now on.
func (o *Options) noteLaunch(ctx context.Context, id host.LaunchID) error {
	ender, ok := o.Terminal.(processEnder)
	if !ok {
		return nil
	}
	if last := o.lastNonce(id.Item); last != "" {
		if err := ender.EndProcesses(ctx, id.Item, last, true); err != nil {
			return err
		}
	}
	file := o.launchFile(id.Item)
	if err := errors.Join(os.MkdirAll(filepath.Dir(file), 0o700), os.WriteFile(file, []byte(id.Nonce), 0o600)); err != nil {
		o.Log.Warn("cannot note a launch, so after a restore its processes may be left running", "item", id.Item, "error", err)
	}
	return nil
}

// endProcesses ends what an agent that is gone has left running, and what a later one has that the ledger lacks.
func (o *Options) endProcesses(ctx context.Context, a host.Agent) error {
	ender, ok := o.Terminal.(processEnder)
	if !ok {
		return nil
	}
	last := o.lastNonce(a.Item)
	err := ender.EndProcesses(ctx, a.Item, a.Nonce, last != "")
	if err == nil && last != "" && last != a.Nonce {
		err = ender.EndProcesses(ctx, a.Item, last, true)
	}
	if err == nil {
		err = o.endScriptProcesses(ctx, a)
	}
	return err
}
