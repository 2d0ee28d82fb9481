package guard

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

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
	// Stored returns the object that is updated, or nil for a creation.
	Stored() client.Object
	Releases() []Release
	History() rollout.History
	// Place is that of the cluster after the update.
	Place(context.Context) releases.Place
	// Ailment says what is unhealthy in the cluster before the update, as in "the Shoot is unhealthy". It may be empty.
	Ailment(context.Context) string
}

// KnownBadRelease is the one rule that every guarded kind has.
func KnownBadRelease[U ReleaseUpdate](envOf func(U) *Env) gate.Rule[U] {
	return gate.Rule[U]{
		ID: knownBadRelease, Default: gate.Deny, Class: gate.Release,
		Description: "The update brings an image, version or configuration that [fails in other clusters](releases.md), is blocked, or that `maxUnproven` projects are trying already",
		Check:       func(ctx context.Context, u U) []gate.Finding { return checkReleases(ctx, envOf(u), u) },
	}
}

// Release is an image, version or change of configuration that an update brings.
type Release struct {
	// Release is the form in the stamp, and ID that in a Release object.
	v1alpha1.Release
	ID v1alpha1.ReleaseID
	// Object is for the finding, and Text names the release in its message.
	Object, Text string
	// FullImage is a container image as the payload has it. Image is cut if it is very long.
	FullImage string
	// Returns is set if the object has had the release lately, in a form that the stamp does not list as left.
	Returns bool
	// Restores is set if the object is not healthy, and the update takes it back to a whole payload with which it was.
	Restores bool
}

// checkReleases gives only counts in its messages, because the other clusters may be other tenants'.
func checkReleases(ctx context.Context, env *Env, u ReleaseUpdate) (findings []gate.Finding) {
	brought := u.Releases()
	if len(brought) == 0 {
		return nil
	}
	history, all := u.History(), make([]evidence, len(brought))
	for i, release := range brought {
		all[i] = evidenceOn(env, u.Stored(), history, release)
	}
	for i, e := range all {
		f := gate.Finding{
			Object:  brought[i].Object,
			Message: fmt.Sprintf("%s %s (release %s), which ", env.ThisUpdate("brings", "bring"), brought[i].Text, text.Word(e.Name)),
		}
		if !e.explain(ctx, env, u, all, &f) {
			continue
		}
		switch gap := history.Gap(env.Now); {
		case u.Stored() == nil:
			f.Downgrade("a new object has nothing to fall back on")
		case e.isRollback:
			f.Downgrade("this is a rollback")
		case rollout.IsBlind(history.Last):
			f.Downgrade("the last rollout is not known, so this may be its rollback")
		case gap != "" && u.Ailment(ctx) != "":
			f.Downgrade(gap)
		}
		findings = append(findings, f)
	}
	return findings
}

// evidence is what is known about one object taking a release.
type evidence struct {
	v1alpha1.ReleaseRecord
	// block is from this cluster's policy, and gardenBlock from the garden's.
	block, gardenBlock *v1alpha1.Block
	isRollback         bool
	// capped is set if it is unproven, and maxUnproven applies to this update.
	capped bool
}

// evidenceOn takes nil for the stored object of a creation.
func evidenceOn(env *Env, old client.Object, history rollout.History, release Release) evidence {
	settings := env.Policy.Releases
	recordOf := func(id v1alpha1.ReleaseID) v1alpha1.ReleaseRecord {
		return releases.Judged(releases.Find(env.Policy.Records, id), settings)
	}
	whole := release.ID
	whole.Image = cmp.Or(release.FullImage, whole.Image)
	e := evidence{ReleaseRecord: recordOf(release.ID), block: releases.BlockOf(settings, whole)}
	e.gardenBlock = releases.BlockOf(v1alpha1.Releases{Blocked: env.Policy.Garden.Blocked}, whole)
	if old == nil {
		return e
	}
	// A record of format version 1 has the names with their pools, versions and suffixes.
	if named := releases.InManagedResource(old.GetName(), v1alpha1.Release{To: release.To, Image: release.Image}); release.FullImage != "" && named != release.ID {
		if former := recordOf(named); releases.IsHeld(former.Verdict) {
			e.ReleaseRecord = former
		}
	}
	// A second try of what has not worked in this very cluster is no rollback.
	e.isRollback = release.Restores || history.IsRollback(release.Release) || release.Returns && !releases.WasTriedInVain(e.ReleaseRecord, NameOf(old))
	// An edit in place leaves no stamp, so it would wait for a proof that the edits before it cannot give.
	e.capped = capOf(env).IsSet() && !env.editsInPlace() && e.Counts.Proven == 0 && !e.isRollback && !releases.MayRepair(env.Policy.Records, release.ID, NameOf(old))
	return e
}

