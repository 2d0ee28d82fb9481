package guard

import (
	"context"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/releases"
	"github.com/healthgate/healthgate/internal/rollout"
	"github.com/healthgate/healthgate/internal/text"
)

const knownBadRelease = "known-bad-release"

// ReleaseUpdate is what the rule on releases needs to know of an update.
type ReleaseUpdate interface {
	Releases() []Release
	History() rollout.History
	// Ailment says what is unhealthy in the cluster before the update, as in "the Shoot is unhealthy". It may be empty.
	Ailment(context.Context) string
}

// KnownBadRelease is the one rule that every guarded kind has. parts returns an update's Env and stored object.
func KnownBadRelease[U ReleaseUpdate](parts func(U) (*Env, client.Object)) gate.Rule[U] {
	return gate.Rule[U]{
		ID: knownBadRelease, Default: gate.Deny, Class: gate.Release,
		Description: "The update brings an image or version that has [broken other clusters](releases.md), or that `maxUnproven` clusters are trying already",
		Check: func(ctx context.Context, u U) []gate.Finding {
			env, old := parts(u)
			if old.GetName() == "" {
				return nil // A creation has nothing to fall back on.
			}
			return checkReleases(ctx, env, old, u)
		},
	}
}

// Release is an image or version that an update brings.
type Release struct {
	// Release is the form in the stamp, and ID the key in the policy's status.releases.
	v1alpha1.Release
	ID v1alpha1.ReleaseID
	// Object is for the finding, and Text names the release in its message.
	Object, Text string
	// FullImage is a container image as the payload has it. Image is cut if it is very long.
	FullImage string
	// Returns is set for a configuration that gives a workload a pod template which it has had lately.
	Returns bool
}

// checkReleases gives only counts in its messages, because the other clusters may be other tenants'.
func checkReleases(ctx context.Context, env *Env, old client.Object, u ReleaseUpdate) (findings []gate.Finding) {
	limit := int(env.Policy.Releases.MaxUnproven)
	for _, release := range u.Releases() {
		e := evidenceOn(env, old, release)
		f := gate.Finding{
			Object:  release.Object,
			Message: fmt.Sprintf("%s %s (release %s), which ", env.ThisUpdate("brings", "bring"), release.Text, text.Word(e.record.Name)),
		}
		switch {
		case e.broke:
			counts := fmt.Sprintf("%d and is proven on %d ", e.Broken, e.Proven)
			if env.WhatIf {
				counts = "" // Each new count would rewrite the condition of every Shoot that could take the release.
			}
			f.Message += fmt.Sprintf("has broken %sother clusters. Ship a fixed release, or have an operator run: kubectl healthgate releases clear %s --reason TEXT.",
				counts, text.ShellQuote(e.record.Name))
			if e.Verdict == v1alpha1.ReleaseSuspect {
				f.Downgrade("clusters without that release failed at the same time")
			}
			if gap := u.History().Gap(env.Now); gap != "" && u.Ailment(ctx) != "" {
				f.Downgrade(gap)
			}
		case e.capped && !env.Admissions.HasRoom(e.record, NameOf(old), limit, env.Now):
			f.Message += fmt.Sprintf("is not proven yet and is on as many clusters as maxUnproven allows (%d). Retry when one of them has stayed healthy for the grace period.", limit)
			if ailment := u.Ailment(ctx); ailment != "" {
				f.Downgrade(ailment + ", and this may be the cure")
			}
		default:
			continue
		}
		if e.mayBeRollback {
			f.Downgrade("the last rollout is not known, so this may be its rollback")
		}
		findings = append(findings, f)
	}
	return findings
}

// evidence is what the records say about one object taking a release. It is empty for a rollback, which is never held.
type evidence struct {
	releases.Summary
	record v1alpha1.ReleaseRecord
	// broke is set if the release is Bad or Suspect.
	broke bool
	// capped is set if it is unproven, and maxUnproven applies to this update.
	capped bool
	// mayBeRollback is set if it is not known what the last rollout replaced.
	mayBeRollback bool
}

func evidenceOn(env *Env, old client.Object, release Release) evidence {
	history := rollout.HistoryOf(old)
	if history.IsRollback(release.Release) {
		return evidence{}
	}
	record := releases.Find(env.Policy.Records, release.ID)
	e := evidence{Summary: releases.Summarize(record, env.Policy.Releases), record: record, mayBeRollback: rollout.IsBlind(history.Last)}
	e.broke = e.Verdict == v1alpha1.ReleaseBad || e.Verdict == v1alpha1.ReleaseSuspect
	e.capped = !e.broke && env.Policy.Releases.MaxUnproven > 0 && e.Proven == 0 &&
		!releases.MayRepair(env.Policy.Records, release.ID, NameOf(old))
	return e
}
