package webhooks

import (
	"context"
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
	"testing"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/healthgate/healthgate/internal/cluster/files"
	"github.com/healthgate/healthgate/internal/policy"
)

func TestAnEditOfASecretIsJudgedForEachManagedResource(t *testing.T) {
	secret := func(name, data string) string {
		return fmt.Sprintf(`{"metadata": {"namespace": "a", "name": %q}, "data": {"a": %q}}`, name, data)
	}
	addon := managedResource("", "shared")
	objects, err := files.Read([]string{"-"}, strings.NewReader(addon+"\n---\n"+strings.Replace(addon, "addon", "other", 1)))
	if err != nil {
		t.Fatal(err)
	}
	typo := base64.StdEncoding.EncodeToString([]byte("S3CR3T: ["))

	for _, c := range []struct {
		name, data, want string
		events           int
	}{
		{"shared", typo, `payload-undecodable: ManagedResource "other": Secret "shared"`, 2},
		{"shared", "", "", 0},
		{"unreferenced", typo, "", 0},
		{"shared", "S3CR3T!", "pass unchecked: the Secret could not be decoded", 0},
	} {
		s, recorder := newServer(t)
		s.Cluster = files.New(objects, "a", nil).Cluster()
		got := post(t, s, secretHook.path(), reviewFor(secretHook, secret(c.name, ""), secret(c.name, c.data)))
		said := got.Result.Message + strings.Join(got.Warnings, "")
		if got.Allowed != (c.events == 0) || len(recorder.Events) != c.events || !strings.Contains(said, c.want) || c.want == "" && said != "" || strings.Contains(said, "S3CR3T") {
			t.Errorf("%+v: got %+v and %d Events", c, got, len(recorder.Events))
		}
	}
}

func TestTheHookForSecretsNeedsAListAndAlwaysFailsOpen(t *testing.T) {
	r := Registration{FailClosed: true, HasAPI: func(context.Context, schema.GroupVersionKind) (bool, error) { return true, nil }}
	for _, r.Secrets = range [][]types.NamespacedName{nil, {{Namespace: "a", Name: "b"}}} {
		validating, _, err := r.Webhooks(t.Context(), policy.InForce(nil).PolicySpec)
		found := slices.DeleteFunc(validating, func(w admissionregistrationv1.ValidatingWebhook) bool { return w.Rules[0].Resources[0] != "secrets" })
		if err != nil || len(found) != len(r.Secrets) || len(found) > 0 && *found[0].FailurePolicy != admissionregistrationv1.Ignore {
			t.Errorf("for %v: got %+v, %v", r.Secrets, found, err)
		}
		for _, w := range found {
			if got := metav1.FormatLabelSelector(w.NamespaceSelector); !strings.Contains(got, "kubernetes.io/metadata.name in (a)") {
				t.Errorf("it covers the namespaces %s", got)
			}
		}
	}

	// Without ManagedResources, nothing would ever take a stored name off the list.
	r.HasAPI = func(_ context.Context, gvk schema.GroupVersionKind) (bool, error) { return gvk.Group == "", nil }
	if validating, _, err := r.Webhooks(t.Context(), policy.InForce(nil).PolicySpec); err != nil || len(validating) > 0 {
		t.Errorf("with only the core API: got %+v, %v", validating, err)
	}
}
