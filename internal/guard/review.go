package guard

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/history"
	"github.com/healthgate/healthgate/internal/parallel"
	"github.com/healthgate/healthgate/internal/roles"
)

// Update is one creation or update of a guarded object. Its methods only read, and share what they have read.
type Update interface {
	Judge(context.Context) gate.Verdict
	// HasFinding reports whether Judge would have anything to say, and reads no more than it takes to tell.
	HasFinding(context.Context) bool
	// Stamp returns nil if the update rolls nothing out, or is a creation.
	Stamp(context.Context) *v1alpha1.Rollout
	// ReadAhead starts reads that HasFinding will need, and returns at once.
	ReadAhead(context.Context)

	ReleaseUpdate
}

// Review is one request under review. It reads nothing until it is asked something.
type Review struct {
	kind         *Kind
	env          *Env
	ahead        *readAhead
	old, updated client.Object
	update       parallel.Lazy[Update]
}

// Review starts the review of an update, or of a creation if old is nil.
func (k *Kind) Review(env *Env, old, updated client.Object) *Review {
	own, ahead := *env, &readAhead{Cluster: env.Cluster}
	own.Cluster = ahead
	return &Review{kind: k, env: &own, ahead: ahead, old: old, updated: updated}
}

// read returns nil if there is nothing to judge.
func (r *Review) read(ctx context.Context) Update {
	return r.update.Get(func() Update {
		if r.env.Policy.Mode == v1alpha1.ModeOff {
			return nil
		}
		return r.kind.Read(ctx, r.env, r.old, r.updated)
	})
}

// ReadAhead is for a caller that will ask IsClean after Stamp, so that the two wait for their requests together.
func (r *Review) ReadAhead(ctx context.Context) {
	if u := r.read(ctx); u != nil {
		rulesCtx, cancel := gate.LeaveTimeToDecide(ctx)
		context.AfterFunc(ctx, cancel)
		u.ReadAhead(rulesCtx)
	}
}

// Stamp returns the record of the rollout that the update starts, or nil if it starts none.
func (r *Review) Stamp(ctx context.Context) *v1alpha1.Rollout {
	if u := r.read(ctx); u != nil {
		return u.Stamp(ctx)
	}
	return nil
}

// History returns the object's history with the update added, or nil if it stays as it is. It takes what Stamp has
// returned, and makes no request of its own.
func (r *Review) History(ctx context.Context, stamp *v1alpha1.Rollout) *history.Record {
	if r.kind.Revise == nil {
		return nil
	}
	return r.kind.Revise(ctx, r.env, r.old, r.updated, r.read(ctx), stamp)
}

// BlindHistory is History for a review whose Stamp has failed or still hangs. It goes by the two objects alone.
func (r *Review) BlindHistory(ctx context.Context) *history.Record {
	if r.kind.Revise == nil {
		return nil
	}
	return r.kind.Revise(ctx, r.env, r.old, r.updated, nil, nil)
}

// Judge gives the verdict, and has no side effect.
func (r *Review) Judge(ctx context.Context) gate.Verdict {
	if r.env.Policy.Mode != v1alpha1.ModeOff {
		r.ahead.start(ctx, r.updated.GetNamespace(), r.kind.Role == roles.Seed)
	}
	rulesCtx, cancel := gate.LeaveTimeToDecide(ctx)
	defer cancel()
	if u := r.read(rulesCtx); u != nil {
		verdict := u.Judge(ctx)
		verdict.Gaps = r.Gaps(ctx)
		return verdict
	}
	return gate.Verdict{}
}

// Admit gives the verdict on a request that will be stored if it is allowed, and then counts it towards maxUnproven.
func (r *Review) Admit(ctx context.Context) gate.Verdict {
	verdict := r.Judge(ctx)
	capped := r.cappedReleases(ctx)
	if !verdict.Allowed() || len(capped) == 0 || r.env.Admissions.Reserve(capped, applicantOf(ctx, r.read(ctx)), capOf(r.env), r.env.Now) {
		return verdict
	}
	// Another request may have taken the last place since the rule looked, so ask the rule again.
	return r.Judge(ctx)
}

// IsClean reports whether Admit would have nothing to say and nothing to do, so that it need not be called. An update
// that counts towards maxUnproven is not clean: it should take its place only after the API server has validated it.
func (r *Review) IsClean(ctx context.Context) bool {
	ctx, cancel := gate.LeaveTimeToDecide(ctx)
	defer cancel()
	u := r.read(ctx)
	// Some reads fall back on what the status says when they fail, so a lack of findings counts only if it came in time.
	return u == nil || len(r.cappedReleases(ctx)) == 0 && !u.HasFinding(ctx) && ctx.Err() == nil
}

// Ailment says what is unhealthy before the update. It is empty if nothing is, or there is nothing to judge.
func (r *Review) Ailment(ctx context.Context) string {
	ctx, cancel := gate.LeaveTimeToDecide(ctx)
	defer cancel()
	if u := r.read(ctx); u != nil {
		return u.Ailment(ctx)
	}
	return ""
}

// cappedReleases returns the records of the releases that the update brings and that maxUnproven applies to.
func (r *Review) cappedReleases(ctx context.Context) (records []v1alpha1.ReleaseRecord) {
	u := r.read(ctx)
	if u == nil || r.old == nil || !capOf(r.env).IsSet() || r.env.Gate().ModeOf(knownBadRelease) == v1alpha1.ModeOff {
		return nil
	}
	history := u.History()
	for _, release := range u.Releases() {
		if e := evidenceOn(r.env, r.old, history, release); e.capped {
			records = append(records, e.ReleaseRecord)
		}
	}
	return records
}

// NameOf returns namespace/name, by which the records of releases name an object.
func NameOf(obj client.Object) string { return obj.GetNamespace() + "/" + obj.GetName() }
