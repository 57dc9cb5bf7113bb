package host

import "loop/spec/host"

// KeepScrollback saves the text of a session that ran on another host beside those that ran here. It needs Config, Boundary and Log.
func KeepScrollback(opts Options, id host.LaunchID, text string) {
	(&call{Options: &opts, agent: host.Agent{LaunchID: id}}).keepScrollback(text)
}
