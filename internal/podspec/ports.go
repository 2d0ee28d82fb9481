package podspec

import (
	"cmp"
	"slices"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
)

// NamedPort is a port as a Service finds it.
type NamedPort struct {
	Name     string
	Protocol corev1.Protocol
}

// NamedPorts returns those that a Service can target: the ports of containers and of sidecars.
func NamedPorts(spec *corev1.PodSpec) (ports []NamedPort) {
	sidecars := slices.DeleteFunc(slices.Clone(spec.InitContainers), func(c corev1.Container) bool {
		return orZero(c.RestartPolicy) != corev1.ContainerRestartPolicyAlways
	})
	for _, container := range slices.Concat(spec.Containers, sidecars) {
		for _, port := range container.Ports {
			if port.Name != "" {
				ports = append(ports, NamedPort{port.Name, cmp.Or(port.Protocol, corev1.ProtocolTCP)})
			}
		}
	}
	return ports
}

// UndeclaredPort is a name that a probe or hook of a container uses, and that the container does not give to a port.
type UndeclaredPort struct {
	Container, Port string
}

// UndeclaredPorts returns them once each. The kubelet looks only among the ports of the same container.
func UndeclaredPorts(spec *corev1.PodSpec) (undeclared []UndeclaredPort) {
	for _, c := range Containers(spec) {
		used := []intstr.IntOrString{orZero(orZero(orZero(c.Lifecycle).PostStart).HTTPGet).Port, orZero(orZero(orZero(c.Lifecycle).PreStop).HTTPGet).Port}
		for _, probe := range []*corev1.Probe{c.StartupProbe, c.ReadinessProbe, c.LivenessProbe} {
			used = append(used, orZero(orZero(probe).HTTPGet).Port, orZero(orZero(probe).TCPSocket).Port)
		}
		var names []string
		for _, port := range used {
			if _, err := strconv.Atoi(port.StrVal); err != nil && port.StrVal != "" && !slices.Contains(names, port.StrVal) &&
				!slices.ContainsFunc(c.Ports, func(p corev1.ContainerPort) bool { return p.Name == port.StrVal }) {
				names, undeclared = append(names, port.StrVal), append(undeclared, UndeclaredPort{c.Name, port.StrVal})
			}
		}
	}
	return undeclared
}
