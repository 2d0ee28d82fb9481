package podspec

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"

	"github.com/healthgate/healthgate/internal/kinds"
)

// Need is an object that a pod refers to, or one key of it.
type Need struct {
	Kind      schema.GroupKind
	Name, Key string
	// Optional is set if the pod starts without it.
	Optional bool
	// Pulls is set for a Secret with which images are pulled. It is optional, since the kubelet also tries without.
	Pulls bool
}

// Kinds that only pods refer to.
var (
	PriorityClass         = schema.GroupKind{Group: "scheduling.k8s.io", Kind: "PriorityClass"}
	runtimeClass          = schema.GroupKind{Group: "node.k8s.io", Kind: "RuntimeClass"}
	resourceClaim         = schema.GroupKind{Group: "resource.k8s.io", Kind: "ResourceClaim"}
	resourceClaimTemplate = schema.GroupKind{Group: "resource.k8s.io", Kind: "ResourceClaimTemplate"}
)

// Needs returns all that a pod refers to, once each. An object of which it needs a key also has an entry without one.
func Needs(spec *corev1.PodSpec) []Need {
	n := needList{seen: map[Need]bool{}}
	n.add(Need{Kind: kinds.ServiceAccount, Name: cmp.Or(spec.ServiceAccountName, spec.DeprecatedServiceAccount, "default")})
	for _, secret := range spec.ImagePullSecrets {
		n.add(Need{Kind: kinds.Secret, Name: secret.Name, Optional: true, Pulls: true})
	}
	for _, claim := range spec.ResourceClaims {
		n.add(Need{Kind: resourceClaim, Name: ptr.Deref(claim.ResourceClaimName, "")})
		n.add(Need{Kind: resourceClaimTemplate, Name: ptr.Deref(claim.ResourceClaimTemplateName, "")})
	}
	containers, mounted := Containers(spec), map[string]bool{}
	for _, container := range containers {
		for _, mount := range container.VolumeMounts {
			mounted[mount.Name] = true
		}
	}
	for _, volume := range spec.Volumes {
		n.addVolume(volume.VolumeSource, mounted[volume.Name])
	}
	for _, container := range containers {
		n.addEnvironment(container)
	}
	n.add(Need{Kind: PriorityClass, Name: spec.PriorityClassName})
	n.add(Need{Kind: runtimeClass, Name: ptr.Deref(spec.RuntimeClassName, "")})
	return n.needs
}

type needList struct {
	needs []Need
	seen  map[Need]bool
}

func (n *needList) add(need Need) {
	whole := need
	whole.Key = ""
	for _, need := range []Need{whole, need} {
		if need.Name != "" && !n.seen[need] {
			n.needs, n.seen[need] = append(n.needs, need), true
		}
	}
}

// orZero lets an unset source be read as one with an empty name.
func orZero[T any](source *T) T { return ptr.Deref(source, *new(T)) }

// addVolume knows that the kubelet sets up only the volumes that a container mounts. The scheduler wants every claim.
func (n *needList) addVolume(volume corev1.VolumeSource, mounted bool) {
	files := func(kind schema.GroupKind, name string, optional *bool, items []corev1.KeyToPath) {
		need := Need{Kind: kind, Name: name, Optional: orZero(optional) || !mounted}
		n.add(need)
		for _, item := range items {
			need.Key = item.Key
			n.add(need)
		}
	}
	configMap, secret := orZero(volume.ConfigMap), orZero(volume.Secret)
	files(kinds.ConfigMap, configMap.Name, configMap.Optional, configMap.Items)
	files(kinds.Secret, secret.SecretName, secret.Optional, secret.Items)
	files(kinds.Secret, orZero(orZero(volume.CSI).NodePublishSecretRef).Name, nil, nil)
	n.add(Need{Kind: kinds.PersistentVolumeClaim, Name: orZero(volume.PersistentVolumeClaim).ClaimName})
	for _, source := range orZero(volume.Projected).Sources {
		configMap, secret := orZero(source.ConfigMap), orZero(source.Secret)
		files(kinds.ConfigMap, configMap.Name, configMap.Optional, configMap.Items)
		files(kinds.Secret, secret.Name, secret.Optional, secret.Items)
	}
}

func (n *needList) addEnvironment(container corev1.Container) {
	for _, source := range container.EnvFrom {
		configMap, secret := orZero(source.ConfigMapRef), orZero(source.SecretRef)
		n.add(Need{Kind: kinds.ConfigMap, Name: configMap.Name, Optional: orZero(configMap.Optional)})
		n.add(Need{Kind: kinds.Secret, Name: secret.Name, Optional: orZero(secret.Optional)})
	}
	for _, variable := range container.Env {
		configMap, secret := orZero(orZero(variable.ValueFrom).ConfigMapKeyRef), orZero(orZero(variable.ValueFrom).SecretKeyRef)
		n.add(Need{Kind: kinds.ConfigMap, Name: configMap.Name, Key: configMap.Key, Optional: orZero(configMap.Optional)})
		n.add(Need{Kind: kinds.Secret, Name: secret.Name, Key: secret.Key, Optional: orZero(secret.Optional)})
	}
}
