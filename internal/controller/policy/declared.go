package policy

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/policy"
)

// annotationDeclared on the policy holds the Declared that was last written to it.
const annotationDeclared = "healthgate.dev/declared-spec"

// Declared holds those fields of the policy's spec that the installation sets, in JSON. It stays text, since decoding
// would lose the difference between an absent field and its zero value. The empty one sets no field.
type Declared string

func (d Declared) text() []byte { return []byte(cmp.Or(d, "{}")) }

func (d Declared) spec() (spec v1alpha1.PolicySpec, err error) {
	err = json.Unmarshal(d.text(), &spec)
	return spec, err
}

// Validate finds the errors that the CRD cannot.
func (d Declared) Validate() error {
	if text := d.text(); text[0] != '{' {
		return errors.New("it is not a JSON object")
	}
	spec, err := d.spec()
	if err != nil {
		return err
	}
	if _, errs := policy.Compile(spec); errs != nil {
		return errs[0]
	}
	return nil
}

// Apply writes to the policy what has changed since the last Declared, and so keeps what people have set meanwhile. It
// must run before the manager starts, or a new installation would enforce until then. The namespace is healthgate's own.
func (d Declared) Apply(ctx context.Context, c client.Client, namespace string) error {
	c = client.WithFieldValidation(client.WithFieldOwner(c, v1alpha1.FieldManager), metav1.FieldValidationStrict)
	lostRace := func(err error) bool { return apierrors.IsConflict(err) || apierrors.IsAlreadyExists(err) }
	return retry.OnError(retry.DefaultBackoff, lostRace, func() error {
		stored, err := lookup.Get[v1alpha1.HealthGatePolicy](ctx, c, "", v1alpha1.PolicyName)
		if err != nil {
			return err
		}
		if stored == nil {
			return d.create(ctx, c, namespace)
		}
		patch, err := d.patchFor(stored)
		if patch == nil {
			return err
		}
		return c.Patch(ctx, stored, client.RawPatch(types.MergePatchType, patch))
	})
}

// keepNote puts the annotation back on a policy that has been replaced. Without it, the next replica to start would take
// all fields for new, and write them over what the operator has set.
func (d Declared) keepNote(ctx context.Context, c client.Client, stored *v1alpha1.HealthGatePolicy) error {
	if _, noted := stored.Annotations[annotationDeclared]; noted || jsonpatch.Equal(d.text(), Declared("").text()) || stored.Spec.Mode == v1alpha1.ModeOff {
		return nil
	}
	updated := stored.DeepCopy()
	metav1.SetMetaDataAnnotation(&updated.ObjectMeta, annotationDeclared, string(d.text()))
	return controller.IgnoreOutdated(c.Patch(ctx, updated, client.MergeFromWithOptions(stored, client.MergeFromWithOptimisticLock{})))
}

// create builds on the backup, in case the policy has been deleted.
func (d Declared) create(ctx context.Context, c client.Client, namespace string) error {
	base, err := readBackup(ctx, c, namespace)
	if err != nil {
		return err
	}
	base = cmp.Or(base, &v1alpha1.HealthGatePolicy{ObjectMeta: metav1.ObjectMeta{Name: v1alpha1.PolicyName}})
	base.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind("HealthGatePolicy"))
	patch, err := d.patchFor(base)
	if patch == nil {
		return err
	}
	text, err := json.Marshal(base)
	if err != nil {
		return err
	}
	if text, err = jsonpatch.MergePatch(text, patch); err != nil {
		return err
	}
	// A typed object would drop a misspelt field, which the API server is to refuse.
	var created unstructured.Unstructured
	if err := created.UnmarshalJSON(text); err != nil {
		return err
	}
	return c.Create(ctx, &created)
}

// patchFor returns a merge patch for the policy, or nil if this Declared is the one that was last written to it.
func (d Declared) patchFor(stored *v1alpha1.HealthGatePolicy) ([]byte, error) {
	last := Declared(stored.Annotations[annotationDeclared])
	if jsonpatch.Equal(last.text(), d.text()) {
		return nil, nil
	}
	before, errBefore := last.spec()
	after, errAfter := d.spec()
	changes, errChanges := changedFields(last, d)
	if err := errors.Join(errBefore, errAfter, errChanges); err != nil {
		return nil, fmt.Errorf("comparing it with the policy's annotation %s: %w", annotationDeclared, err)
	}

	var exceptions struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     struct {
			Mode     v1alpha1.Mode `json:"mode,omitempty"`
			Releases struct {
				Blocked *v1alpha1.Blocks `json:"blocked,omitempty"`
			} `json:"releases"`
		} `json:"spec"`
	}
	exceptions.Metadata = metav1.ObjectMeta{ResourceVersion: stored.ResourceVersion, Annotations: map[string]string{annotationDeclared: string(d.text())}}
	// Only whoever has set the kill switch may take it back.
	if stored.Spec.Mode == v1alpha1.ModeOff && before.Mode != v1alpha1.ModeOff {
		exceptions.Spec.Mode = v1alpha1.ModeOff
	}
	if before.Releases.Blocked != nil || after.Releases.Blocked != nil {
		exceptions.Spec.Releases.Blocked = new(mergeBlocks(blocks(stored.Spec), blocks(before), blocks(after)))
	}
	overlay, err := json.Marshal(exceptions)
	if err != nil {
		return nil, err
	}
	return jsonpatch.MergeMergePatches(fmt.Appendf(nil, `{"spec":%s}`, changes), overlay)
}

// changedFields returns the merge patch between two specs. One that has lost a whole section removes only the fields
// that it had there.
func changedFields(before, after Declared) ([]byte, error) {
	sections := []byte(`{"rules":{},"releases":{},"remediation":{},"preflight":{}}`)
	from, errFrom := jsonpatch.MergePatch(sections, before.text())
	to, errTo := jsonpatch.MergePatch(sections, after.text())
	if err := errors.Join(errFrom, errTo); err != nil {
		return nil, err
	}
	return jsonpatch.CreateMergePatch(from, to)
}

func blocks(spec v1alpha1.PolicySpec) v1alpha1.Blocks {
	return *cmp.Or(spec.Releases.Blocked, &v1alpha1.Blocks{})
}

// mergeBlocks goes entry by entry, since "kubectl healthgate releases block" writes to the same list.
func mergeBlocks(stored, before, after v1alpha1.Blocks) v1alpha1.Blocks {
	merged := v1alpha1.Blocks{}
	for _, block := range stored {
		if slices.Contains(after, block) || !slices.Contains(before, block) {
			merged = append(merged, block)
		}
	}
	for _, block := range after {
		if !slices.Contains(before, block) && !slices.Contains(merged, block) {
			merged = append(merged, block)
		}
	}
	return merged
}
