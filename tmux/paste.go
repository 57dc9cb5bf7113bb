package tmux

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode"
)

const bufferPrefix = "loop-"

// Paste is one prompt on its way into a pane.
type Paste struct {
	Target
	// Receipt numbers the paste. A pane takes a number once, whoever repeats the
	// call, and never takes one that it has refused or that is below its last.
	Receipt int64
	Text    string
	// Guard is a tmux format that must be true of the pane.
	Guard string
	// TextOnly leaves the CR to Submit.
	TextOnly bool
	// Together loads the CR before the text is pasted, so that no wait parts them.
	// It is for an agent that may open a dialog at any moment, which a lone CR would answer.
	Together bool
	// Again, if not 0, numbers a further CR for Submit, after one that the agent
	// is seen to have taken for a new line. A pane takes each number once.
	Again int
}

// Paste tests the pane, pastes the text and the CR, and leaves a receipt for
// each, in one call. The returned Pane's Pasted and Sent say what went in.
//
// load-buffer waits for its client, and meanwhile the pane can die or a killed
// daemon's client can make the same paste. So each test comes after its load.
func (s *Server) Paste(ctx context.Context, p Paste) (Pane, error) {
	if i := strings.IndexFunc(p.Text, isKey); i >= 0 {
		return Pane{}, fmt.Errorf("the prompt has a control character at byte %d, which a terminal would take for a key", i)
	}
	text, remove, err := s.scratch(p.Text)
	if err != nil {
		return Pane{}, fmt.Errorf("write the prompt for tmux: %w", err)
	}
	defer remove()

	n, buffer := p.number(), p.buffers()+"text"
	loads := []command{{"load-buffer", "-b", buffer, text}}
	claim := p.set(optionClaimed, n)
	paste := []command{claim, p.leaveModes(), {"paste-buffer", "-p", "-d", "-b", buffer, "-t", p.ID}, p.set(optionPasted, n)}
	if !p.TextOnly {
		// The caller's guard cannot be tested again: the paste itself changes the screen.
		load, submit, remove, err := s.submission(p)
		if err != nil {
			return Pane{}, err
		}
		defer remove()
		if p.Together {
			loads = append(loads, load)
		} else {
			paste = append(paste, load)
		}
		paste = append(paste, submit)
	}
	unclaimed := all(p.isOurs(), below(optionClaimed, n))
	guarded := append(p.when(all(unclaimed, takesInput, p.Guard), paste...), script(p.when(unclaimed, claim)))
	return s.deliver(ctx, p, append(loads, guarded)...)
}

// Submit sends the CR of a paste whose text is in, if p.Guard holds and it has not been sent.
func (s *Server) Submit(ctx context.Context, p Paste) (Pane, error) {
	load, submit, remove, err := s.submission(p, p.Guard)
	if err != nil {
		return Pane{}, err
	}
	defer remove()
	return s.deliver(ctx, p, load, submit)
}

// submission returns the commands that load and paste a CR: send-keys fails while a
// read-only client is attached.
func (s *Server) submission(p Paste, guards ...string) (load, submit command, remove func(), err error) {
	file, remove, err := s.scratch("\r")
	if err != nil {
		return nil, nil, nil, fmt.Errorf("write the CR for tmux: %w", err)
	}
	n, buffer := p.number(), p.buffers()+"cr"
	unsent, receipt := below(optionSent, n), p.set(optionSent, n)
	if again := n + "-" + strconv.Itoa(p.Again); p.Again > 0 {
		unsent, receipt = "#{!=:#{"+optionAgain+"},"+again+"}", p.set(optionAgain, again)
	}
	owed := all(p.isOurs(), is(optionPasted, n), unsent, takesInput)
	submit = p.when(all(owed, guards...), command{"paste-buffer", "-d", "-b", buffer, "-t", p.ID}, receipt, done)
	return command{"load-buffer", "-b", buffer, file}, submit, remove, nil
}

// done is printed only by the call that sent the CR, which has used up its buffers.
var done = command{"display-message", "-p", "sent"}

func (s *Server) deliver(ctx context.Context, p Paste, commands ...command) (Pane, error) {
	out, err := s.call(ctx, append(commands, p.describe())...)
	out, sent := strings.CutPrefix(out, "sent\n")
	if !sent && !errors.Is(err, ErrNoAnswer) {
		_ = s.dropBuffers(ctx, p.buffers()) // else the next try, or Sweep, does
	}
	if err != nil {
		return Pane{}, err
	}
	pane, _, err := p.read(out)
	return pane, err
}

// takesInput is tested before every paste: one into a dead pane crashes tmux
// before 3.4, and one into a pane with input off is dropped silently.
var takesInput = all(is("pane_dead", "0"), is("pane_input_off", "0"))

// leaveModes ends copy mode, in which a paste would arrive unbracketed.
func (p Paste) leaveModes() command { return command{"copy-mode", "-q", "-t", p.ID} }

func (p Paste) number() string { return strconv.FormatInt(p.Receipt, 10) }

func (p Paste) buffers() string { return bufferPrefix + p.Nonce + "-" + p.number() + "-" }

func isKey(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }
