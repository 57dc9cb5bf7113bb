package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"unicode/utf8"

	"github.com/alecthomas/kong"

	"loop/dispatch/prompt"
	"loop/spec"
	"loop/spec/config"
)

// freeText is a flag's value that may start with a hyphen, as a list does.
type freeText string

func (t *freeText) Decode(ctx *kong.DecodeContext) error {
	token := ctx.Scan.Pop()
	if token.IsEOL() {
		return errors.New("expected text")
	}
	*t = freeText(fmt.Sprint(token.Value))
	return nil
}

// textInput is the ways to give a verb its text. The flags are spelled as gh's are.
type textInput struct {
	Text string `arg:"" optional:"" help:"The text. Without it, or as -, it is read from stdin."`
	textFlags
}

type textFlags struct {
	Body freeText `short:"b" placeholder:"TEXT" help:"The text, even if it starts with a hyphen."`
	File string   `short:"F" aliases:"body-file" placeholder:"FILE" help:"Read the text from a file; - is stdin."`
}

func (in textInput) read(a *app) (string, error) {
	text, err := in.fromSource(a)
	switch {
	case err != nil:
		return "", err
	case utf8.RuneCountInString(text) > prompt.MaxPost:
		return "", usageError{fmt.Errorf("the text is too long, as GitHub takes %d characters: shorten it, or post it in parts", prompt.MaxPost)}
	case !utf8.ValidString(text):
		return "", usageError{errors.New("the text is not UTF-8: convert it, or name a text file")}
	}
	if hasEscapedNewlines(in.Text + string(in.Body)) {
		fmt.Fprintf(a.stderr, "loop: the text has \\n where line breaks seem to be meant, and GitHub shows it as typed: "+
			"next time, write the text to a file and give `--file %s/NAME.md`\n", spec.NotesDir)
	}
	return text, nil
}

var (
	codeSpan = regexp.MustCompile("`+[^`]*`+")
	// escapedBreak is a backslash and an n before a blank line, a heading or a list item.
	escapedBreak = regexp.MustCompile(`\\n(?:(?:\\r)?\\n|(?:#{1,6}|[-*>]|\d+\.) )`)
)

// hasEscapedNewlines reports an argument whose writer expected the shell to turn \n into a line break.
func hasEscapedNewlines(argument string) bool {
	return escapedBreak.MatchString(codeSpan.ReplaceAllString(argument, "code"))
}

func (in textInput) fromSource(a *app) (string, error) {
	given := in.Text + string(in.Body)
	switch {
	case in.Text != "" && in.Body != "", given != "" && in.File != "":
		return "", usageError{errors.New("the text is given twice: use one of the argument, --body and --file")}
	case in.Text == "-", in.File == "-":
		return readBounded(a, a.stdin)
	case given != "":
		return given, nil
	case in.File != "":
		file, err := os.Open(in.File)
		if err != nil {
			return "", usageError{err}
		}
		defer file.Close()
		return readBounded(a, file)
	}
	if a.terminal() != nil {
		return "", nil // nobody should be left waiting at a prompt that they cannot see
	}
	return readBounded(a, a.stdin)
}

// readBounded reads just enough to tell a text that is too long, and gives way to an interrupt.
func readBounded(a *app, r io.Reader) (string, error) {
	var text []byte
	done := make(chan error, 1)
	go func() {
		var err error
		text, err = io.ReadAll(io.LimitReader(r, utf8.UTFMax*prompt.MaxPost+1))
		done <- err
	}()
	select {
	case err := <-done:
		if err != nil {
			return "", err
		}
		decoded, err := config.DecodeText(text)
		return decoded, asUsageError(err)
	case <-a.ctx.Done():
		return "", errors.New("interrupted while reading the text")
	}
}
