package sandbox

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// missingKey returns the reason for which a kubelet keeps the container waiting because a ConfigMap or Secret lacks a
// key, or nothing. Unlike a kubelet, it overlooks an object that does not exist at all.
func (s *Sandbox) missingKey(ctx context.Context, pod *corev1.Pod, c corev1.Container) string {
	configMapLacks := func(name, key string, optional *bool) bool {
		var configMap corev1.ConfigMap
		err := s.Client.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: name}, &configMap)
		_, text := configMap.Data[key]
		_, binary := configMap.BinaryData[key]
		return err == nil && !text && !binary && !ptr.Deref(optional, false)
	}
	secretLacks := func(name, key string, optional *bool) bool {
		var secret corev1.Secret
		err := s.Client.Get(ctx, client.ObjectKey{Namespace: pod.Namespace, Name: name}, &secret)
		_, found := secret.Data[key]
		return err == nil && !found && !ptr.Deref(optional, false)
	}
	for _, v := range pod.Spec.Volumes {
		if !slices.ContainsFunc(c.VolumeMounts, func(m corev1.VolumeMount) bool { return m.Name == v.Name }) {
			continue
		}
		if from := v.ConfigMap; from != nil && slices.ContainsFunc(from.Items, func(i corev1.KeyToPath) bool { return configMapLacks(from.Name, i.Key, from.Optional) }) {
			return cannotMount
		}
		if from := v.Secret; from != nil && slices.ContainsFunc(from.Items, func(i corev1.KeyToPath) bool { return secretLacks(from.SecretName, i.Key, from.Optional) }) {
			return cannotMount
		}
	}
	for _, variable := range c.Env {
		from := ptr.Deref(variable.ValueFrom, corev1.EnvVarSource{})
		if ref := from.ConfigMapKeyRef; ref != nil && configMapLacks(ref.Name, ref.Key, ref.Optional) {
			return cannotConfigure
		}
		if ref := from.SecretKeyRef; ref != nil && secretLacks(ref.Name, ref.Key, ref.Optional) {
			return cannotConfigure
		}
	}
	return ""
}

func waitsForKey(pod *corev1.Pod) bool {
	return slices.ContainsFunc(slices.Concat(pod.Status.InitContainerStatuses, pod.Status.ContainerStatuses), func(c corev1.ContainerStatus) bool {
		return c.State.Waiting != nil && (c.State.Waiting.Reason == cannotMount || c.State.Waiting.Reason == cannotConfigure)
	})
}
