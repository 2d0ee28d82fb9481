package cli

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/cluster/files"
	"github.com/healthgate/healthgate/internal/cluster/live"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/policy"
	"github.com/healthgate/healthgate/internal/preflight/inventory"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/internal/text"
	"github.com/healthgate/healthgate/managedresources"
)

// preflightInput is a cluster as the rules need it.
type preflightInput struct {
	cluster *inventory.Cluster
	// shoot may be nil.
	shoot  *gardencorev1beta1.Shoot
	policy *policy.Policy
	// objects are those of --state.
	objects []files.Object
}

// readInput reports bad files before it asks the cluster anything.
func (c *preflightCommand) readInput(ctx context.Context) (_ *preflightInput, err error) {
	in := &preflightInput{}
	if c.policy != "" {
		if in.policy, err = c.loadPolicy(ctx, c.policy, nil); err != nil {
			return nil, err
		}
	}
	if c.shoot != "" {
		if in.shoot, err = c.readShoot(); err != nil {
			return nil, err
		}
	}
	if len(c.state) > 0 {
		return in, c.readState(ctx, in)
	}
	return in, c.readCluster(ctx, in)
}

func (c *preflightCommand) readShoot() (*gardencorev1beta1.Shoot, error) {
	objects, err := c.readObjects(c.shoot)
	if err != nil {
		return nil, err
	}
	shoots, err := shootsIn(files.New(objects, c.fileNamespace(), nil), objects)
	if err == nil && len(shoots) != 1 {
		err = fmt.Errorf("%s: there must be one Shoot (%s), not %d", c.shoot, kinds.Shoot.GroupVersion(), len(shoots))
	}
	if err != nil {
		return nil, err
	}
	return shoots[0], nil
}

// shootsIn returns the Shoots among the objects, or else those that Clusters embed.
func shootsIn(snapshot *files.Snapshot, objects []files.Object) ([]*gardencorev1beta1.Shoot, error) {
	var own, embedded []*gardencorev1beta1.Shoot
	for _, obj := range objects {
		switch kindOf(obj) {
		case kinds.Shoot.GroupKind():
			own = append(own, &gardencorev1beta1.Shoot{})
			if err := kinds.Unmarshal(obj.Unstructured, own[len(own)-1]); err != nil {
				return nil, obj.Errorf("", "%v", err)
			}
		case schema.GroupKind{Group: "extensions.gardener.cloud", Kind: "Cluster"}:
			shoot, err := snapshot.Cluster().ShootOf(context.Background(), obj.GetName())
			if err != nil {
				return nil, obj.Errorf("spec.shoot", "%v", err)
			} else if shoot != nil {
				embedded = append(embedded, shoot)
			}
		}
	}
	if len(own) == 0 {
		return embedded, nil
	}
	return own, nil
}

func (c *preflightCommand) readCluster(ctx context.Context, in *preflightInput) error {
	config, err := c.kube.ToRESTConfig()
	if err != nil {
		return err
	}
	source, done, err := live.Inspect(ctx, config)
	if err != nil {
		return err
	}
	defer done()
	if in.policy == nil {
		if in.policy, err = c.loadPolicy(ctx, "", source.Reader); err != nil {
			return err
		}
	}
	source.Namespace = *c.kube.Namespace
	in.cluster = inventory.Read(ctx, source)
	in.cluster.ReadPayloads(ctx, source, source.Namespace, health.TargetSeed) // The others go to a shoot.
	return nil
}

