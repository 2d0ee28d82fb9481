package rollback

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"strings"

	v1beta1constants "github.com/gardener/gardener/pkg/apis/core/v1beta1/constants"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/history"
	"github.com/healthgate/healthgate/internal/resourcemanager"
	"github.com/healthgate/healthgate/internal/text"
)

// Writer is the part of Gardener that deploys a ManagedResource, and so undoes what anyone else does to it.
type Writer struct {
	Name string
	// Sign says how the ManagedResource shows that.
	Sign string
}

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

// WriterOf returns nil unless the ManagedResource, which may be nil, is Gardener's own.
func WriterOf(ctx context.Context, c client.Client, mr *resourcesv1alpha1.ManagedResource) *Writer {
	if mr == nil {
		return nil
	}
	s := &Subject{ManagedResource: mr, History: history.Of(mr, ""), client: c}
	s.Present, _ = s.lookAt(ctx, history.PayloadOf(mr, "").Secrets) // Secrets that cannot be read are only one sign less.
	return s.writer()
}

func (s *Subject) writer() *Writer {
	const gardenlet, unnamed = "gardenlet", "gardenlet or an extension"
	named := func(name string) *Writer { return &Writer{text.Word(name), text.Word(name) + " writes it"} }
	// Those of a control plane often have no label at all. A client's default field manager is its program's name.
	for _, entry := range s.ManagedFields {
		isGardener := entry.Manager == gardenlet || strings.HasPrefix(entry.Manager, "gardener-")
		if isGardener && entry.FieldsV1 != nil && bytes.Contains(entry.FieldsV1.GetRawBytes(), []byte(`"f:spec"`)) {
			return named(entry.Manager)
		}
	}
	// A field manager is lost once others have changed all that it has set. Its ServiceAccount stays in the history.
	for _, account := range []string{gardenlet, "gardener-operator"} {
		if slices.ContainsFunc(s.History.Revisions, func(r history.Revision) bool { return strings.HasSuffix(r.By, ":"+account) }) {
			return named(account)
		}
	}
	if s.Present.gardeners {
		return &Writer{unnamed, "its Secrets are made as Gardener's library makes them"}
	}
	// Our library sets the same labels.
	if resourcemanager.IsOfLibrary(s.ManagedResource) {
		return nil
	}
	for _, label := range gardenersLabels {
		if value, found := s.Labels[label.key]; found && (label.values == nil || slices.Contains(label.values, value)) {
			return &Writer{unnamed, fmt.Sprintf("it has the label %s=%s", label.key, value)}
		}
	}
	return nil
}
