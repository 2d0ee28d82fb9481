package sandbox

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"

	extensionsv1alpha1 "github.com/gardener/gardener/pkg/apis/extensions/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/healthgate/healthgate/test/fixture"
)

// ShootNamespace holds the control plane of the shoot in the whole sandbox.
const ShootNamespace = "shoot--sandbox--a"

// AddShoot starts a second cluster as the shoot of ShootNamespace.
func (s *Sandbox) AddShoot(ctx context.Context) error {
	if err := errors.Join(s.EnsureNamespace(ctx, ShootNamespace), s.startShoot(ctx, ShootNamespace)); err != nil {
		return err
	}
	return s.ConnectShoot(ctx, ShootNamespace)
}

// AddSharedShoot starts a second cluster as the shoot of every namespace for which ConnectShoot is called.
func (s *Sandbox) AddSharedShoot(ctx context.Context) error { return s.startShoot(ctx, "") }

// AddBareShoot starts a second cluster that is only an API server.
func (s *Sandbox) AddBareShoot(ctx context.Context) error {
	s.Shoot = &Sandbox{
		Programs: s.Programs, HealthgateNamespace: HealthgateNamespace,
		progress: io.Discard, logs: filepath.Join(s.logs, "shoot"), etcdPort: s.etcdPort, etcdPrefix: "/shoot",
	}
	s.onStop(s.Shoot.Stop)
	if err := s.Shoot.makeFolders(ctx); err != nil {
		return err
	}
	return s.Shoot.startAPIServer(ctx)
}

func (s *Sandbox) startShoot(ctx context.Context, namespace string) error {
	s.say("a second API server as the shoot, with its own controllers")
	if err := s.AddBareShoot(ctx); err != nil {
		return err
	}
	if err := s.Shoot.startControllerManager(ctx); err != nil {
		return err
	}
	return s.Shoot.startResourceManager(ctx, s, "resources", namespace)
}

// ConnectShoot gives a namespace what gardenlet would: the shoot's kubeconfig, and a Cluster.
func (s *Sandbox) ConnectShoot(ctx context.Context, namespace string) error {
	kubeconfig, err := os.ReadFile(s.Shoot.Kubeconfig)
	if err != nil {
		return err
	}
	shoot, err := json.Marshal(fixture.Shoot("garden", "a"))
	if err != nil {
		return err
	}
	return errors.Join(s.SetShootKubeconfig(ctx, namespace, kubeconfig), s.Client.Create(ctx, &extensionsv1alpha1.Cluster{
		ObjectMeta: metav1.ObjectMeta{Name: namespace},
		Spec:       extensionsv1alpha1.ClusterSpec{Shoot: runtime.RawExtension{Raw: shoot}, CloudProfile: runtime.RawExtension{Raw: []byte("{}")}},
	}))
}

// SetShootKubeconfig writes the Secret through which healthgate reaches a namespace's shoot.
func (s *Sandbox) SetShootKubeconfig(ctx context.Context, namespace string, kubeconfig []byte) error {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "gardener-internal"}}
	_, err := controllerutil.CreateOrUpdate(ctx, s.Client, secret, func() error {
		secret.Data = map[string][]byte{"kubeconfig": kubeconfig}
		return nil
	})
	return err
}

// FreezeAPIServer makes it accept connections and answer nothing, until thaw is called.
func (s *Sandbox) FreezeAPIServer() (thaw func()) { return s.apiServer.freeze() }
