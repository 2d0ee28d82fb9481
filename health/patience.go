package health

import (
	"cmp"
	"slices"
	"time"
)

// patience is how long a condition may report a fault if it reports a normal start or rollout in the same way.
const patience = 15 * time.Minute

// afterPatience turns a fault into Progressing until it has lasted for longer than patience. One without a date stays so.
func (s Status) afterPatience(now time.Time) Status {
	if s.Since.IsZero() {
		s.State = Progressing
	} else if end := s.Since.Add(patience); !now.After(end) {
		s.State, s.TurnsUnhealthy = Progressing, end
	}
	return s
}

// worstOf returns the status that needs the most attention. Among equals it is the one that time will change first, or
// else the first. There must be one.
func worstOf(statuses ...Status) Status {
	return slices.MinFunc(statuses, func(a, b Status) int {
		return cmp.Or(severity[b.State]-severity[a.State], compareDeadlines(a.TurnsUnhealthy, b.TurnsUnhealthy))
	})
}

// compareDeadlines sorts the zero time, which stands for never, last.
func compareDeadlines(a, b time.Time) int {
	if a.IsZero() || b.IsZero() {
		return b.Compare(a)
	}
	return a.Compare(b)
}
