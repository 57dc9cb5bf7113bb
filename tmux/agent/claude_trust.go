package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

const (
	claudeTrusted = "hasTrustDialogAccepted"
	// claudeLockStale is when Claude Code itself takes a lock to be abandoned.
	claudeLockStale = 10 * time.Second
	claudeLockPoll  = 20 * time.Millisecond
)

// claudeSettings has launches take turns. Two that both found a stale lock would remove each other's new one.
var claudeSettings sync.Mutex

// setClaudeTrust sets one folder's entry in .claude.json. Claude Code has no flag for it.
func setClaudeTrust(l Launch, trusted bool) error {
	home, err := l.home("CLAUDE_CONFIG_DIR")
	if err != nil {
		return err
	}
	path := filepath.Join(home, ".claude.json")
	claudeSettings.Lock()
	defer claudeSettings.Unlock()
	unlock, err := lockClaude(path + ".lock")
	if err != nil {
		return err
	}
	defer unlock()

	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if gjson.GetBytes(data, "projects."+gjson.Escape(l.Dir)+"."+claudeTrusted).Bool() == trusted {
		return nil
	}
	data, err = setMember(data, fmt.Append(nil, trusted), "projects", l.Dir, claudeTrusted)
	if err != nil {
		return fmt.Errorf("%s is left as it is: %w", path, err)
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target // a link into a dotfiles repository stays a link
	}
	if err := writeFile(path, data); err != nil {
		return err
	}
	l.Log.Info("set a folder's trust in Claude Code's settings", "item", l.Item, "dir", l.Dir, "trusted", trusted, "file", path)
	return nil
}

// setMember sets the value at a path of keys in a JSON object, and keeps all else.
func setMember(object, value []byte, keys ...string) ([]byte, error) {
	if len(keys) == 0 {
		return value, nil
	}
	var members map[string]json.RawMessage
	if len(object) > 0 {
		if err := json.Unmarshal(object, &members); err != nil {
			return nil, err
		}
	}
	member, err := setMember(members[keys[0]], value, keys[1:]...)
	if err != nil {
		return nil, err
	}
	if members == nil {
		members = map[string]json.RawMessage{}
	}
	members[keys[0]] = member
	return json.MarshalIndent(members, "", "  ")
}

// lockClaude takes the lock that every running Claude Code takes to rewrite the file: a directory.
func lockClaude(lock string) (unlock func(), err error) {
	if err := os.MkdirAll(filepath.Dir(lock), 0o700); err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(2 * claudeLockStale); ; time.Sleep(claudeLockPoll) {
		if err := os.Mkdir(lock, 0o700); err == nil {
			return func() { _ = os.Remove(lock) }, nil // else it goes stale
		} else if !errors.Is(err, fs.ErrExist) || time.Now().After(deadline) {
			return nil, err
		}
		if info, err := os.Stat(lock); err == nil && time.Since(info.ModTime()) > claudeLockStale {
			_ = os.Remove(lock) // the next Mkdir tells
		}
	}
}
