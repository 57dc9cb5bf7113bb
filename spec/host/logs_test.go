package host_test

import (
	"fmt"
	"slices"
	"strings"

	"loop/spec"
	"loop/spec/host"
	"loop/spec/scenarios/agents/model"
)

func checkLog(t *talk) {
	t.turn(model.Reply{Text: "First."})
	from := host.Transcript{Item: t.agent.Item, Profile: t.agent.Profile, Path: t.call(t.host.Look).Transcript}
	said := func() (texts []string) {
		log := must[spec.Log](t.suite)(t.host.Log(t.Context(), from))
		for _, line := range slices.Compact(log.Lines) {
			if line.Kind == spec.LogSaid {
				texts = append(texts, line.Text)
			}
		}
		from.Offset = log.Next.Offset
		return slices.Compact(texts)
	}
	t.equal("what it said", fmt.Sprint(said()), "[First.]")
	t.turn(model.Reply{Text: "Second."})
	t.call(t.host.End)
	t.check(t.host.Release(t.Context(), t.agent))
	t.equal("what it said later, once it is gone", fmt.Sprint(said()), "[Second.]")
	from.Path += ".gone"
	t.equal("a transcript that is gone", len(said()), 0)
}

func checkScreen(s *suite) {
	a := s.start(1)
	s.deliver(a, host.Prompt{Receipt: 1, Text: "on the screen"})
	shows := func() bool {
		return strings.Contains(must[string](s)(s.host.Screen(s.Context(), a.LaunchID)), "on the screen")
	}
	s.wait("the prompt to show", shows)
	s.ask(s.host.End, a)
	s.check(s.host.Release(s.Context(), a))
	s.equal("what is kept shows it", shows(), true)
}
