package cached

import (
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/lru"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
	"github.com/healthgate/healthgate/internal/text"
)

const (
	// listLasts is less than the shortest syncPeriod, so that each resync gets a new list.
	listLasts = time.Second / 2
	// mostLists is twice the number of a reconciler's workers.
	mostLists = 32
)

// managedLister is a shoot's reader that can list what the resource manager has applied. The list may be incomplete.
type managedLister interface {
	ListManaged(ctx context.Context, gvk schema.GroupVersionKind, namespace string) ([]runtime.Object, error)
}

// Shoots lets the checks that run at the same moment share one list of a shoot's workloads for each kind and namespace.
// Like a watch cache, it strips them and may lag, so it can tell that nothing has changed but must not be the ground for
// a write or a verdict. Whatever a list lacks is read alone.
type Shoots struct {
	lookup.Shoots
	// mutex makes callers that come together find the same entry in lists.
	mutex sync.Mutex
	lists *lru.Cache
}

// NewShoots wraps shoots, which may be nil.
func NewShoots(shoots lookup.Shoots) lookup.Shoots {
	if shoots == nil {
		return nil
	}
	return &Shoots{Shoots: shoots, lists: lru.New(mostLists)}
}

// Connect implements lookup.Shoots.
func (s *Shoots) Connect(ctx context.Context, namespace string) (plan.Target, client.Reader, error) {
	target, reader, err := s.Shoots.Connect(ctx, namespace)
	if lister, ok := reader.(managedLister); ok {
		reader = sharingReader{Reader: reader, lister: lister, shoots: s, shoot: namespace}
	}
	return target, reader, err
}

type listKey struct {
	shoot, namespace string
	gvk              schema.GroupVersionKind
}

type sharedList struct {
	once sync.Once
	// byName is empty if the list could not be read.
	byName map[string]client.Object
}

// list waits for the one request that fills it.
func (s *Shoots) list(ctx context.Context, lister managedLister, key listKey) map[string]client.Object {
	list := s.entry(key)
	list.once.Do(func() {
		defer time.AfterFunc(listLasts, func() { s.lists.Remove(key) })
		list.byName = fetchList(ctx, lister, key)
	})
	return list.byName
}

func (s *Shoots) entry(key listKey) *sharedList {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if list, ok := s.lists.Get(key); ok {
		return list.(*sharedList)
	}
	list := &sharedList{}
	s.lists.Add(key, list)
	return list
}

func fetchList(ctx context.Context, lister managedLister, key listKey) map[string]client.Object {
	items, err := lister.ListManaged(ctx, key.gvk, key.namespace)
	if err != nil {
		log.FromContext(ctx).V(1).Info("Reading a shoot's workloads one by one", "kind", key.gvk.Kind, "cause", text.Cause(err))
	}
	byName := make(map[string]client.Object, len(items))
	for _, item := range items {
		if obj, ok := item.(client.Object); ok {
			strip(obj)
			byName[obj.GetName()] = obj
		}
	}
	return byName
}

type sharingReader struct {
	client.Reader
	lister managedLister
	shoots *Shoots
	shoot  string
}

// Get shares the built-in kinds that are watched in the seed, since strip knows what their health depends on.
func (r sharingReader) Get(ctx context.Context, key client.ObjectKey, into client.Object, opts ...client.GetOption) error {
	gvk := into.GetObjectKind().GroupVersionKind()
	if obj, ok := into.(*unstructured.Unstructured); ok && key.Namespace != "" && gvk != kinds.ManagedResource && slices.Contains(guard.WatchedKinds, gvk) {
		if listed := r.shoots.list(ctx, r.lister, listKey{r.shoot, key.Namespace, gvk})[key.Name]; listed != nil {
			return convert(listed, obj)
		}
	}
	return r.Reader.Get(ctx, key, into, opts...)
}