// explain completes the finding, or reports that there is none. all is the evidence on all that the update brings.
func (e evidence) explain(ctx context.Context, env *Env, u ReleaseUpdate, all []evidence, f *gate.Finding) (found bool) {
	held := releases.IsHeld(e.Verdict) && (len(e.HeldIn) == 0 || releases.Holds(e.ReleaseRecord, u.Place(ctx).Segment))
	lacking := slices.IndexFunc(e.With, func(name string) bool {
		return !slices.ContainsFunc(all, func(other evidence) bool { return other.Name == name })
	})
	switch {
	case e.block != nil:
		f.Message += fmt.Sprintf("an operator has blocked: %q. Ship another release, or have them lift that with: kubectl healthgate releases unblock.", e.block.Reason)
	case e.gardenBlock != nil:
		f.Message += fmt.Sprintf("an operator has blocked for all seeds: %q. Ship another release, or have them lift that in the garden with: kubectl healthgate releases unblock.", e.gardenBlock.Reason)
	case e.isRollback:
		return false
	case held && lacking < 0:
		f.Message += e.failure(env)
	case e.capped && !env.Admissions.HasRoom(e.ReleaseRecord, applicantOf(ctx, u), capOf(env), env.Now):
		f.Message += fmt.Sprintf("is not proven yet and is on as many clusters as maxUnproven allows (%s). Retry when one of them has stayed healthy for the grace period.", capOf(env))
		if e.Counts.Broken > 0 && env.Policy.Garden.MaxUnproven > 0 {
			f.Message += " Those that are broken keep their places until an operator clears the release in the garden."
		}
		if ailment := u.Ailment(ctx); ailment != "" {
			f.Downgrade(ailment + ", and this may be the cure")
		}
	case held:
		f.Message += e.failure(env)
		f.Downgrade(fmt.Sprintf("it has failed only together with release %s, which this update does not bring", text.Word(e.With[lacking])))
	case e.Verdict == v1alpha1.ReleaseSuspect:
		f.Message += e.failure(env)
		f.Downgrade("clusters without that release failed at the same time")
	default:
		return false
	}
	return true
}

// failure says what the release has done, and the way out.
func (e evidence) failure(env *Env) string {
	does, counts, advice := "has broken", fmt.Sprintf("%d and is proven on %d", e.Counts.Broken, e.Counts.Proven), "Ship a fixed release"
	if e.Verdict == v1alpha1.ReleaseFailing {
		does, counts, advice = "is failing with pods that crash or cannot pull in", fmt.Sprint(e.Counts.Broken+e.Counts.Crashing), "Retry later, since this ends if they recover"
	}
	if env.WhatIf {
		counts = "" // Each new count would rewrite the condition of every Shoot that could take the release.
	}
	where := ""
	if len(e.HeldIn) > 0 {
		where = ", and is held for " + releases.DescribeSegments(e.HeldIn)
	}
	return fmt.Sprintf("%s other clusters%s. %s, or have an operator run: kubectl healthgate releases clear %s --reason TEXT.",
		strings.TrimSpace(does+" "+counts), where, advice, text.ShellQuote(e.Name))
}

func capOf(env *Env) releases.Cap {
	return releases.Cap{Here: env.Policy.Releases.MaxUnproven, Landscape: env.Policy.Garden.MaxUnproven}
}

func applicantOf(ctx context.Context, u ReleaseUpdate) releases.Applicant {
	return releases.Applicant{Object: NameOf(u.Stored()), Project: u.Place(ctx).Project}
}
