package cli

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"
	"strings"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	corev1 "k8s.io/api/core/v1"

	"github.com/healthgate/healthgate/internal/text"
)

// gardenersLabels are those by which Gardener finds its ManagedResources. An empty list stands for any value.
var gardenersLabels = []struct {
	key    string
	values []string
}{
	{"origin", []string{"gardener", "gardener-operator"}},
	{v1beta1constants.GardenRole, nil},
	{v1beta1constants.LabelCareConditionType, nil},
	{"controllerinstallation-name", nil},
}

// builtSecret matches the names that managedresources.Build gives. Gardener's end in 8 digits.
var builtSecret = regexp.MustCompile(`-[0-9a-f]{16}$`)

// gardenersOwn says how a ManagedResource shows that Gardener or one of its extensions deploys it, if it does. mr may be nil.
func gardenersOwn(mr *resourcesv1alpha1.ManagedResource) string {
	if mr == nil {
		return ""
	}
	// Those of a control plane often have no label at all. A client's default field manager is its program's name.
	for _, entry := range mr.ManagedFields {
		isGardener := entry.Manager == "gardenlet" || strings.HasPrefix(entry.Manager, "gardener-")
		if isGardener && entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:spec"`)) {
			return text.Word(entry.Manager) + " writes it"
		}
	}
	// apply gives its own the same labels.
	if slices.ContainsFunc(mr.Spec.SecretRefs, func(ref corev1.LocalObjectReference) bool { return builtSecret.MatchString(ref.Name) }) {
		return ""
	}
	for _, label := range gardenersLabels {
		if value, found := mr.Labels[label.key]; found && (label.values == nil || slices.Contains(label.values, value)) {
			return fmt.Sprintf("it has the label %s=%s", label.key, value)
		}
	}
	return ""
}

// spareGardeners fails for a ManagedResource of Gardener's own. verb is what --force would do to it.
func spareGardeners(mr *resourcesv1alpha1.ManagedResource, verb string) error {
	sign := gardenersOwn(mr)
	if sign == "" {
		return nil
	}
	return fmt.Errorf("ManagedResource %q is Gardener's own (%s), so the cluster may depend on its objects, and Gardener will restore it. Add --force to %s it anyway",
		mr.Namespace+"/"+mr.Name, sign, verb)
}