func (c *preflightCommand) readState(ctx context.Context, in *preflightInput) error {
	objects, empty, err := files.ReadState(c.state, c.In)
	switch {
	case err != nil:
		return err
	case len(objects) == 0:
		return empty[0] // No finding would pass for a sound cluster.
	}
	var doubts files.Doubts
	doubts.Add(objects...)
	c.note(slices.Concat(empty, doubts.Notes())...)
	if err := cmp.Or(checkPolicies(objects), checkBudgets(objects)); err != nil {
		return err
	}
	snapshot := files.New(objects, c.fileNamespace(), nil)
	if in.policy == nil {
		if in.policy, err = c.loadPolicy(ctx, "", snapshot); err != nil {
			return err
		}
	}
	if in.shoot == nil {
		switch shoots, err := shootsIn(snapshot, objects); {
		case err != nil:
			return err
		case len(shoots) == 1:
			in.shoot = shoots[0]
		case len(shoots) > 1:
			c.notef("the state has %d Shoots; name the cluster's own with --shoot", len(shoots))
		}
	}

	in.objects, in.cluster = objects, inventory.Read(ctx, inventory.Source{Reader: snapshot, Namespace: *c.kube.Namespace})
	for _, part := range slices.Sorted(maps.Keys(in.cluster.Unread)) {
		return cmp.Or(misfitIn(objects), fmt.Errorf("reading %s in the state: %w", part, in.cluster.Unread[part]))
	}
	if len(in.cluster.Pods) == 0 {
		c.notef("the state has no pods, so nothing shows what a drain would do")
	}
	return resourcemanager.Each(ctx, snapshot, *c.kube.Namespace, func(mr *resourcesv1alpha1.ManagedResource) {
		objects, err := payloadIn(ctx, snapshot.Cluster(), mr)
		if in.cluster.AddPayload(mr, objects); err != nil {
			in.cluster.Unread[inventory.Payloads] = fmt.Errorf("the payload of %q: %w", text.Shorten(guard.NameOf(mr)), err)
		}
	})
}

// checkBudgets refuses a number in quotes, as the API server does. It would count as zero.
func checkBudgets(objects []files.Object) error {
	for _, obj := range objects {
		for _, bound := range []string{"minAvailable", "maxUnavailable"} {
			value, isText, _ := unstructured.NestedString(obj.Object, "spec", bound)
			if isText && kindOf(obj) == inventory.Budgets.Kind() && len(validation.IsValidPercent(value)) > 0 {
				return obj.Errorf("spec."+bound, "%s %q: spec.%s must be a number without quotes, or a percentage", obj.GetKind(), text.Shorten(obj.GetName()), bound)
			}
		}
	}
	return nil
}

// misfitIn finds the object that a list has failed on. Reading a file checks only the versions that have a Go type, while
// a list takes the others for v1.
func misfitIn(objects []files.Object) error {
	for _, obj := range objects {
		decode := func(part *unstructured.Unstructured) error {
			typed, known := kinds.New(kindOf(obj).WithVersion("v1"))
			if !known {
				typed = &metav1.PartialObjectMetadata{}
			}
			return kinds.Unmarshal(part, typed)
		}
		if decode(obj.Unstructured) != nil {
			field := kinds.Misfit(obj.Unstructured, decode)
			return obj.Errorf(field, "%s %q: %s has a value of the wrong type or form", obj.GetKind(), text.Shorten(obj.GetName()), text.OneLine(field))
		}
	}
	return nil
}

// payloadIn lists what is in a ManagedResource's Secrets, or if the files lack one, what its status says.
func payloadIn(ctx context.Context, state lookup.Cluster, mr *resourcesv1alpha1.ManagedResource) (objects []resourcesv1alpha1.ObjectReference, _ error) {
	var secrets []*corev1.Secret
	for _, ref := range mr.Spec.SecretRefs {
		switch secret, err := state.Secret(ctx, mr.Namespace, ref.Name); {
		case err != nil:
			return nil, err
		case secret != nil:
			secrets = append(secrets, secret)
		case len(mr.Status.Resources) > 0:
			return mr.Status.Resources, nil
		default:
			return nil, fmt.Errorf("there is no Secret %q", text.Shorten(ref.Name))
		}
	}
	payload, err := managedresources.Outline(ctx, secrets, managedresources.DecodeOptions{})
	if err != nil {
		return nil, err
	}
	for _, obj := range payload.Objects {
		objects = append(objects, resourcesv1alpha1.ObjectReference{
			ObjectReference: corev1.ObjectReference{APIVersion: obj.GetAPIVersion(), Kind: obj.GetKind(), Namespace: obj.GetNamespace(), Name: obj.GetName()},
		})
	}
	return objects, nil
}
