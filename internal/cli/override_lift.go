package cli

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/text"
)

// liftResult has the end and the reason of the override that was lifted.
type liftResult struct {
	overrideResult
	// Lifted is false if there was none.
	Lifted bool `json:"lifted"`
}

// liftFrom removes the override of an object, of which it takes only the name.
func (c *overrideCommand) liftFrom(ctx context.Context, conn client.Client, kind *guard.Kind, obj *unstructured.Unstructured) error {
	var result liftResult
	// The lock keeps it from lifting another override than the one that it reports.
	err := retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		if err := conn.Get(ctx, client.ObjectKeyFromObject(obj), obj); err != nil {
			return err
		}
		patch, annotations := client.MergeFromWithOptions(obj.DeepCopy(), client.MergeFromWithOptimisticLock{}), obj.GetAnnotations()
		result = liftResult{overrideResult: overrideResult{
			obj.GetKind(), obj.GetNamespace(), obj.GetName(), annotations[v1alpha1.AnnotationOverrideUntil], annotations[v1alpha1.AnnotationOverrideReason],
		}}
		had := len(annotations)
		for _, key := range []string{v1alpha1.AnnotationOverrideUntil, v1alpha1.AnnotationOverrideReason, v1alpha1.AnnotationOverrideBy} {
			delete(annotations, key)
		}
		if result.Lifted = len(annotations) < had; !result.Lifted {
			return nil
		}
		obj.SetAnnotations(annotations)
		return conn.Patch(ctx, obj, patch)
	})
	if err != nil {
		return err
	}
	if owners := c.ownersOverride(ctx, lookup.Cluster{Reader: conn}, kind, obj.GetNamespace()); owners != nil && owners.Holds {
		c.notef("the Shoot's override still holds here until %s. Unless it is lifted already, run in the garden: kubectl healthgate override %s -n %s --lift",
			owners.Until, text.ShellQuote("shoot/"+owners.Name), text.ShellQuote(owners.Namespace))
		c.noteSeedsCopy(owners.Namespace, owners.Name)
	}
	if result.Lifted && kind.GVK.Kind == kinds.Shoot.Kind {
		c.noteSeedsCopy(result.Namespace, result.Name)
	}
	if c.asJSON {
		return printJSON(c.options, result)
	}
	fmt.Fprintf(c.Out, "%s %q: %s\n", result.Kind, result.Namespace+"/"+result.Name, map[bool]string{true: "the override is lifted", false: "there is no override"}[result.Lifted])
	return nil
}

// noteSeedsCopy says how to end a Shoot's override in its seed, where gardenlet copies it into the Cluster.
func (c *overrideCommand) noteSeedsCopy(namespace, name string) {
	c.notef("the seed goes by a copy of the Shoot's override until the Shoot's next reconciliation. To start one, run in the garden: "+
		"kubectl annotate %s -n %s gardener.cloud/operation=reconcile", text.ShellQuote("shoot/"+name), text.ShellQuote(namespace))
}
