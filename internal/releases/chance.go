package releases

import "math"

// ownFaults is the part of all projects in which any rollout is taken to fail, however sound the release.
const ownFaults = 0.01

// trial is a rollout as evidence.
type trial struct {
	*watch
	// failed counts against the release. sound is set if it has been healthy on it for as long as others took to fail.
	failed, sound bool
	// baseline is the chance that it would have failed without the release.
	baseline float64
}

// tally sums up trials by project, so that no tenant decides for all.
type tally struct {
	failed, sound int
	// chances holds, for each project, the chance that one of its clusters would have failed without the release.
	chances  []float64
	expected float64
}

func tallyOf(trials []trial) (t tally) {
	type project struct {
		spared        float64
		failed, sound bool
	}
	projects, index := make([]project, 0, len(trials)), make(map[string]int, len(trials))
	for _, trial := range trials {
		i, known := index[trial.Project]
		if !known {
			i, index[trial.Project], projects = len(projects), len(projects), append(projects, project{spared: 1 - ownFaults})
		}
		p := &projects[i]
		p.spared, p.failed, p.sound = p.spared*(1-trial.baseline), p.failed || trial.failed, p.sound || trial.sound
	}
	for _, p := range projects {
		t.chances, t.expected = append(t.chances, 1-p.spared), t.expected+1-p.spared
		if p.failed {
			t.failed++
		} else if p.sound {
			t.sound++
		}
	}
	return t
}

// accuses reports whether the failures are enough, twice as many as expected, and no accident.
func (t tally) accuses(minBroken int) bool {
	return float64(t.failed) >= 2*t.expected && t.isNoAccident(minBroken)
}

// isNoAccident asks for minBroken more failures than expected, and for odds of about one in 10,000, because every
// release is tested again and again. A minBroken below three asks for less certainty.
func (t tally) isNoAccident(minBroken int) bool {
	return t.failed-int(t.expected) >= minBroken && chanceOfAtLeast(t.failed, t.chances) <= math.Pow(0.05, float64(min(minBroken, 3)))
}

// acquits reports whether there are so many sound projects that a fault of that rate would have shown among them.
func (t tally) acquits(rate float64, minBroken int) bool {
	return t.sound >= minBroken && float64(t.sound)*rate >= 3 && t.rate() <= rate/4 && !t.accuses(minBroken)
}

func (t tally) rate() float64 { return float64(t.failed) / float64(max(len(t.chances), 1)) }

// surprise is the log-likelihood ratio of the failures. Unlike their chance, it does not round to zero.
func (t tally) surprise() float64 {
	term := func(seen, expected float64) float64 {
		if seen == 0 {
			return 0
		}
		return seen * math.Log(seen/expected)
	}
	all, failed := float64(len(t.chances)), float64(t.failed)
	return term(failed, t.expected) + term(all-failed, all-t.expected)
}

// chanceOfAtLeast returns the chance that k or more of some independent events happen.
func chanceOfAtLeast(k int, chances []float64) float64 {
	// exactly[i] is the chance that i have happened so far. The last entry stands for k or more.
	exactly := make([]float64, k+1)
	exactly[0] = 1
	for _, p := range chances {
		for i := k - 1; i >= 0; i-- {
			exactly[i+1] += exactly[i] * p
			exactly[i] *= 1 - p
		}
	}
	return exactly[k]
}

func split(trials []trial, test func(trial) bool) (in, out []trial) {
	for _, t := range trials {
		if test(t) {
			in = append(in, t)
		} else {
			out = append(out, t)
		}
	}
	return in, out
}
