package environ

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"slices"

	"loop/spec"
)

// seal describes a pane's environment without its values. It is kept with the
// pane, because another process's environment cannot be read everywhere.
type seal struct {
	Salt     string    `json:"salt"`
	Hashes   variables `json:"hashes"`
	FromFile []string  `json:"from_file"`
}

// hashBytes is enough to notice a changed value.
const hashBytes = 6

func (s seal) hash(value string) string {
	sum := sha256.Sum256([]byte(s.Salt + value))
	return base64.RawStdEncoding.EncodeToString(sum[:hashBytes])
}

func newSeal(env, file variables) string {
	s := seal{Salt: rand.Text(), Hashes: variables{}}
	for name, value := range env {
		s.Hashes[name] = s.hash(value)
		if fileValue, inFile := file[name]; inFile && fileValue == value {
			s.FromFile = append(s.FromFile, name)
		}
	}
	data, _ := json.Marshal(s) // strings always marshal
	return base64.RawStdEncoding.EncodeToString(data)
}

// Drift returns the variables that make a pane's environment out of date: those that it has
// and must not have, and passthroughs whose value is not the one that a new pane would get.
// A Boundary with no process environment judges by env.file alone.
func (b *Boundary) Drift(item spec.Ref, paneSeal string) ([]string, error) {
	var s seal
	if data, err := base64.RawStdEncoding.DecodeString(paneSeal); err != nil || json.Unmarshal(data, &s) != nil {
		return nil, errors.New("the pane has no record of its environment")
	}
	file, err := b.readFile()
	if err != nil {
		return nil, err
	}
	env, absent := b.paneVariables(file, item)
	names := slices.DeleteFunc(absent, func(name string) bool { return s.Hashes[name] == "" })
	for _, name := range slices.Concat(b.cfg.For(item.Repo()).Env.SessionPassthrough, s.FromFile) {
		value, wanted := env[name]
		sourceIsKnown := len(b.process) > 0 || slices.Contains(s.FromFile, name)
		withdrawn := !wanted && s.Hashes[name] != "" && sourceIsKnown
		changed := wanted && s.hash(value) != s.Hashes[name]
		if withdrawn || changed {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}
