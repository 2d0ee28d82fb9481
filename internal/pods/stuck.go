package pods

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"
)

// Fault is why more waiting does not help a container.
type Fault int

// The faults. The zero value is none.
const (
	Crashes Fault = iota + 1
	CannotPull
	// CannotBeCreated is for a container that lacks something such as a Secret.
	CannotBeCreated
)

// faults holds the kubelet's reasons for a waiting container.
var faults = map[string]Fault{
	"CrashLoopBackOff": Crashes, "RunContainerError": Crashes,
	"ErrImageNeverPull": CannotPull, "ErrImagePull": CannotPull, "ImagePullBackOff": CannotPull, "InvalidImageName": CannotPull,
	"CreateContainerConfigError": CannotBeCreated, "CreateContainerError": CannotBeCreated,
}

// FaultOf returns a container's fault, if it has one, and the kubelet's word for it.
func FaultOf(c corev1.ContainerStatus) (_ Fault, reason string) {
	reason = ptr.Deref(c.State.Waiting, corev1.ContainerStateWaiting{}).Reason
	// Between two back-offs a crashing container runs, or has just ended. Its pod must not seem to recover each time.
	const looping = 3
	if ended := LastEnd(c); reason == "" && !c.Ready && c.RestartCount >= looping && ended != nil && ended.ExitCode != 0 {
		reason = "CrashLoopBackOff"
	}
	return faults[reason], reason
}

// LastEnd returns how the container last ended, or nil.
func LastEnd(c corev1.ContainerStatus) *corev1.ContainerStateTerminated {
	return cmp.Or(c.State.Terminated, c.LastTerminationState.Terminated)
}
