package tmux

import (
	"context"
	"strconv"
	"time"
)

// Input is a key, or a few words, for a pane. Unlike a Paste it has no receipt: the screen shows what it did.
type Input struct {
	Key  string // as tmux names it
	Text string // pasted, if there is no Key
	// Guard is a tmux format. tmux gives nothing unless it is true of the pane.
	Guard string
	// Quiet is how long the pane must have gone without the same key, or for a text, without any text.
	Quiet time.Duration
}

// Press tests the pane and gives it the input, in one call.
func (s *Servers) Press(ctx context.Context, t Target, in Input) error {
	now, last := time.Now().UnixMilli(), optionPressed+in.Key
	commands := []command{t.leaveCopyMode()}
	if in.Key != "" {
		commands = append(commands, command{"send-keys", "-t", t.inServer(), in.Key})
	} else {
		buffer := bufferPrefix + t.Nonce + "-input"
		commands = append(commands, command{"set-buffer", "-b", buffer, "--", in.Text}, command{"paste-buffer", "-p", "-d", "-b", buffer, "-t", t.inServer()})
	}
	number := func(n int64) string { return strconv.FormatInt(n, 10) }
	clockWentBack := "#{e|>:#{" + last + "}," + number(now+time.Minute.Milliseconds()) + "}"
	quiet := "#{||:" + lessThan(last, number(now-in.Quiet.Milliseconds())) + "," + clockWentBack + "}"
	_, _, err := s.serverOf(t).inspect(ctx, t, t.onlyIf(AllOf(t.hasNonce(), takesInput, quiet, in.Guard), append(commands, t.setOption(last, number(now)))...), t.describe())
	return err
}
