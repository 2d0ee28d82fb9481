package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/roles"
	"github.com/healthgate/healthgate/internal/text"
)

// shownOverride is an override on the object, or on the Shoot of its namespace.
type shownOverride struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	Until     string `json:"until"`
	Reason    string `json:"reason"`
	Holds     bool   `json:"holds"`
	// Flaw says why it does not hold.
	Flaw string `json:"flaw,omitempty"`
	// SetBy is from the webhook. FieldManager stands in for it, and is whatever the client has called itself.
	SetBy        *gate.Setter `json:"setBy,omitempty"`
	FieldManager string       `json:"fieldManager,omitempty"`
}

func (c *statusCommand) overridesOf(ctx context.Context, obj client.Object) (found []shownOverride) {
	if own := overrideOn(c.kind.GVK.Kind, obj, c.now); own != nil {
		found = append(found, *own)
	}
	if owners := c.ownersOverride(ctx, c.cluster, c.kind, obj.GetNamespace()); owners != nil {
		found = append(found, *owners)
	}
	return found
}

// ownersOverride returns the override of the Shoot that a seed's namespace belongs to, or nil.
func (o *options) ownersOverride(ctx context.Context, cluster guard.Cluster, kind *guard.Kind, namespace string) *shownOverride {
	if kind.Role != roles.Seed {
		return nil
	}
	owner, err := cluster.ShootOf(ctx, namespace)
	if err != nil {
		o.notef("the namespace's Cluster could not be read (%s), so an override on its Shoot is not shown", text.Cause(err))
	}
	if owner == nil {
		return nil
	}
	return overrideOn(kinds.Shoot.Kind, owner, o.now)
}

// overrideOn returns nil if the object has none, not even one that has ended.
func overrideOn(kind string, obj metav1.Object, now time.Time) *shownOverride {
	until, found := obj.GetAnnotations()[v1alpha1.AnnotationOverrideUntil]
	if !found {
		return nil
	}
	shown := &shownOverride{
		Kind: kind, Namespace: obj.GetNamespace(), Name: obj.GetName(), Until: until, Reason: obj.GetAnnotations()[v1alpha1.AnnotationOverrideReason],
		Holds: gate.IsOverridden(obj, now), Flaw: gate.OverrideFlaw(obj, now), SetBy: gate.SetterOf(obj),
	}
	if shown.SetBy == nil {
		shown.FieldManager = managerOf(obj, v1alpha1.AnnotationOverrideUntil)
	}
	return shown
}

// managerOf returns the field manager of an annotation, if it has one.
func managerOf(obj metav1.Object, annotation string) string {
	for _, entry := range obj.GetManagedFields() {
		var fields struct {
			Metadata struct {
				Annotations map[string]json.RawMessage `json:"f:annotations"`
			} `json:"f:metadata"`
		}
		encoded, _ := json.Marshal(entry.FieldsV1) // It has been decoded from JSON.
		if json.Unmarshal(encoded, &fields) == nil && fields.Metadata.Annotations["f:"+annotation] != nil {
			return entry.Manager
		}
	}
	return ""
}

func (c *statusCommand) printOverrides(overrides []shownOverride) {
	for _, shown := range overrides {
		heading, covers := "Override", "every rule only warns"
		if shown.Kind != c.kind.GVK.Kind {
			heading = fmt.Sprintf("Override on %s %q, as gardenlet last copied it", shown.Kind, shown.Namespace+"/"+shown.Name)
			covers = "the health and release rules only warn"
		}
		if !shown.Holds {
			covers = "does not count, since " + shown.Flaw
		}
		t := newTable()
		t.detail("Until", text.Shorten(shown.Until))
		t.detail("Reason", fmt.Sprintf("%q", text.Shorten(shown.Reason)))
		switch {
		case shown.SetBy != nil:
			t.detail("Set by", fmt.Sprintf("%q, %s", text.Shorten(shown.SetBy.User), c.ago(shown.SetBy.At)))
		case shown.FieldManager != "":
			t.detail("Set by", fmt.Sprintf("not on record; the client called itself %q, and the audit log has the user", shown.FieldManager))
		default:
			t.detail("Set by", "not on record; the audit log has the user")
		}
		c.printSection(heading+": "+covers, t)
	}
}
