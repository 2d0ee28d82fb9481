package webhooks

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/gate"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/managedresource"
	"github.com/healthgate/healthgate/internal/match"
)

// secretHook judges an edit of a payload Secret as a rollout of each ManagedResource that references it. The resource
// manager does not mark those Secrets, so the hook names them one by one, and is not registered while there is none.
var secretHook = hook{
	api: oneVersion(corev1.SchemeGroupVersion.WithKind("Secret"), "secrets", managedresource.Kind.Role), operations: onUpdate,
	onBehalfOf: managedresource.Kind,
	unneeded:   func(r Registration) bool { return len(r.Secrets) == 0 },
	// The API server evaluates every match condition, so the selector has to spare it the other namespaces' Secrets.
	onlyIn: func(r Registration) []string {
		namespaces := sets.New[string]()
		for _, secret := range r.Secrets {
			namespaces.Insert(secret.Namespace)
		}
		return sets.List(namespaces)
	},
	matches: func(r Registration) []match.Condition {
		return []match.Condition{
			match.Named(r.Secrets),
			{Name: "mutable", Expression: "!oldObject.?immutable.orValue(false)"},
			{Name: "changes-data", Expression: match.AnyDiffers("%s.?data.orValue({})")},
			// A payload may hold a payload Secret, even its own, whose dry run would then start one review after another.
			match.NotOwnDryRun,
		}
	},
	handle: validateSecret,
}

func validateSecret(ctx context.Context, r request) (admission.Response, error) {
	old, updated, err := decode(r, func() *corev1.Secret { return &corev1.Secret{} })
	if err != nil {
		return admission.Response{}, errors.New("the Secret could not be decoded") // The decoder's error may quote it.
	}
	if old == nil || r.env.Policy.Mode == v1alpha1.ModeOff || !managedresource.ChangesData(old, updated) {
		return admission.Allowed(""), nil
	}
	affected, err := managedresource.Referencing(ctx, r.Cluster.Reader, client.ObjectKeyFromObject(updated))
	if err != nil || len(affected) == 0 {
		return admission.Allowed(""), err
	}
	judge := (*guard.Review).Admit
	if r.isDryRun() {
		judge = (*guard.Review).Judge
	}
	verdicts, err := isolate(ctx, func(ctx context.Context) managedresource.Verdicts {
		return managedresource.JudgeAll(ctx, managedresource.Editing(r.env, old, updated), affected, judge)
	})
	if err != nil {
		return admission.Response{}, err
	}

	for _, v := range verdicts {
		r.record(log.IntoContext(ctx, log.FromContext(ctx, "managedResource", v.ManagedResource.Name)), v.ManagedResource, v.Verdict)
		r.keep(managedresource.Kind, v.ManagedResource, v.Verdict, "")
	}
	verdict := verdicts.Combined()
	r.count(verdict)
	response := admission.Allowed("")
	if !verdict.Allowed() {
		response = admission.Denied(verdict.Denial())
	}
	response.AuditAnnotations = auditAnnotations(verdict)
	return response.WithWarnings(verdict.Lines(gate.Warn)...), nil
}
