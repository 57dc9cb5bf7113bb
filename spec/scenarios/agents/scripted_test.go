//go:build !agents

package agents

import "loop/spec/scenarios/agents/mimic"

const scripted = true

func (r *rig) install(modelURL string) {
	r.Config.Agent.Command = mimic.Command(r.name, modelURL)
	r.histories = mimic.HistoryDir
}
