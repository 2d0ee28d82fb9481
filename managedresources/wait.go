package managedresources

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	gardencorev1beta1 "github.com/gardener/gardener/pkg/apis/core/v1beta1"
	resourcesv1alpha1 "github.com/gardener/gardener/pkg/apis/resources/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/health"
)

// WaitError says why a wait ended in vain. If it ran out of time, it wraps the context's error. It is also a Coder
// to Gardener's error helpers.
type WaitError struct {
	// Cause is the last thing that was seen to stand in the way.
	Cause string
	codes []gardencorev1beta1.ErrorCode
	// final is set if more waiting would not help.
	final bool
	// unread is set if a read failed. No watch event announces that it would now succeed, so it must be retried.
	unread bool
	err    error
}

func (e *WaitError) Error() string {
	text := e.Cause
	if len(e.codes) > 0 {
		text += fmt.Sprintf(" %v", e.codes)
	}
	if e.err != nil {
		return fmt.Sprintf("gave up waiting (%v): %s", e.err, text)
	}
	return text
}

// Unwrap returns the context's error, or nil.
func (e *WaitError) Unwrap() error { return e.err }

// Codes returns Gardener's error codes for the cause.
func (e *WaitError) Codes() []gardencorev1beta1.ErrorCode { return e.codes }

func because(mr *resourcesv1alpha1.ManagedResource, cause string, codes ...gardencorev1beta1.ErrorCode) *WaitError {
	return &WaitError{Cause: fmt.Sprintf("ManagedResource %q: %s", client.ObjectKeyFromObject(mr), cause), codes: codes}
}

// WaitUntilHealthy returns once the current generation and payload are applied, healthy and rolled out. It returns a
// *WaitError when ctx ends, or at once on a configuration error or if it may not read the payload.
func WaitUntilHealthy(ctx context.Context, c client.WithWatch, key types.NamespacedName) error {
	r := &readiness{reader: c}
	return waitFor(ctx, c, byName(key), func(present map[string]*resourcesv1alpha1.ManagedResource) *WaitError {
		if present[key.String()] == nil {
			return because(named(key), "it does not exist")
		}
		return r.obstacle(ctx, present[key.String()])
	})
}

// WaitUntilDeleted returns once the ManagedResource is gone, or a *WaitError when ctx ends.
func WaitUntilDeleted(ctx context.Context, c client.WithWatch, key types.NamespacedName) error {
	return waitFor(ctx, c, byName(key), stillThere)
}

// WaitUntilListDeleted is WaitUntilDeleted for all those in a namespace that match the selector.
func WaitUntilListDeleted(ctx context.Context, c client.WithWatch, namespace string, selector labels.Selector) error {
	return waitFor(ctx, c, client.ListOptions{Namespace: namespace, LabelSelector: selector}, stillThere)
}

func byName(key types.NamespacedName) client.ListOptions {
	return client.ListOptions{Namespace: key.Namespace, FieldSelector: fields.OneTermEqualSelector("metadata.name", key.Name)}
}

func stillThere(present map[string]*resourcesv1alpha1.ManagedResource) *WaitError {
	if len(present) == 0 {
		return nil
	}
	const most = 10
	var (
		causes []string
		codes  []gardencorev1beta1.ErrorCode
	)
	for _, key := range slices.Sorted(maps.Keys(present))[:min(len(present), most)] {
		mr := present[key]
		cause := fmt.Sprintf("it waits for the finalizers %q", mr.Finalizers)
		switch applied := health.FindCondition(mr.Status.Conditions, resourcesv1alpha1.ResourcesApplied); {
		case mr.DeletionTimestamp == nil:
			cause = "nobody has deleted it"
		case strings.HasPrefix(applied.Reason, "Deletion") && slices.ContainsFunc(mr.Finalizers, isResourceManagers):
			cause, codes = strings.Join(strings.Fields(applied.Message), " "), append(codes, applied.Codes...)
		}
		causes = append(causes, because(mr, cause).Cause)
	}
	if len(present) > most {
		causes = append(causes, fmt.Sprintf("and %d more", len(present)-most))
	}
	return &WaitError{Cause: strings.Join(causes, "; "), codes: slices.Compact(slices.Sorted(slices.Values(codes)))}
}

func isResourceManagers(finalizer string) bool {
	return strings.HasPrefix(finalizer, "resources.gardener.cloud/")
}

// judge returns what stands in the way, given the ManagedResources by namespace/name, or nil.
type judge func(map[string]*resourcesv1alpha1.ManagedResource) *WaitError

// waitFor retries after a broken watch or an unreachable API server, and gives up if the API server refuses it.
func waitFor(ctx context.Context, c client.WithWatch, options client.ListOptions, obstacle judge) error {
	var last *WaitError
	for {
		done, err := watchOnce(ctx, c, options, func(present map[string]*resourcesv1alpha1.ManagedResource) bool {
			found := obstacle(present)
			// Once ctx has ended, reads fail for that reason alone, so keep the cause that was found before.
			if found == nil || last == nil || ctx.Err() == nil {
				last = found
			}
			return last == nil || last.final || last.unread
		})
		switch {
		case done && last == nil:
			return nil
		case done && last.final:
			return last
		case apierrors.IsForbidden(err), apierrors.IsUnauthorized(err), meta.IsNoMatchError(err), runtime.IsNotRegisteredError(err):
			return fmt.Errorf("watching ManagedResources: %w", err)
		}
		select {
		case <-time.After(500 * time.Millisecond):
		case <-ctx.Done():
			if last == nil {
				return fmt.Errorf("watching ManagedResources: %w", errors.Join(err, ctx.Err()))
			}
			last.err = ctx.Err()
			return last
		}
	}
}

// watchOnce lists, and then watches until see has seen enough or the watch ends.
func watchOnce(ctx context.Context, c client.WithWatch, options client.ListOptions, see func(map[string]*resourcesv1alpha1.ManagedResource) bool) (bool, error) {
	var list resourcesv1alpha1.ManagedResourceList
	if err := c.List(ctx, &list, new(options)); err != nil {
		return false, err
	}
	present := map[string]*resourcesv1alpha1.ManagedResource{}
	for i := range list.Items {
		present[client.ObjectKeyFromObject(&list.Items[i]).String()] = &list.Items[i]
	}
	if see(present) {
		return true, nil
	}

	options.Raw = &metav1.ListOptions{ResourceVersion: list.ResourceVersion}
	watcher, err := c.Watch(ctx, &list, &options)
	if err != nil {
		return false, err
	}
	defer watcher.Stop()
	defer context.AfterFunc(ctx, watcher.Stop)()
	for event := range watcher.ResultChan() {
		mr, ok := event.Object.(*resourcesv1alpha1.ManagedResource)
		switch {
		case !ok:
			return false, apierrors.FromObject(event.Object)
		case event.Type == watch.Bookmark:
			continue
		case event.Type == watch.Deleted:
			delete(present, client.ObjectKeyFromObject(mr).String())
		default:
			present[client.ObjectKeyFromObject(mr).String()] = mr
		}
		if see(present) {
			return true, nil
		}
	}
	return false, nil
}
