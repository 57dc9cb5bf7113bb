package wire

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"testing"

	"loop/spec/host"
)

func TestAFarEndThatIsNoUseIsNamedWithItsFix(t *testing.T) {
	for script, want := range map[string]string{
		`PATH=/nowhere; "$@"`: "install loop at the far end",
		"echo 'loop: unexpected argument host. See `loop --help`.' >&2; exit 2": "too old: install this version there",
		`echo '{"loop_host":99,"Epoch":"other"}'`:                               "speaks protocol 99, and this one 2: install the same version",
		`echo 'Permission denied (publickey).' >&2; exit 255`:                   "Permission denied (publickey).): check that the command works by hand",
		`exit 0`: "exit status 0",
		`yes`:    "check that the command works by hand",
		`echo '{"loop_host":2,"error":"no room"}'`:          "no room",
		`printf 'Welcome!\nmail: '; echo '{"loop_host":2}'`: "<nil>",
	} {
		conn, err := Start([]string{"/bin/sh", "-c", script, "sh"}, []string{"PATH=" + os.Getenv("PATH")}, Order{})
		if err != nil {
			t.Fatal(err)
		}
		if _, err = ReadGreeting(conn); errors.Is(err, ErrNoGreeting) {
			err = conn.Why()
		}
		if conn.Close(); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %q", script, err, want)
		}
	}
}

// answering returns a client of a host that answers every call so.
func answering(t *testing.T, answer http.HandlerFunc) Client {
	near, far := net.Pipe()
	daemon, server := Multiplex(near, true), Multiplex(far, false)
	t.Cleanup(func() { _, _ = daemon.Close(), server.Close() })
	go http.Serve(server, answer) //nolint:errcheck // it ends with the link
	return NewClient(daemon)
}

func TestOnlyAWholeAnswerOfBoundedSizeCounts(t *testing.T) {
	for name, answer := range map[string]string{
		"cut short":   `{"Gone":true`,
		"empty":       ``,
		"too long":    `{"Gone":true,"Error":"` + strings.Repeat("x", MaxAnswer) + `"}`,
		"many values": `{"Gone":true,"Signals":[` + strings.Repeat("{},", maxValues) + `{}]}`,
		"wrong type":  `{"Gone":true,"Phase":1}`,
	} {
		client := answering(t, func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, answer) })
		if seen, err := Look.Do(t.Context(), client, host.Agent{}); !errors.Is(err, host.ErrNoAnswer) || seen.Gone {
			t.Errorf("%s: gone is %v, with %v", name, seen.Gone, err)
		}
	}
}

func TestAnErrorKeepsItsIdentityUnlessItWouldHoldUpOtherItems(t *testing.T) {
	for cause, kept := range map[error]bool{host.ErrOtherAgent: true, host.ErrRequestClosed: true, host.ErrOffline: false, host.ErrBusy: false} {
		mux := http.NewServeMux()
		Save.Handle(mux, func(context.Context, None) (None, error) { return None{}, fmt.Errorf("because \x1b[2J%w", cause) })
		_, err := Save.Do(t.Context(), answering(t, mux.ServeHTTP), None{})
		if errors.Is(err, cause) != kept || errors.Is(err, host.ErrNoAnswer) || !strings.HasSuffix(err.Error(), cause.Error()) || strings.Contains(err.Error(), "\x1b") {
			t.Errorf("%v became %q", cause, err)
		}
	}
}
