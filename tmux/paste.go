package tmux

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

const bufferPrefix = "loop-"

// Paste is one prompt on its way into a pane: its text, and then a carriage return (CR) that submits it.
type Paste struct {
	Target
	// Receipt numbers the paste, and the pane records it. A pane accepts each number only once, so the
	// call is safe to repeat. It never accepts a number that it has refused, or one below its latest.
	Receipt int64
	Text    string
	// Guard is a tmux format. tmux refuses the paste unless it is true of the pane.
	Guard string
	// TextOnly pastes the text without the CR, which Submit sends later.
	TextOnly bool
	// Again, if not 0, makes Submit send an extra CR, for an agent that took the last one
	// for a new line. It numbers the extra CRs, and a pane accepts each number only once.
	Again int
}

// Name tells the paste from another with the same number, which a restored ledger can make.
func (p Paste) Name() string {
	sum := sha256.Sum256([]byte(p.Text))
	return fmt.Sprintf("%d-%x", p.Receipt, sum[:8])
}

// HoldsOther reports that the pane took another text under the paste's number. A receipt without a name is taken on trust.
func (p Pane) HoldsOther(paste Paste) bool {
	return p.Pasted == paste.Receipt && strings.HasPrefix(p.PastedName, paste.number()+"-") && p.PastedName != paste.Name()
}

// Paste tests the pane, pastes the text and the CR, and leaves a receipt for
// each, in one call. The returned Pane's Pasted and Sent say what went in.
//
// While load-buffer waits for its file, the pane can die, or a client left by a killed
// daemon can make the same paste. So the pane is tested after the load, not before.
func (s *Servers) Paste(ctx context.Context, p Paste) (Pane, error) {
	if i := strings.IndexFunc(p.Text, isControlKey); i >= 0 {
		return Pane{}, fmt.Errorf("the prompt has a control character at byte %d, which a terminal would take for a key", i)
	}
	text, remove, err := s.writeScratchFile(p.Text)
	if err != nil {
		return Pane{}, fmt.Errorf("write the prompt for tmux: %w", err)
	}
	defer remove()

	n, buffer := p.number(), p.bufferNamePrefix()+"text"
	claim := p.setOption(optionClaimed, n)
	paste := []command{claim, p.leaveCopyMode(), {"paste-buffer", "-p", "-d", "-b", buffer, "-t", p.inServer()}, p.setOption(optionPasted, n), p.setOption(optionText, p.Name())}
	if !p.TextOnly {
		// Nothing waits between the text and the CR, which could otherwise answer a dialog that has just opened.
		paste = append(paste, p.sendCR(p.setOption(optionSent, n))...)
	}
	unclaimed := AllOf(p.hasNonce(), lessThan(optionClaimed, n))
	guarded := append(p.onlyIf(AllOf(unclaimed, takesInput, p.Guard), paste...), script(p.onlyIf(unclaimed, claim)))
	return s.serverOf(p.Target).runPaste(ctx, p, command{"load-buffer", "-b", buffer, text}, guarded)
}

// Submit sends the CR of a paste whose text is in, if p.Guard holds and it has not been sent.
func (s *Servers) Submit(ctx context.Context, p Paste) (Pane, error) {
	n := p.number()
	unsent, receipt := lessThan(optionSent, n), p.setOption(optionSent, n)
	if p.Again > 0 {
		again := n + "-" + strconv.Itoa(p.Again)
		unsent, receipt = "#{!=:#{"+optionAgain+"},"+again+"}", p.setOption(optionAgain, again)
	}
	needsCR := AllOf(p.hasNonce(), equals(optionPasted, n), unsent, takesInput)
	return s.serverOf(p.Target).runPaste(ctx, p, p.onlyIf(AllOf(needsCR, p.Guard), p.sendCR(receipt)...))
}

// sendCR returns the commands that paste a CR and leave a receipt. It does not use
// send-keys, which fails while a read-only client is attached.
func (p Paste) sendCR(receipt command) []command {
	buffer := p.bufferNamePrefix() + "cr"
	return []command{{"set-buffer", "-b", buffer, "\r"}, {"paste-buffer", "-d", "-b", buffer, "-t", p.inServer()}, receipt, printSent}
}

// printSent runs only in the call that sent the CR. That call has used up its buffers, so none needs deleting.
var printSent = command{"display-message", "-p", "sent"}

// runPaste runs the commands of a paste, deletes any buffer that they left, and returns the pane.
func (s *server) runPaste(ctx context.Context, p Paste, commands ...command) (Pane, error) {
	out, err := s.call(ctx, append(commands, p.describe())...)
	out, sent := strings.CutPrefix(out, "sent\n")
	if !sent && !errors.Is(err, ErrNoAnswer) {
		_ = s.dropBuffers(ctx, p.bufferNamePrefix()) // if this fails, the next try or Sweep deletes them
	}
	if err != nil {
		return Pane{}, err
	}
	pane, _, err := p.parseOutput(out)
	return pane, err
}

// takesInput is tested before every paste. A paste into a dead pane crashes tmux
// before 3.4, and a paste into a pane with input off is dropped silently.
var takesInput = AllOf(equals("pane_dead", "0"), equals("pane_input_off", "0"))

// leaveCopyMode ends copy mode, in which a paste would arrive without the brackets that mark it as one.
func (t Target) leaveCopyMode() command { return command{"copy-mode", "-q", "-t", t.inServer()} }

func (p Paste) number() string { return strconv.FormatInt(p.Receipt, 10) }

func (p Paste) bufferNamePrefix() string { return bufferPrefix + p.Nonce + "-" + p.number() + "-" }

func isControlKey(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
