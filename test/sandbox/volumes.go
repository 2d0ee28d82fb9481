package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// volumes are the Secrets that a pod's container mounts, as files below a folder that stands for its root.
type volumes struct {
	client    client.Reader
	namespace string
	pod       corev1.PodSpec
	root      string

	writing sync.Mutex
}

// relocate moves the paths in a text that lead into a volume to where its files are.
func (v *volumes) relocate(text string) string {
	var pairs []string
	for _, mount := range v.pod.Containers[0].VolumeMounts {
		pairs = append(pairs, mount.MountPath, filepath.Join(v.root, mount.MountPath))
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// RefreshVolumes writes the mounted Secrets as they are now, which a kubelet does about once a minute.
func (v *volumes) RefreshVolumes(ctx context.Context) error {
	v.writing.Lock()
	defer v.writing.Unlock()
	var errs []error
	for _, mount := range v.pod.Containers[0].VolumeMounts {
		// The API server has checked that each mount has its volume.
		volume := v.pod.Volumes[slices.IndexFunc(v.pod.Volumes, func(volume corev1.Volume) bool { return volume.Name == mount.Name })]
		dir := filepath.Join(v.root, mount.MountPath)
		secrets, err := secretsOf(volume)
		errs = append(errs, err, os.MkdirAll(dir, 0o700))
		for _, secret := range secrets {
			errs = append(errs, v.write(ctx, dir, secret))
		}
	}
	return errors.Join(errs...)
}

func secretsOf(volume corev1.Volume) (secrets []corev1.SecretProjection, _ error) {
	if volume.EmptyDir != nil {
		return nil, nil
	}
	if s := volume.Secret; s != nil {
		return []corev1.SecretProjection{{LocalObjectReference: corev1.LocalObjectReference{Name: s.SecretName}, Items: s.Items, Optional: s.Optional}}, nil
	}
	if volume.Projected == nil || slices.ContainsFunc(volume.Projected.Sources, func(p corev1.VolumeProjection) bool { return p.Secret == nil }) {
		return nil, fmt.Errorf("the sandbox mounts only Secrets and empty folders, and the volume %q has something else", volume.Name)
	}
	for _, source := range volume.Projected.Sources {
		secrets = append(secrets, *source.Secret)
	}
	return secrets, nil
}

func (v *volumes) write(ctx context.Context, dir string, source corev1.SecretProjection) error {
	var secret corev1.Secret
	optional := ptr.Deref(source.Optional, false)
	if err := v.client.Get(ctx, client.ObjectKey{Namespace: v.namespace, Name: source.Name}, &secret); err != nil && (!optional || !apierrors.IsNotFound(err)) {
		return err
	}
	items := source.Items
	if len(items) == 0 {
		for key := range secret.Data {
			items = append(items, corev1.KeyToPath{Key: key, Path: key})
		}
	}
	var errs []error
	for _, item := range items {
		if content, found := secret.Data[item.Key]; found {
			// Gardener's generic kubeconfigs name their token by its path.
			file := filepath.Join(dir, item.Path)
			errs = append(errs, os.WriteFile(file+".new", []byte(v.relocate(string(content))), 0o600), os.Rename(file+".new", file))
		} else if !optional {
			errs = append(errs, fmt.Errorf("the Secret %s/%s has no key %q", v.namespace, source.Name, item.Key))
		}
	}
	return errors.Join(errs...)
}
