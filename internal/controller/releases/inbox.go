package releases

import (
	"sync"

	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/guard"
)

// mostSuperseded bounds the versions that wait although their object has a later one.
const mostSuperseded = 10000

// event is one version of an object. It is the cache's own, and must not be changed.
type event struct {
	kind *guard.Kind
	client.Object
	deleted bool
}

type objectName struct {
	kind *guard.Kind
	client.ObjectKey
}

// inbox holds the watch events until the next round: of each object the latest version, and the last one with each
// earlier stamp. A work queue would keep only a name, and lose the first of two quick rollouts.
type inbox struct {
	mutex  sync.Mutex
	events []event
	// latest holds each object's last index in events.
	latest map[objectName]int
	// lost counts the stamps for which there was no room.
	lost   int
	synced map[*guard.Kind]func() bool
}

func (i *inbox) watching(kind *guard.Kind, synced func() bool) {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	if i.synced == nil {
		i.synced = map[*guard.Kind]func() bool{}
	}
	i.synced[kind] = synced
}

func (i *inbox) handler(kind *guard.Kind) toolscache.ResourceEventHandler {
	return toolscache.ResourceEventHandlerFuncs{
		AddFunc:    func(obj any) { i.put(event{kind, obj.(client.Object), false}) },
		UpdateFunc: func(_, obj any) { i.put(event{kind, obj.(client.Object), false}) },
		DeleteFunc: func(obj any) { i.put(event{kind, deleted(obj), true}) },
	}
}

// deleted returns the object of a deletion, even if the watch has missed that.
func deleted(obj any) client.Object {
	if missed, ok := obj.(toolscache.DeletedFinalStateUnknown); ok {
		obj = missed.Obj
	}
	return obj.(client.Object)
}

func (i *inbox) put(e event) {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	name := objectName{e.kind, client.ObjectKeyFromObject(e)}
	if at, waits := i.latest[name]; waits {
		last := i.events[at]
		differs := last.deleted || last.GetAnnotations()[v1alpha1.AnnotationRollout] != e.GetAnnotations()[v1alpha1.AnnotationRollout]
		if !differs || len(i.events)-len(i.latest) >= mostSuperseded {
			if i.events[at] = e; differs {
				i.lost++
			}
			return
		}
	}
	if i.latest == nil {
		i.latest = map[objectName]int{}
	}
	i.latest[name], i.events = len(i.events), append(i.events, e)
}

// take empties the inbox. complete holds the kinds of which every object has now been handed out.
func (i *inbox) take() (events []event, complete map[*guard.Kind]bool, lost int) {
	i.mutex.Lock()
	defer i.mutex.Unlock()
	complete = map[*guard.Kind]bool{}
	for kind, synced := range i.synced {
		complete[kind] = synced()
	}
	events, lost = i.events, i.lost
	i.events, i.latest, i.lost = nil, nil, 0
	return events, complete, lost
}
