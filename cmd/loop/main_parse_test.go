package main

import (
	"io"
	"testing"
)

func TestTextThatStartsWithAHyphenIsNotAFlag(t *testing.T) {
	root, _, err := parse([]string{"comment", "- fixed\n- tested", "--json"}, io.Discard, io.Discard)
	if err != nil || root.AgentCommands.Comment.Text != "- fixed\n- tested" {
		t.Errorf("got %+v, %v", root.AgentCommands.Comment, err)
	}
	if _, _, err := parse([]string{"comment", "--jsno"}, io.Discard, io.Discard); err == nil {
		t.Error("a misspelt flag was taken for text")
	}
}
