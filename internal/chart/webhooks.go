package chart

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/dynamic"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/podspec"
)

// namedByHooks returns the words in the command lines and environments of the hooks that run pods.
func namedByHooks(rendered files) sets.Set[string] {
	named := sets.New[string]()
	isSeparator := func(r rune) bool { return strings.ContainsRune(" \t\n=,/;\"'", r) }
	for _, obj := range rendered.objects() {
		if !podspec.RunsOnce(kindOf(obj)) || !hookOf(obj).deploys() {
			continue
		}
		for _, container := range podspec.Containers(podspec.Of(obj)) {
			settings := slices.Concat(container.Command, container.Args)
			for _, variable := range container.Env {
				settings = append(settings, variable.Value)
			}
			named.Insert(strings.FieldsFunc(strings.Join(settings, " "), isSeparator)...)
		}
	}
	return named
}

// awaitsCA reports whether the object is a webhook configuration that leaves it to others to fill in a CA bundle.
func awaitsCA(obj *unstructured.Unstructured) bool {
	// The mutating kind has the same field.
	var configuration admissionregistrationv1.ValidatingWebhookConfiguration
	return isWebhookConfiguration(obj) && kinds.Unmarshal(obj, &configuration) == nil &&
		slices.ContainsFunc(configuration.Webhooks, func(w admissionregistrationv1.ValidatingWebhook) bool { return len(w.ClientConfig.CABundle) == 0 })
}

func isWebhookConfiguration(obj *unstructured.Unstructured) bool {
	return kindOf(obj).Group == admissionregistrationv1.GroupName && strings.HasSuffix(obj.GetKind(), "WebhookConfiguration")
}

func webhooksDigest(configuration *unstructured.Unstructured) string {
	return digest(configuration.Object["webhooks"])
}

// leaveToHook has a webhook configuration created and never updated. A hook fills in its CA bundle once, and the
// resource manager's next sync would erase that for good. It returns the webhooksDigest.
func leaveToHook(configuration *unstructured.Unstructured) string {
	webhooks := webhooksDigest(configuration)
	annotate(configuration, resourcesv1alpha1.Ignore, "true")
	annotate(configuration, v1alpha1.AnnotationWebhooks, webhooks)
	return webhooks
}

// outdatedWebhooks returns a note on each configuration that is left to a hook and was created with other webhooks. Where
// the target does not tell, it goes by the stored payload.
func (p *payload) outdatedWebhooks(ctx context.Context, target Target) (notes []string) {
	for id, wanted := range p.frozen {
		if created := cmp.Or(target.createdWebhooks(ctx, id), p.stored.webhooks[id]); created != "" && created != wanted {
			notes = append(notes, fmt.Sprintf("%s has changed, but is not updated, which would erase the CA bundle that a hook has filled in. "+
				"Make the change in the target by hand, and set its annotation %s=%s", id, v1alpha1.AnnotationWebhooks, wanted))
		}
	}
	slices.Sort(notes)
	return notes
}

// createdWebhooks returns the digest that leaveToHook has given a live configuration, or nothing if it cannot be read.
func (t Target) createdWebhooks(ctx context.Context, id identity) string {
	if t.Config == nil {
		return ""
	}
	client, err := dynamic.NewForConfig(t.Config)
	if err != nil {
		return ""
	}
	resource := admissionregistrationv1.SchemeGroupVersion.WithResource(strings.ToLower(id.kind.Kind) + "s")
	live, err := client.Resource(resource).Get(ctx, id.name, metav1.GetOptions{})
	if err != nil {
		return ""
	}
	return live.GetAnnotations()[v1alpha1.AnnotationWebhooks]
}
