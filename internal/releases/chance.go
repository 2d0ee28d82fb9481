package releases

import (
	"math"
	"slices"
)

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
	// chances holds, for each project, the chance that it would have failed without the release.
	chances  []float64
	expected float64
}

// project is one tenant's trials.
type project struct {
	baselines []float64
	failed    int
	sound     bool
}

// threshold returns how many of its clusters must fail for the project to count as failed, and the chance of that
// without the release. A large project nearly always has one that is ill, so it takes more than that.
func (p project) threshold() (clusters int, chance float64) {
	one := slices.Max(p.baselines)
	for clusters = 1; ; clusters++ {
		// Clusters of one project often fail together, so the chance is never below that of one.
		if chance = chanceOfAtLeast(clusters, p.baselines); chance <= 3*one {
			return clusters, max(chance, one)
		}
	}
}

func tallyOf(trials []trial) (t tally) {
	projects, index := make([]project, 0, len(trials)), make(map[string]int, len(trials))
	for _, trial := range trials {
		i, known := index[trial.Project]
		if !known {
			i, index[trial.Project], projects = len(projects), len(projects), append(projects, project{})
		}
		p := &projects[i]
		if p.baselines, p.sound = append(p.baselines, trial.baseline), p.sound || trial.sound; trial.failed {
			p.failed++
		}
	}
	t.chances = make([]float64, len(projects))
	for i, p := range projects {
		threshold, chance := p.threshold()
		t.chances[i] = 1 - (1-chance)*(1-ownFaults)
		if t.expected += t.chances[i]; p.failed >= threshold {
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
