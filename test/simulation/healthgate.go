package main

import (
	"context"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/guardtest"
	"github.com/healthgate/healthgate/internal/guard/shoot"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/releases"
	"github.com/healthgate/healthgate/internal/rollout"
)

// healthgate is the product's ledger and rule. A round ends each second, so its verdicts count from the next.
type healthgate struct {
	*world
	ledger   *releases.Ledger
	policy   *policy.Policy
	signer   *rollout.Signer
	replicas [2]releases.Admissions
}

func newHealthgate(w *world) *healthgate {
	stored := &v1alpha1.HealthGatePolicy{Spec: v1alpha1.PolicySpec{Releases: v1alpha1.Releases{MaxUnproven: w.maxUnproven}}}
	return &healthgate{world: w, ledger: releases.NewLedger(func(releases.Bound) {}), policy: policy.InForce(stored), signer: guardtest.Signer()}
}

func (h *healthgate) env(replica int) *guard.Env {
	return &guard.Env{Policy: h.policy, Now: h.now, Signer: h.signer, Admissions: &h.replicas[replica]}
}

func (h *healthgate) Knows(v1alpha1.ReleaseID) bool { return true }

func (h *healthgate) Observe(ctx context.Context, questions []releases.Question) (seen []releases.Observation) {
	namespace, name, _ := strings.Cut(questions[0].Object, "/")
	if questions[0].ID.Provider != "" {
		return shoot.Kind.Observe(ctx, nil, h.byName[name].shoot.Shoot, questions)
	}
	c := h.byName[namespace]
	for _, q := range questions {
		seen = append(seen, c.addons[slices.Index(h.images[:], h.byID[q.ID])].seen(c))
	}
	return seen
}

// round gives the replicas only the changes that the server would write at once.
func (h *healthgate) round(ctx context.Context) {
	for _, change := range h.ledger.Round(ctx, h, &h.policy.PolicySpec, h.now) {
		if !change.Urgent {
			continue
		}
		r := h.byID[change.ID]
		r.last, _ = h.ledger.Record(change.ID)
		h.policy.Records = append(slices.DeleteFunc(h.policy.Records, func(old v1alpha1.ReleaseRecord) bool { return old.ReleaseID == r.id }), r.last)
		if r.last.Verdict == v1alpha1.ReleaseBad && !r.wasBad {
			r.wasBad = true
			h.after(10*time.Minute, func() { r.withdrawn = !r.isSound() })
		}
	}
	for _, r := range h.byID {
		if releases.IsHeld(r.last.Verdict) {
			r.heldFor += releases.RoundEvery
		}
	}
}

var rule = guard.KnownBadRelease(func(u update) *guard.Env { return u.env })

// admits asks one of the replicas about an update that brings a release to an object of the cluster.
func (h *healthgate) admits(c *cluster, namespace, name string, id v1alpha1.ReleaseID, before health.State) bool {
	u := update{h.env(h.IntN(len(h.replicas))), &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}, c.Place, id, before}
	if slices.ContainsFunc(rule.Check(context.Background(), u), func(f gate.Finding) bool { return !f.Unproven }) {
		return false
	}
	if record := releases.Find(h.policy.Records, id); h.maxUnproven > 0 && (record.Counts == nil || record.Counts.Proven == 0) {
		u.env.Admissions.Reserve([]v1alpha1.ReleaseRecord{record}, releases.Applicant{Object: guard.NameOf(u.stored), Project: c.Project}, releases.Cap{Here: h.maxUnproven}, h.now)
	}
	return true
}

// update implements guard.ReleaseUpdate.
type update struct {
	env    *guard.Env
	stored client.Object
	place  releases.Place
	id     v1alpha1.ReleaseID
	before health.State
}

func (u update) Stored() client.Object                { return u.stored }
func (u update) Releases() []guard.Release            { return []guard.Release{{ID: u.id}} }
func (u update) History() rollout.History             { return rollout.History{} }
func (u update) Place(context.Context) releases.Place { return u.place }

func (u update) Ailment(context.Context) string {
	if u.before == health.Unhealthy {
		return "it is unhealthy"
	}
	return ""
}
