package secrets

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/healthgate/healthgate/internal/controller"
	"github.com/healthgate/healthgate/internal/match"
	"github.com/healthgate/healthgate/internal/metrics"
)

// changeEvery is the least time between two changes of the list. Each makes every API server compile it anew.
const changeEvery = controller.RediscoverEvery

type state uint8

const (
	unread state = iota
	missing
	immutable
	mutable
)

// applyTimes holds the Secrets of one namespace by name, each with a time in Unix seconds.
type applyTimes map[string]int64

type entry struct {
	state state
	// due is set if the Secret must be read, for the first time or again.
	due     bool
	applied int64
}

// List knows which of the referenced Secrets are mutable. It has one small entry for each reference in the cache.
type List struct {
	now func() time.Time

	mutex sync.Mutex
	// entries are by namespace and name. started is set once they cover all ManagedResources.
	entries map[string]map[string]entry
	started bool
	// listed is the last answer of Current, and changed is when that last differed from the one before.
	listed   []client.ObjectKey
	changed  time.Time
	unlisted int
}

// start takes note of all references, so that a Secret without an entry is known to have none.
func (l *List) start(referenced map[string]applyTimes) {
	for namespace, times := range referenced {
		l.follow(namespace, times)
	}
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.started = true
}

// follow replaces the references of a namespace, and returns the Secrets that must be read.
func (l *List) follow(namespace string, referenced applyTimes) (due []client.ObjectKey) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	entries := make(map[string]entry, len(referenced))
	for name, applied := range referenced {
		e, known := l.entries[namespace][name]
		if e.due = e.due || !known || e.applied != applied; e.due {
			due = append(due, client.ObjectKey{Namespace: namespace, Name: name})
		}
		e.applied = applied
		entries[name] = e
	}
	if l.entries == nil {
		l.entries = map[string]map[string]entry{}
	}
	if l.entries[namespace] = entries; len(entries) == 0 {
		delete(l.entries, namespace)
	}
	return due
}

// note takes the result of reading a Secret that follow has just returned.
func (l *List) note(key client.ObjectKey, found state) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	e := l.entries[key.Namespace][key.Name]
	e.state, e.due = found, found == missing
	l.entries[key.Namespace][key.Name] = e
}

// Current returns the Secrets to guard, in order. stored are those in the webhook configuration. A new leader keeps each
// of them until it knows better, so that a restart neither opens a gap nor causes a write.
func (l *List) Current(ctx context.Context, stored []client.ObjectKey) []client.ObjectKey {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	switch {
	case !l.started:
		return stored
	case l.changed.IsZero():
		l.listed = stored
	case l.now().Sub(l.changed) < changeEvery:
		return l.listed
	}

	wanted, unreadCount := l.wanted()
	room := match.RoomForNames
	fitting := slices.DeleteFunc(slices.Clone(wanted), func(key client.ObjectKey) bool {
		room -= match.NameSize(key)
		return room < 0
	})
	if slices.SortFunc(fitting, byName); !slices.Equal(fitting, l.listed) {
		l.listed, l.changed = fitting, l.now()
	}

	unlisted := len(wanted) - len(fitting)
	if unlisted > 0 && unlisted != l.unlisted {
		log.FromContext(ctx).Info("The webhook has no room for some mutable payload Secrets, whose edits pass unchecked", "count", unlisted, "first", wanted[len(fitting)])
	}
	l.unlisted = unlisted
	metrics.PayloadSecrets.WithLabelValues("guarded").Set(float64(len(fitting)))
	metrics.PayloadSecrets.WithLabelValues("unlisted").Set(float64(unlisted))
	metrics.PayloadSecrets.WithLabelValues("unread").Set(float64(unreadCount))
	return l.listed
}

// wanted returns the listed Secrets that may be mutable, and then the others that are. So a new one pushes none out.
func (l *List) wanted() (wanted []client.ObjectKey, unreadCount int) {
	listed := sets.New(l.listed...)
	var others []client.ObjectKey
	for namespace, entries := range l.entries {
		for name, e := range entries {
			if e.state == unread {
				unreadCount++
			}
			switch key := (client.ObjectKey{Namespace: namespace, Name: name}); {
			case e.state == missing, e.state == immutable:
			case listed.Has(key):
				wanted = append(wanted, key)
			case e.state == mutable:
				others = append(others, key)
			}
		}
	}
	slices.SortFunc(wanted, byName)
	slices.SortFunc(others, byName)
	return append(wanted, others...), unreadCount
}

func byName(a, b client.ObjectKey) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}
