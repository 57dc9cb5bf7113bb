package resident

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"loop/spec"
	"loop/tmux/remote/wire"
)

// RootEnv moves the folder in which `loop host` keeps its items.
const RootEnv = "THE_LOOP_HOST_DIR"

// joinFile, in an item's folder, changes with each join.
const joinFile = "host.joined"

// Relay reads an order, and carries it out. To join or visit, it connects stdio to the item's resident.
func Relay(ctx context.Context, stdin io.Reader, stdout io.Writer) error {
	var order wire.Order
	if err := wire.ReadJSON(stdin, &order); err != nil {
		return fmt.Errorf("`loop host` is for a daemon to run, and got no order from one: %w", err)
	}
	conn, err := carryOut(ctx, order, func() error {
		return errors.Join(wire.WriteLine(stdout, wire.Greeting{Protocol: wire.Protocol}), wire.ReadJSON(stdin, new(wire.Hello)))
	})
	if conn != nil {
		defer conn.Close()
		go func() {
			_, _ = io.Copy(conn, stdin) // either way the link is over
			conn.Close()
		}()
		if n, _ := io.Copy(stdout, conn); n > 0 {
			return nil
		}
		err = fmt.Errorf("the host ended at once, and %w", conn.Why())
	}
	greeting := wire.Greeting{Protocol: wire.Protocol, Now: time.Now()}
	if err != nil {
		greeting.Error = err.Error()
	}
	return wire.WriteLine(stdout, greeting)
}

// carryOut ends nothing until confirm shows that the order's sender is still there: an order can arrive long after it was given up.
func carryOut(ctx context.Context, order wire.Order, confirm func() error) (wire.Conn, error) {
	if order.Protocol != wire.Protocol {
		return nil, errors.New("the protocols differ")
	}
	if !spec.ValidRepo(order.Item.Repo()) || !filepath.IsLocal(order.Instance) {
		return nil, errors.New("the order names no item")
	}
	root := cmp.Or(os.Getenv(RootEnv), filepath.Join(os.Getenv("HOME"), ".local", "state", "loop-host"))
	if !filepath.IsAbs(root) {
		return nil, fmt.Errorf("the far end has no folder for its items: set HOME or %s there", RootEnv)
	}
	folder := Folder(filepath.Join(root, order.Instance, order.Item.FileName()))
	switch order.Op {
	case wire.Visit:
		return folder.Visit(ctx)
	case wire.Stop, wire.Erase:
		before, _ := os.ReadFile(folder.Path(joinFile)) // a place that is gone has none
		if err := confirm(); err != nil {
			return nil, err
		}
		if now, _ := os.ReadFile(folder.Path(joinFile)); !bytes.Equal(now, before) { // the confirmation can be late too
			return nil, errors.New("the place has been joined since the order was given")
		}
		if order.Op == wire.Stop {
			return nil, folder.Stop(ctx)
		}
		return nil, folder.Erase(ctx)
	}
	// A full disk must not keep the daemon out.
	_, _ = os.MkdirAll(string(folder), 0o700), os.WriteFile(folder.Path(joinFile), []byte(rand.Text()), 0o600)
	return folder.Join(ctx, func() (*exec.Cmd, error) {
		self, err := os.Executable()
		return exec.Command(self, "host", "serve", folder.Path("state")), err
	})
}
