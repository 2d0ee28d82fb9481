package plan

import (
	"cmp"
	"context"
	"slices"
	"strings"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/parallel"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/managedresources"
)

// DryRun is the outcome of applying one object as the resource manager would, as far as that can be found out.
type DryRun struct {
	*managedresources.Object
	// Live is nil if the object is new or could not be read. Sent is nil if no request could be made.
	Live, Sent *unstructured.Unstructured
	// Malformed is set if the object fails before any validation.
	Malformed *Refusal
	// Answered is set if the API server has accepted the object, or refused it for the reasons in Refusals. If not,
	// those are what reading the object has found.
	Answered bool
	Refusals []Refusal
	// Err is why there is no answer.
	Err error
	// Preexisting is set if the object would fail in the same way without the update.
	Preexisting bool

	warnings    []Warning
	newWarnings *parallel.Lazy[[]Warning]
}

// IsWarnedOf reports whether the API server has accepted the object with warnings, new or not.
func (d *DryRun) IsWarnedOf() bool { return d.Answered && len(d.Refusals) == 0 && len(d.warnings) > 0 }

// Unread reports whether it is not known if there is a live object.
func (d *DryRun) Unread() bool { return d.Sent == nil && d.Live == nil && d.Err != nil }

// IsRecreated reports whether the resource manager follows a refused update of the live object with a new object.
func (d *DryRun) IsRecreated() bool {
	return d.Live.GetDeletionTimestamp() != nil || resourcemanager.MayRecreate(d.Sent, d.Live)
}

func (d *DryRun) refuses(field string) bool {
	return slices.ContainsFunc(d.Refusals, func(r Refusal) bool { return r.Field == field })
}

// isOvertaken reports whether somebody has changed, created or deleted the object since it was read.
func (d *DryRun) isOvertaken() bool {
	return apierrors.IsConflict(d.Err) || apierrors.IsAlreadyExists(d.Err) || d.Live != nil && apierrors.IsNotFound(d.Err)
}

// DryRuns returns an outcome for every object that the resource manager reconciles. Only those whose request changes
// are sent to the target, and only by the first call.
func (p *Plan) DryRuns(ctx context.Context) []DryRun {
	return p.dryRuns.Get(func() []DryRun { return p.dryRunAll(ctx) })
}

func (p *Plan) dryRunAll(ctx context.Context) []DryRun {
	changed := map[*managedresources.Object]bool{}
	for _, change := range p.Changes {
		changed[change.New] = true
	}
	objects := slices.DeleteFunc(slices.Clone(p.After.Objects), func(obj *managedresources.Object) bool { return !resourcemanager.Reconciles(obj) })
	runs := make([]DryRun, len(objects))
	applied, resendsAll := resourcemanager.IsApplied(p.Old), p.Relabels() || p.MovesTarget()
	var open []*DryRun
	for i, obj := range objects {
		runs[i] = DryRun{Object: obj, Preexisting: !changed[obj]}
		// An object that the resource manager has applied, and would send unchanged, is known to be valid.
		if _, listed := p.listed[obj]; changed[obj] || resendsAll || !listed || !applied {
			open = append(open, &runs[i])
		}
	}
	parallel.Each(open, func(_ int, d *DryRun) {
		if d.Malformed = Malformed(&p.New.Spec, d.Object); d.Malformed == nil && (changed[d.Object] || resendsAll) {
			// If the document is applied today, then only the update can make it fail.
			d.Preexisting = d.Preexisting && !applied
			p.dryRun(ctx, d)
			p.gaps.addIfSkipped(d.Ref().GroupKind(), d.Err)
			if d.Err != nil && d.Malformed == nil {
				p.readInstead(ctx, d)
			}
			d.Preexisting = d.Preexisting || len(d.Refusals) > 0 && p.wasRefusedAlready(ctx, d)
		}
	})
	return runs
}

