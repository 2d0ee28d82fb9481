package cli

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/history"
	"github.com/healthgate/healthgate/internal/releases"
	"github.com/healthgate/healthgate/internal/rollout"
	"github.com/healthgate/healthgate/internal/text"
)

// mostListed is how many changes of a rollout, and how many releases, are shown as text for one object.
const mostListed = 10

// lastRollout is what an object's stamp tells.
type lastRollout struct {
	At time.Time `json:"at"`
	// Before is the object's state at that time.
	Before  string           `json:"before"`
	Brought []broughtRelease `json:"brought,omitempty"`
	Omitted int              `json:"omitted,omitempty"`
	// Blind is set if its content could not be read.
	Blind bool `json:"blind,omitempty"`
}

type broughtRelease struct {
	v1alpha1.Release
	RanBefore []string `json:"ranBefore,omitempty"`
}

// ownStamp is empty for one that has come with a copied manifest. Only the server can check a signature.
func ownStamp(obj client.Object) v1alpha1.Rollout {
	if stamp := rollout.StampOn(obj); rollout.BelongsTo(stamp, obj) || rollout.IsBlind(stamp) {
		return stamp
	}
	return v1alpha1.Rollout{}
}

// ranBefore prefers a ManagedResource's history, since a stamp lists the targets of a rollback rather than predecessors.
func ranBefore(obj client.Object, workload, image, kubernetes string) []string {
	if kubernetes != "" {
		return releases.UpgradedFrom(ownStamp(obj), kubernetes)
	}
	var change *history.Image
	if mr, ok := obj.(*resourcesv1alpha1.ManagedResource); ok {
		change = history.Of(mr, "").LastBrought(workload, image)
	}
	switch {
	case change == nil:
		return releases.RanBefore(ownStamp(obj), workload, image)
	case change.From == "":
		return nil
	default:
		return []string{change.Previous()}
	}
}

func lastRolloutOf(obj client.Object) *lastRollout {
	stamp := ownStamp(obj)
	if stamp.At.IsZero() {
		return nil
	}
	last := &lastRollout{At: stamp.At.UTC(), Before: stamp.Before, Omitted: stamp.Omitted, Blind: rollout.IsBlind(stamp)}
	for _, release := range stamp.Brought {
		last.Brought = append(last.Brought, broughtRelease{release, ranBefore(obj, releases.WorkloadOf(release), release.Image, release.Kubernetes)})
	}
	return last
}

func (c *statusCommand) printLastRollout(last *lastRollout) {
	t := newTable()
	switch {
	case last == nil:
		c.printSection("Last rollout: none on record", t)
		return
	case last.Blind:
		c.printSection(fmt.Sprintf("Last rollout on record: %s. The server could not read what it changed.", c.ago(last.At)), t)
		return
	}
	shown := last.Brought[:min(len(last.Brought), mostListed)]
	for _, r := range shown {
		what := releases.Describe(v1alpha1.ReleaseRecord{
			ReleaseID:       v1alpha1.ReleaseID{Image: r.Image, Kubernetes: r.Kubernetes, Configuration: r.Configuration},
			ReleaseFindings: v1alpha1.ReleaseFindings{Fields: r.Fields},
		})
		if len(r.RanBefore) > 0 {
			what += " (ran before: " + text.List(r.RanBefore) + ")"
		}
		t.detail(partOf(r.Release), what)
	}
	if more := len(last.Brought) - len(shown) + last.Omitted; more > 0 {
		t.detail("...", fmt.Sprintf("and %d more", more))
	}
	c.printSection(fmt.Sprintf("Last rollout on record: %s, when it was %s", c.ago(last.At), last.Before), t)
}

// partOf names the workload or the part of a Shoot that got a release.
func partOf(release v1alpha1.Release) string {
	switch {
	case release.To == "":
		return "control plane"
	case strings.Contains(release.To, "/"):
		return releases.WorkloadOf(release)
	default:
		return "pool " + release.To
	}
}

// releaseHere is a release that bears on one object.
type releaseHere struct {
	releaseRow
	// Runs is set if the object is on it, and Outcome if its rollout is on record.
	Runs    bool                    `json:"runs"`
	Outcome v1alpha1.RolloutOutcome `json:"outcome,omitempty"`
}

// releasesOf returns the releases on record that the object runs, and the held ones that it could be given.
func (c *statusCommand) releasesOf(ctx context.Context, obj client.Object) (found []releaseHere) {
	member := c.kind.Member(ctx, c.env, obj)
	runs := member.Runs
	for _, release := range ownStamp(obj).Brought {
		if member.Peers.ManagedResource != "" {
			runs = append(runs, releases.InManagedResource(member.Peers.ManagedResource, release))
		}
	}
	ofPeers := slices.DeleteFunc(slices.Clone(c.env.Policy.Records), func(r v1alpha1.ReleaseRecord) bool {
		return r.ManagedResource != member.Peers.ManagedResource || r.Provider != member.Peers.Provider
	})
	for _, row := range releaseRows(c.env.Policy, ofPeers...) {
		here := releaseHere{releaseRow: row, Runs: slices.Contains(runs, row.ReleaseID)}
		for _, r := range releases.Find(ofPeers, row.ReleaseID).Rollouts {
			if r.Object == guard.NameOf(obj) && here.Outcome != v1alpha1.OutcomeBroken {
				here.Runs, here.Outcome = here.Runs || !r.Left, r.Outcome
			}
		}
		if here.Runs || releases.IsHeld(row.Verdict) || row.Blocked != nil {
			found = append(found, here)
		}
	}
	return found
}

func (c *statusCommand) printReleasesHere(list []releaseHere) {
	if len(list) == 0 {
		return
	}
	t := newTable()
	t.addIndented("  ", "NAME", "VERDICT", "PROVEN", "PENDING", "BROKEN", "HERE", "RELEASE")
	for _, r := range list[:min(len(list), mostListed)] {
		here := cmp.Or(string(r.Outcome), "running")
		switch {
		case r.Runs:
		case r.Outcome == "":
			here = "not taken"
		default:
			here += ", left"
		}
		t.addIndented("  ", append(tallyCells(r.Name, r.Verdict, r.ReleaseCounts), here, r.annotated())...)
	}
	c.printSection("Releases:", t)
	if more := len(list) - mostListed; more > 0 {
		fmt.Fprintf(c.Out, "  -o json has %d more.\n", more)
	}
}
