package resident

import (
	"bytes"
	"io"
	"os"
	"testing"

	"loop/tmux/remote/wire"
)

// meanwhile is an empty reader that does something when it is read.
type meanwhile func()

func (do meanwhile) Read([]byte) (int, error) {
	do()
	return 0, io.EOF
}

func TestALateOrderErasesNothing(t *testing.T) {
	root := t.TempDir()
	t.Setenv(RootEnv, root)
	folder := Folder(root + "/test/octo+app+1")
	listener, err := Listen(folder.Path("host.sock")) // in place of a resident
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	line := func(message any) io.Reader {
		var text bytes.Buffer
		_ = wire.WriteLine(&text, message)
		return &text
	}
	relay := func(op wire.Op, rest ...io.Reader) (isKept bool) {
		order := line(wire.Order{Protocol: wire.Protocol, Op: op, Instance: "test", Item: "octo/app#1"})
		if err := Relay(t.Context(), io.MultiReader(order, io.MultiReader(rest...)), io.Discard); err != nil {
			t.Fatal(err)
		}
		_, err := os.Stat(string(folder))
		return err == nil
	}
	if !relay(wire.Erase) {
		t.Fatal("an order whose sender had gone was carried out")
	}
	if !relay(wire.Erase, meanwhile(func() { relay(wire.Join) }), line(wire.Hello{})) {
		t.Fatal("an order was carried out after a newer link")
	}
	if relay(wire.Erase, line(wire.Hello{})) {
		t.Error("a confirmed order was not carried out")
	}
}