// Malformed finds a reason why an object fails whatever the target holds, or returns nil.
func Malformed(spec *resourcesv1alpha1.ManagedResourceSpec, obj *managedresources.Object) *Refusal {
	ref := obj.Ref()
	if strings.ContainsAny(ref.Name, "/%") || ref.Name == "." || ref.Name == ".." {
		return &Refusal{Field: "metadata.name", Reason: "cannot be part of a URL"}
	}
	if ref.Namespace != "" && len(validation.IsDNS1123Label(ref.Namespace)) > 0 {
		return &Refusal{Field: "metadata.namespace", Reason: "is no valid name for a namespace"}
	}
	return wrongType(resourcemanager.CheckTypes(spec, obj.Unstructured))
}

func wrongType(err *resourcemanager.TypeError) *Refusal {
	if err == nil {
		return nil
	}
	return &Refusal{Field: err.Field, Reason: resourcemanager.WrongType}
}

func (p *Plan) dryRun(ctx context.Context, d *DryRun) {
	kind, err := p.Kind(ctx, d.GroupVersionKind())
	if err != nil || !kind.Served {
		// The CRD of a kind that is not served may be in the same payload.
		p.gaps.addIfSkipped(d.Ref().GroupKind(), cmp.Or(err, ErrNoDryRun))
		return // The rule unknown-kind reports both.
	}
	if d.Live, d.Err = p.Live(ctx, d.Ref()); d.Err != nil {
		if apierrors.IsForbidden(d.Err) && !p.target.MayDryRun(ctx, d.GroupVersionKind()) {
			d.Err = ErrNoDryRun
		}
		return
	}
	p.sendDespiteWriters(ctx, d, false)
	if d.Live == nil || len(d.Refusals) == 0 {
		return
	}
	if d.refuses("spec.replicas") {
		p.sendIfAutoscaled(ctx, d)
	}
	if len(d.Refusals) > 0 && d.IsRecreated() {
		p.send(ctx, d, p.Apply(d.Object, nil))
		// The API server validates before it notices that the name is taken.
		if apierrors.IsAlreadyExists(d.Err) {
			d.Answered, d.Err = true, nil
		}
	}
}

// sendIfAutoscaled tries again with the live replica count, which the resource manager keeps for an autoscaler.
func (p *Plan) sendIfAutoscaled(ctx context.Context, d *DryRun) {
	if autoscaled, err := p.target.IsAutoscaled(ctx, d.Ref()); err != nil {
		d.Answered, d.Refusals, d.Err = false, nil, err
	} else if autoscaled {
		p.sendDespiteWriters(ctx, d, true)
	}
}

// sendDespiteWriters reads the object anew if another writer gets in between. A controller in mid-rollout can win that
// race every time, so the next request names no resourceVersion. Custom kinds and a few others insist on one, and get
// some more tries instead.
func (p *Plan) sendDespiteWriters(ctx context.Context, d *DryRun, autoscaled bool) {
	sendOver := func(live *unstructured.Unstructured) {
		apply := p.Apply(d.Object, live)
		apply.Autoscaled = autoscaled
		p.send(ctx, d, apply)
	}
	sendOver(d.Live)

	const mostRetries = 8
	needsVersion := !kinds.IsBuiltInGroup(d.Ref().Group)
	for retries := 0; retries < mostRetries && d.isOvertaken(); retries++ {
		if d.Live, d.Err = p.target.Get(ctx, d.Ref()); d.Err != nil {
			return
		}
		if d.Live != nil && !needsVersion {
			unversioned := d.Live.DeepCopy()
			unversioned.SetResourceVersion("")
			sendOver(unversioned)
			if needsVersion = d.refuses("metadata.resourceVersion"); !needsVersion {
				continue
			}
		}
		sendOver(d.Live)
	}
}

func (p *Plan) send(ctx context.Context, d *DryRun, apply resourcemanager.Apply) {
	sent, typeErr := apply.Request()
	d.Answered, d.Refusals, d.Err = false, nil, nil
	if d.Malformed = wrongType(typeErr); d.Malformed != nil {
		return
	}
	d.Sent = sent
	warnings, err := p.target.DryRun(ctx, sent, apply.Live == nil)
	d.warnings, d.newWarnings = warningsIn(warnings, d.GroupVersionKind()), &parallel.Lazy[[]Warning]{}
	if d.Refusals = RefusalsIn(err, d.Ref().GroupKind()); err == nil || len(d.Refusals) > 0 {
		d.Answered = true
	} else {
		d.Err = err
	}
}
