package releases

import (
	"cmp"
	"slices"
	"time"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// shareBlame settles between charged releases that failed in the same clusters. If the clusters with only one of them
// tell which it was, the other loses those failures. If not, both stay charged, each with the other.
func shareBlame(hearings []*hearing) {
	charged := slices.DeleteFunc(slices.Clone(hearings), func(h *hearing) bool { return !h.isCharged() })
	slices.SortFunc(charged, func(a, b *hearing) int { return cmp.Compare(a.Name, b.Name) })
	for _, h := range charged {
		h.listed = h.byObject()
	}
	pairs := func(visit func(h, other *hearing)) {
		for _, h := range charged {
			for _, other := range charged {
				if h != other && h.isCharged() && other.isCharged() {
					visit(h, other)
				}
			}
		}
	}
	pairs(func(h, other *hearing) {
		if other.guiltWithout(h) > h.guiltWithout(other) {
			shared, own := split(h.crashing, other.shares)
			_, h.broken = split(h.broken, other.shares)
			// This must outlast the other's record.
			for _, t := range shared {
				if t.failed {
					acquit(&t.ReleaseRollout)
				}
			}
			h.crashing = own
			h.weigh()
		}
	})
	pairs(func(h, other *hearing) {
		together, alone := split(h.crashing, func(t trial) bool {
			w := other.listed[t.Object]
			return w != nil && other.shares(t) && (w.Generation == t.Generation || isSecondTry(w) || isSecondTry(t.watch))
		})
		if tallyOf(together).failed > 0 && tallyOf(alone).failed < h.minBroken {
			h.with = append(h.with, other.Name)
		}
	})
}

// isSecondTry reports whether the failure is from an earlier update, whose generation is no longer known.
func isSecondTry(w *watch) bool {
	return w.Outcome == v1alpha1.OutcomeBroken && !w.BrokenAt.After(w.At.Time)
}

// guiltWithout tells what the clusters without the other release say of this one: 1 for guilty, -1 for innocent, and 0
// if there are too few.
func (h *hearing) guiltWithout(other *hearing) int {
	together, alone := split(h.crashing, other.shares)
	// The other may have failed there too, if it has not been seen since.
	alone = slices.DeleteFunc(alone, func(t trial) bool {
		w := other.listed[t.Object]
		return t.failed && w != nil && isOpen(&w.ReleaseRollout) && w.seen.Before(failedAt(&t.ReleaseRollout))
	})
	switch sum := tallyOf(alone); {
	case sum.accuses(h.minBroken):
		return 1
	case sum.acquits(tallyOf(together).rate(), h.minBroken):
		return -1
	default:
		return 0
	}
}

// shares reports whether another release's trial was one of this release too.
func (h *hearing) shares(t trial) bool {
	switch w := h.listed[t.Object]; {
	case w == nil:
		return t.member != nil && t.member.isOn(h.key)
	case t.failed:
		return hasFailed(&w.ReleaseRollout) && failedAt(&w.ReleaseRollout).Sub(failedAt(&t.ReleaseRollout)).Abs() <= time.Minute
	default:
		return !w.Left
	}
}

func (r *record) byObject() map[string]*watch {
	listed := make(map[string]*watch, len(r.watches))
	for _, w := range r.watches {
		listed[w.Object] = w
	}
	return listed
}
