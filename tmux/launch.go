package tmux

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"loop/spec"
	"loop/tmux/process"
)

const (
	// A roomy window keeps an agent's dialogs and hints on one line each.
	windowWidth, windowHeight = "200", "50"
	// historyLines is a long day's output, at about 10 MB a pane.
	historyLines = "10000"
	// launchTries allows for two races. The server may exit with its last session just as the
	// call arrives, and a client left by a killed daemon may take the session's name first.
	launchTries = 3
)

type Launch struct {
	Item  spec.Ref
	Nonce string // letters and digits that identify this launch; a repeat of the launch has the same
	Dir   string
	Argv  []string
	// Env is the agent's whole environment, except for the variables with which
	// tmux describes the terminal. Only PATH ever appears in a command line.
	Env map[string]string
	// Absent names variables that the agent must not get, even if the tmux server has them.
	Absent []string
	// Note is kept with the pane, and Notes returns it.
	Note []byte
}

// Launch starts an agent in a session of its own, or returns the pane that
// already has its nonce. It never ends another pane to free a name.
func (s *Servers) Launch(ctx context.Context, l Launch) (Pane, error) {
	if info, err := os.Stat(l.Dir); err != nil || !info.IsDir() {
		return Pane{}, fmt.Errorf("the agent's directory %s does not exist", l.Dir) // tmux would start it elsewhere
	}
	if err := checkProgram(l.Argv[0], l.Dir, l.Env["PATH"]); err != nil {
		return Pane{}, err
	}
	done, err := s.awaitTurn(ctx)
	if err != nil {
		return Pane{}, err
	}
	defer done()
	failure := errors.New("tmux did not keep the new pane")
	for try := 0; ; try++ {
		panes, err := s.Panes(ctx)
		if pane, found := FindPane(panes, l.Nonce); found {
			return pane, nil
		}
		if try == launchTries {
			return Pane{}, failure
		}
		if err == nil {
			err = s.withRoom(panes).spawn(ctx, l, freeName(l, panes))
		}
		if errors.Is(err, ErrNoAnswer) || ctx.Err() != nil {
			return Pane{}, errors.Join(err, ctx.Err())
		}
		if err != nil {
			failure = err
		}
	}
}

// freeName returns an unused session name, such as "owner/repo-7". tmux does not allow
// a dot in it, so a dot becomes a plus, which no repository's name has.
func freeName(l Launch, panes []Pane) string {
	name := strings.NewReplacer(".", "+", "#", "-").Replace(string(l.Item))
	if slices.ContainsFunc(panes, func(p Pane) bool { return p.Session == name }) {
		return name + "=" + l.Nonce
	}
	return name
}

// checkProgram turns what would be a pane that dies at once into an error that says why.
func checkProgram(name, dir, path string) error {
	if strings.Contains(name, "=") || strings.HasPrefix(name, "-") {
		return fmt.Errorf("agent.command must start with a program, not %q: use env.sessionPassthrough for variables", strings.SplitN(name, "=", 2)[0])
	}
	places := filepath.SplitList(path)
	if strings.Contains(name, "/") {
		places = []string{""}
	}
	for _, place := range places {
		file := filepath.Join(place, name)
		if !filepath.IsAbs(file) {
			file = filepath.Join(dir, file)
		}
		if _, err := exec.LookPath(file); err == nil {
			return nil
		}
	}
	return fmt.Errorf("agent.command: %q is not an executable file or on the daemon's PATH: install it, or give its full path", name)
}

// exportedName finds the names in `show-environment -s`, where a value's own quotes are escaped.
var exportedName = regexp.MustCompile(`(?m)(?:[^\\]|\\\\)"; export (\S+);$`)

func (s *server) spawn(ctx context.Context, l Launch, name string) error {
	// The server keeps the environment of whoever started it, perhaps long ago.
	inherited, err := s.query(ctx, command{"show-environment", "-g", "-s"})
	if ignoreMissing(err) != nil {
		return err
	}
	var start []command
	if err != nil || !s.inSystemdUnit() { // there each start makes a unit, so a server that exits just now costs a try instead
		start = []command{{"start-server"}}
	}
	commands := []command{{"set-option", "-g", "history-limit", historyLines}}
	if s.folder != "" {
		if err := os.MkdirAll(filepath.Dir(s.socketPath()), 0o700); err != nil {
			return err
		}
		commands = append(commands, command{"set-option", "-g", optionFolder, s.folder + "/"})
	}
	for _, match := range exportedName.FindAllStringSubmatch(inherited, -1) {
		if _, wanted := l.Env[match[1]]; !wanted {
			commands = append(commands, command{"set-environment", "-gu", "--", match[1]})
		}
	}

	session := command{"new-session", "-d", "-E", "-s", name, "-n", "agent", "-x", windowWidth, "-y", windowHeight, "-c", escapeFormat(l.Dir)}
	for _, variable := range slices.Sorted(maps.Keys(l.Env)) {
		session = append(session, "-e", variable+"="+l.Env[variable])
	}
	// With more than one word, tmux uses no shell.
	session = append(session, "--", "/usr/bin/env")
	for _, variable := range l.Absent {
		session = append(session, "-u", variable)
	}
	session = append(session, "PATH="+l.Env["PATH"]) // tmux would replace a PATH given with -e by its client's
	// Not with -e either, or a pane that a person opens in this session would have the mark.
	session = append(session, process.MarkOf(s.StateDir, l.Nonce).EnvArgs()...)
	pane := Target{ID: "=" + name + ":"}
	commands = append(commands, append(session, l.Argv...),
		pane.setOption("remain-on-exit", "on"),
		// Some versions give a new window the size of any attached client. Set the size,
		// then unset window-size so that a client that attaches later can still change it.
		command{"resize-window", "-t", pane.ID, "-x", windowWidth, "-y", windowHeight},
		command{"set-option", "-wu", "-t", pane.ID, "window-size"},
		pane.setOption(optionClaimed, "0"), pane.setOption(optionPasted, "0"), pane.setOption(optionSent, "0"),
		pane.setOption(optionItem, string(l.Item)), pane.setOption(optionMarked, "1"),
		pane.setOption(optionNote, base64.StdEncoding.EncodeToString(l.Note)),
		pane.setOption(optionLaunch, l.Nonce),
	)

	// The commands go through a file, so that no value shows in a process list and their size has no limit.
	file, remove, err := s.writeScratchFile(script(commands...) + "\n")
	if err != nil {
		return fmt.Errorf("write the launch for tmux: %w", err)
	}
	defer remove()
	_, err = s.call(ctx, append(start, command{"source-file", escapeGlob(filepath.Join(s.StateDir, file))})...)
	return err
}

// Notes returns every pane's Launch.Note by its nonce.
func (s *Servers) Notes(ctx context.Context) (map[string][]byte, error) {
	notes := map[string][]byte{}
	for _, server := range s.all() {
		out, err := server.query(ctx, command{"list-panes", "-a", "-F", "#{" + optionLaunch + "}|#{" + optionNote + "}"})
		if ignoreMissing(err) != nil {
			return nil, err
		}
		for line := range strings.FieldsSeq(out) {
			nonce, note, _ := strings.Cut(line, "|")
			notes[nonce], _ = base64.StdEncoding.DecodeString(note) // the caller finds out if a note is damaged
		}
	}
	return notes, nil
}
