// Package cause finds the pod, the container and the Event behind an object that is not healthy. What it returns quotes
// other programs, and so is only for the person whose rights have read it.
package cause

import (
	"context"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/health"
	"github.com/healthgate/healthgate/internal/text"
	"github.com/healthgate/healthgate/managedresources"
)

// Cause is what is known of why one object is not healthy.
type Cause struct {
	Kind      string       `json:"kind"`
	Namespace string       `json:"namespace,omitempty"`
	Name      string       `json:"name"`
	InShoot   bool         `json:"inShoot,omitempty"`
	State     health.State `json:"state"`
	// Message is the object's own account.
	Message string `json:"message"`

	Pod   *Pod   `json:"pod,omitempty"`
	Event *Event `json:"event,omitempty"`
	// Unread says what could not be looked at.
	Unread []string `json:"unread,omitempty"`
}

// Unexamined stands in for what Of has not returned in time.
func Unexamined(ref managedresources.Ref, status health.Status) Cause {
	c := ownAccount(ref, status)
	c.noteUnread("its pods and Events", context.DeadlineExceeded)
	return c
}

func ownAccount(ref managedresources.Ref, status health.Status) Cause {
	return Cause{Kind: ref.Kind, Namespace: ref.Namespace, Name: ref.Name, State: status.State, Message: status.Message}
}

// Of looks behind an object that has that status. target must be the cluster that holds it.
func Of(ctx context.Context, target client.Reader, ref managedresources.Ref, status health.Status) Cause {
	c, live := ownAccount(ref, status), &unstructured.Unstructured{}
	live.SetGroupVersionKind(ref.GroupVersionKind)
	if err := target.Get(ctx, client.ObjectKey{Namespace: ref.Namespace, Name: ref.Name}, live); err != nil {
		c.noteUnread("it", client.IgnoreNotFound(err))
		return c
	}
	var err error
	c.Pod, err = worstPod(ctx, target, live)
	c.noteUnread("its pods", err)
	c.Event, err = latestEvent(ctx, target, ref.Namespace, subjectsOf(live, c.Pod))
	c.noteUnread("Events", err)
	return c
}

func (c *Cause) noteUnread(what string, err error) {
	if err != nil {
		c.Unread = append(c.Unread, what+" could not be read: "+text.Cause(err))
	}
}
