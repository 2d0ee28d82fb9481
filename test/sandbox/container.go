package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"k8s.io/utils/ptr"
)

// container is one of the chart's, run as a local process with its own arguments, environment, volumes and account.
type container struct {
	*server
	*volumes
}

func (s *Sandbox) startContainer(ctx context.Context, log string, pod corev1.PodSpec, moreArgs ...string) (*container, error) {
	dir, err := os.MkdirTemp(s.dir, "pod-")
	if err != nil {
		return nil, err
	}
	cluster, namespace := s.podHome()
	c, spec := &container{volumes: &volumes{client: cluster.Client, namespace: namespace, pod: pod, root: dir}}, pod.Containers[0]
	if err := c.RefreshVolumes(ctx); err != nil {
		return nil, err
	}
	var args []string
	for _, arg := range spec.Args {
		args = append(args, c.relocate(arg))
	}
	env := []string{s.raceOptions()}
	for _, variable := range spec.Env {
		env = append(env, variable.Name+"="+c.relocate(variable.Value))
	}
	if ptr.Deref(pod.AutomountServiceAccountToken, true) {
		kubeconfig, err := cluster.accountKubeconfig(ctx, namespace, pod.ServiceAccountName)
		if err != nil {
			return nil, err
		}
		env = append(env, "KUBECONFIG="+kubeconfig)
	}
	c.server, err = s.launch(log, path.Base(spec.Command[0]), env, append(args, moreArgs...)...)
	return c, err
}

// Config is that with which the process reaches the cluster that it guards, with its very token.
func (c *container) Config() (*rest.Config, error) {
	return c.configAt("--kubeconfig=", "KUBECONFIG=")
}

// GardenConfig is that with which a seed's process reaches the garden, with its very token.
func (c *container) GardenConfig() (*rest.Config, error) { return c.configAt("--garden-kubeconfig=") }

// configAt loads the kubeconfig from the first of the process's arguments and variables that has one of the prefixes.
func (c *container) configAt(prefixes ...string) (*rest.Config, error) {
	for _, setting := range slices.Concat(c.cmd.Args, c.cmd.Env) {
		for _, prefix := range prefixes {
			if file, found := strings.CutPrefix(setting, prefix); found {
				return clientcmd.BuildConfigFromFlags("", file)
			}
		}
	}
	return nil, fmt.Errorf("%s runs with none of %q", c.name, prefixes)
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
	return s.accountKubeconfig(ctx, s.HealthgateNamespace, "healthgate")
}

func (s *Sandbox) accountKubeconfig(ctx context.Context, namespace, name string) (string, error) {
	const month = 30 * 24 * 60 * 60
	account := &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}}
	request := &authenticationv1.TokenRequest{Spec: authenticationv1.TokenRequestSpec{ExpirationSeconds: new(int64(month))}}
	if err := s.Client.SubResource("token").Create(ctx, account, request); err != nil {
		return "", err
	}
	return s.writeKubeconfig(name, &clientcmdapi.AuthInfo{Token: request.Status.Token})
}
