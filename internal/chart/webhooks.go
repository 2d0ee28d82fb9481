package chart

import (
	"slices"
	"strings"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"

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
