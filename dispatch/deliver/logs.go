package deliver

import (
	"context"
	"strings"

	"loop/spec"
	"loop/spec/host"
)

// LogReader reads, for a person, what agents have done. All that it returns is masked.
type LogReader struct {
	Host   host.Logs
	Redact func(text string) string
}

// Read returns what an item's latest conversation has after a position. With screen, or
// if there is no transcript to read, it returns the agent's terminal instead.
func (r LogReader) Read(ctx context.Context, it *spec.Item, after spec.LogPosition, screen bool) (log spec.Log, err error) {
	s := &it.Session
	if s.Launch == 0 || after.Ended == s.Launch { // so that following a parked agent does not keep its host up
		return spec.Log{Lines: []spec.LogLine{}, Next: after}, nil
	}
	if after.Transcript != s.Transcript {
		after.Offset = 0
	}
	if !screen && s.Transcript != "" {
		if log, err = r.Host.Log(ctx, host.Transcript{Item: it.Ref, Profile: s.Profile, Path: s.Transcript, Offset: after.Offset}); err != nil {
			return log, err
		}
	}
	transcriptIsComing := s.Confirms && s.HoldsSlot() || s.Phase == spec.PhaseLaunching
	if screen || log.Next.Offset == 0 && !transcriptIsComing {
		log.Screen, err = r.Host.Screen(ctx, LaunchID(it))
		log.Screen = strings.TrimRight(r.Redact(log.Screen), " \n")
	}
	lines := make([]spec.LogLine, len(log.Lines))
	for i, line := range log.Lines {
		line.ID, line.Tool, line.Text = r.Redact(line.ID), r.Redact(line.Tool), r.Redact(line.Text)
		lines[i] = line
	}
	log.Lines = lines
	if !s.HoldsSlot() && !log.More {
		log.Next.Ended = s.Launch
	}
	return log, err
}
