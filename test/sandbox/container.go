package sandbox

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// container is one of the chart's, run as a local process with its own arguments, environment, Secrets and account.
type container struct {
	*server
	cluster *Sandbox
	pod     corev1.PodSpec
	dir     string
}

func (s *Sandbox) startContainer(ctx context.Context, log string, pod corev1.PodSpec, moreArgs ...string) (*container, error) {
	dir, err := os.MkdirTemp(s.dir, "pod-")
	if err != nil {
		return nil, err
	}
	c, spec := &container{cluster: s, pod: pod, dir: dir}, pod.Containers[0]
	if err := c.RefreshVolumes(ctx); err != nil {
		return nil, err
	}
	args := slices.Clone(spec.Args)
	for i := range args {
		for _, mount := range spec.VolumeMounts {
			args[i] = strings.Replace(args[i], mount.MountPath, filepath.Join(dir, mount.Name), 1)
		}
	}
	env := []string{s.raceOptions()}
	for _, variable := range spec.Env {
		env = append(env, variable.Name+"="+variable.Value)
	}
	if *pod.AutomountServiceAccountToken {
		kubeconfig, err := s.AccountKubeconfig(ctx)
		if err != nil {
			return nil, err
		}
		env = append(env, "KUBECONFIG="+kubeconfig)
	}
	c.server, err = s.launch(log, path.Base(spec.Command[0]), env, append(args, moreArgs...)...)
	return c, err
}

// RefreshVolumes writes the mounted Secrets as they are now, which a kubelet does about once a minute.
func (c *container) RefreshVolumes(ctx context.Context) error {
	var errs []error
	mount := func(volume, name string) {
		var secret corev1.Secret
		errs = append(errs, c.cluster.Client.Get(ctx, client.ObjectKey{Namespace: HealthgateNamespace, Name: name}, &secret), os.MkdirAll(filepath.Join(c.dir, volume), 0o700))
		for key, content := range secret.Data {
			file := filepath.Join(c.dir, volume, key)
			errs = append(errs, os.WriteFile(file+".new", content, 0o600), os.Rename(file+".new", file))
		}
	}
	for _, volume := range c.pod.Volumes {
		if volume.Secret != nil {
			mount(volume.Name, volume.Secret.SecretName)
			continue
		}
		for _, source := range volume.Projected.Sources {
			mount(volume.Name, source.Secret.Name)
		}
	}
	return errors.Join(errs...)
}

// RunPod runs one of the chart's pods to its end.
func (s *Sandbox) RunPod(ctx context.Context, log string, pod corev1.PodSpec) error {
	c, err := s.startContainer(ctx, log, pod)
	if err != nil {
		return err
	}
	defer context.AfterFunc(ctx, c.kill)()
	if <-c.exited; c.err != nil {
		return errors.Join(c.err, errors.New(c.tail()))
	}
	return nil
}

// AccountKubeconfig writes a kubeconfig with a token of the chart's ServiceAccount, and returns its path.
func (s *Sandbox) AccountKubeconfig(ctx context.Context) (string, error) {
	const month = 30 * 24 * 60 * 60
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: HealthgateNamespace, Name: "healthgate"}}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(month))}}
	if err := s.Client.SubResource("token").Create(ctx, account, request); err != nil {
		return "", err
	}
	return s.writeKubeconfig("healthgate", &clientcmdapi.AuthInfo{Token: request.Status.Token})
}
