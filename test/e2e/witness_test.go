package e2e

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// trueWarning is a warning that a real payload deserves.
type trueWarning struct {
	rule string
	// words are a part of its message.
	words string
	// because says why it is true.
	because string
}

func (w trueWarning) is(warning string) bool {
	return strings.HasPrefix(warning, w.rule+": ") && strings.Contains(warning, w.words)
}

// witness is a client that collects what the gate says of the ManagedResources that it writes. A denial is an error.
type witness struct {
	client.Client
	e        env
	warnings []string
	// late is set if time ran out in a real write.
	late bool
	// unchecked holds the warnings on the writes in which it ran out at every try.
	unchecked []string
}

func (e env) witness() *witness { return &witness{Client: e.Client, e: e} }

func (w *witness) Create(ctx context.Context, obj client.Object, opts ...client.CreateOption) error {
	return w.write(obj, func(c client.Client, obj client.Object) error { return c.Create(ctx, obj, opts...) })
}

func (w *witness) Update(ctx context.Context, obj client.Object, opts ...client.UpdateOption) error {
	return w.write(obj, func(c client.Client, obj client.Object) error { return c.Update(ctx, obj, opts...) })
}

func (w *witness) Patch(ctx context.Context, obj client.Object, patch client.Patch, opts ...client.PatchOption) error {
	return w.write(obj, func(c client.Client, obj client.Object) error { return c.Patch(ctx, obj, patch, opts...) })
}

// write first asks in a dry run, which unlike the write can be repeated if a busy machine misses the gate's deadline.
func (w *witness) write(obj client.Object, request func(client.Client, client.Object) error) error {
	if _, judged := obj.(*resourcesv1alpha1.ManagedResource); !judged {
		return request(w.Client, obj)
	}
	inTime := false
	for try := 0; try < 3 && !inTime; try++ {
		o, start := &outcome{}, time.Now()
		if err := request(client.NewDryRunClient(w.e.clientFor(o)), obj.DeepCopyObject().(client.Object)); err != nil {
			return err
		}
		inTime = w.note(o, start)
	}
	o, start := &outcome{}, time.Now()
	err := request(w.e.clientFor(o), obj)
	if !w.note(o, start) {
		w.late = true
		if !inTime {
			w.unchecked = append(w.unchecked, cmp.Or(strings.Join(o.warnings, "\n"), "the gate may not have answered"))
		}
	}
	return err
}

func (w *witness) note(o *outcome, start time.Time) (inTime bool) {
	// After this long the API server lets a request pass without the gate's answer, and without a warning.
	const webhookTimeout = 3 * time.Second
	inTime = time.Since(start) < webhookTimeout
	for _, warning := range o.warnings {
		if strings.Contains(warning, "time ran out") {
			inTime = false
		} else if !slices.Contains(w.warnings, warning) {
			w.warnings = append(w.warnings, warning)
		}
	}
	return inTime
}

// expectOnly fails on a warning that is not listed, and on a listed one that was not given.
func (w *witness) expectOnly(listed []trueWarning) {
	w.e.Helper()
	for _, warning := range w.warnings {
		if !slices.ContainsFunc(listed, func(known trueWarning) bool { return known.is(warning) }) {
			w.e.Errorf("a warning that is not known to be true: %s", warning)
		}
	}
	if len(w.unchecked) > 0 {
		w.e.Errorf("time ran out in every try, so a part is unchecked:\n%s", strings.Join(w.unchecked, "\n"))
	}
	for _, known := range listed {
		if !slices.ContainsFunc(w.warnings, known.is) {
			w.e.Errorf("%s does not warn of %q, although %s", known.rule, known.words, known.because)
		}
	}
}

// expectStamps shows that the gate has judged the updates of workloads.
func (w *witness) expectStamps(updated ...resourcesv1alpha1.ManagedResource) {
	w.e.Helper()
	for _, mr := range updated {
		hasWorkload := slices.ContainsFunc(mr.Status.Resources, func(ref resourcesv1alpha1.ObjectReference) bool { return ref.APIVersion == "apps/v1" })
		if hasWorkload && !w.late && mr.Annotations[v1alpha1.AnnotationRollout] == "" {
			w.e.Errorf("the new image started no rollout of %s", mr.Name)
		}
	}
}

// expectTargetsWereReached fails if the gate kept quiet only because it did not know a payload's cluster.
func (e env) expectTargetsWereReached() {
	e.Helper()
	for line := range strings.Lines(e.metricsPage()) {
		if strings.HasPrefix(line, "healthgate_skipped_checks_total") && strings.Contains(line, `"no-target"`) && !strings.HasSuffix(line, " 0\n") {
			e.Errorf("some objects were not checked against their cluster: %s", line)
		}
	}
}
