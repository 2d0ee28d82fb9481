package cli

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/managedresource"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/internal/text"
	"github.com/healthgate/healthgate/managedresources"
)

// progress shows the objects of a ManagedResource during a wait. It has no say in how the wait ends.
type progress struct {
	*options
	cluster lookup.Cluster
	policy  *policy.Policy
	key     client.ObjectKey
	goal    string

	// mr is the last version that was seen.
	mr *resourcesv1alpha1.ManagedResource
	// printed holds the last plain line of each object.
	printed map[managedresources.Ref]string
	screen  screen
}

func (o *options) newProgress(ctx context.Context, conn *connection, key client.ObjectKey, goal string) (*progress, error) {
	p := &progress{options: o, key: key, goal: goal, printed: map[managedresources.Ref]string{}, screen: screen{out: o.Out}}
	var err error
	if p.cluster, err = conn.cluster(); err != nil {
		return nil, err
	}
	p.policy, err = o.loadPolicy(ctx, "", conn)
	return p, err
}

type objectProgress struct {
	ref managedresources.Ref
	health.Status
}

func (p *progress) refresh(ctx context.Context) {
	if p.asJSON {
		return
	}
	if mr, _ := lookup.Get[resourcesv1alpha1.ManagedResource](ctx, p.cluster.Reader, p.key.Namespace, p.key.Name); mr != nil {
		p.mr = mr
	}
	if p.mr == nil {
		return
	}
	target, targetErr := p.cluster.Target(ctx, p.mr)
	objects := make([]objectProgress, len(p.mr.Status.Resources))
	for i, entry := range p.mr.Status.Resources {
		ref := plan.RefOf(entry)
		objects[i] = objectProgress{ref, p.statusOf(ctx, target, targetErr, ref)}
	}
	if ctx.Err() != nil {
		return
	}
	if width, height, ok := terminalSize(p.Out); ok {
		p.draw(objects, width, height)
		return
	}
	for _, obj := range objects {
		if line := text.OneLine(fmt.Sprintf("%s/%s: %s, %s", obj.ref.Kind, obj.ref.Name, obj.State, obj.Message)); line != p.printed[obj.ref] {
			p.printed[obj.ref] = line
			fmt.Fprintln(p.Out, line)
		}
	}
}

func (p *progress) statusOf(ctx context.Context, target plan.Target, err error, ref managedresources.Ref) health.Status {
	if err != nil {
		return health.Status{State: health.Unknown, Message: err.Error()}
	}
	switch live, err := target.Get(ctx, ref); {
	case err != nil:
		return health.Status{State: health.Unknown, Message: err.Error()}
	case live == nil && p.goal == forDeleted:
		return health.Status{State: "Deleted", Message: "is gone"}
	case live == nil:
		return health.Status{State: health.Progressing, Message: "does not exist"}
	case live.GetDeletionTimestamp() != nil:
		return health.Status{State: health.Progressing, Message: fmt.Sprintf("is being deleted, and has the finalizers %q", live.GetFinalizers())}
	default:
		env := &guard.Env{Cluster: p.cluster, Policy: p.policy, Now: time.Now()}
		return managedresource.WithPods(ctx, env, p.mr, live, p.policy.Assess(live, env.Now))
	}
}

// draw replaces the last table. If it is too long for the terminal, the worst objects stay.
func (p *progress) draw(objects []objectProgress, width, height int) {
	if len(objects) >= height {
		slices.SortStableFunc(objects, func(a, b objectProgress) int { return worseFirst(a.State, b.State) })
	}
	table := newTable()
	for _, obj := range objects {
		table.add(obj.ref.Kind+"/"+obj.ref.Name, string(obj.State), obj.Message)
	}
	var printed strings.Builder
	table.print(&printed, p.painter())
	_ = p.screen.draw(linesOf(printed.String()), nil, width, height) // A closed terminal must not end the wait.
}
