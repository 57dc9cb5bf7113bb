package agent

import (
	"slices"

	"loop/spec"
)

// usedTokens is what a line of a transcript says that one of the model's messages has used.
type usedTokens struct {
	message, model string
	owner          string // the conversation that made the message, if the line says so. A fork copies those of another
	spec.Tokens
}

// rememberedMessages bounds a meter's memory. An agent writes a message again only while it is recent.
const rememberedMessages = 4096

// meter adds up tokens, counting each message once however often it is written.
type meter struct {
	totals        []spec.Usage
	recent, older map[string]spec.Tokens // what has been counted of each message
}

func (m *meter) count(conversation string, used usedTokens) {
	if used.Total() <= 0 {
		return
	}
	counted, ok := m.recent[used.message]
	if !ok {
		counted = m.older[used.message]
	}
	more := used.Beyond(counted)
	if m.recent == nil || len(m.recent) >= rememberedMessages {
		m.recent, m.older = map[string]spec.Tokens{}, m.recent
	}
	if used.message != "" {
		m.recent[used.message] = counted.Plus(more)
	}
	if more.Total() == 0 {
		return
	}
	i := slices.IndexFunc(m.totals, func(u spec.Usage) bool { return u.Conversation == conversation && u.Model == used.model })
	if i < 0 {
		i, m.totals = len(m.totals), append(m.totals, spec.Usage{Conversation: conversation, Model: used.model})
	}
	m.totals[i].Tokens = m.totals[i].Plus(more)
}

// Usage returns the running totals of the launch's conversations, as of the last Read.
func (s *Spool) Usage() []spec.Usage { return slices.Clone(s.meter.totals) }
