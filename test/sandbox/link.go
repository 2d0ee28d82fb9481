package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	releasesv1alpha1 "github.com/healthgate/healthgate/api/releases/v1alpha1"
)

// LinkedTo makes a later Install that of a seed of that name, as the manual describes for one that Helm installs. The
// garden must have healthgate's chart, and needs no controllers.
func LinkedTo(garden *Sandbox, seed string) Part {
	return func(s *Sandbox, ctx context.Context) error {
		account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{
			Namespace: releasesv1alpha1.SeedNamespacePrefix + seed, Name: "healthgate", Labels: map[string]string{"healthgate.dev/seed": "true"},
		}}
		// gardener-controller-manager would bind the role to the accounts with that label.
		binding := &rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: "healthgate-" + account.Namespace},
			RoleRef:    rbacv1.RoleRef{APIGroup: rbacv1.GroupName, Kind: "ClusterRole", Name: "healthgate-seed"},
			Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Namespace: account.Namespace, Name: account.Name}},
		}
		if err := errors.Join(garden.EnsureNamespace(ctx, account.Namespace), garden.Client.Create(ctx, account), garden.Client.Create(ctx, binding)); err != nil {
			return err
		}
		file, err := garden.accountKubeconfig(ctx, account.Namespace, account.Name)
		if err != nil {
			return err
		}
		kubeconfig, err := os.ReadFile(file)
		secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: s.HealthgateNamespace, Name: "garden"}, Data: map[string][]byte{"kubeconfig": kubeconfig}}
		s.values = append(s.values, fmt.Sprintf("landscape: {seedName: %s, kubeconfigSecretName: %s}", seed, secret.Name))
		return errors.Join(err, s.EnsureNamespace(ctx, secret.Namespace), s.Client.Create(ctx, secret))
	}
}
