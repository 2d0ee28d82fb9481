package controller

import (
	"context"
	"errors"
	"slices"
	"sync"
	"testing"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
)

func TestAPIsStartEachWaiterOnceItsKindIsServed(t *testing.T) {
	gv, served, asked := schema.GroupVersion{Group: "example.com", Version: "v1"}, sets.New("Early", "Nested", "Failing"), 0
	apis := &APIs{Kinds: func(context.Context, schema.GroupVersion) (sets.Set[string], error) {
		asked++
		return served, nil
	}}
	var started []string
	when := func(kind string, start func() error) {
		apis.When(gv.WithKind(kind), func(context.Context) error {
			started = append(started, kind)
			return start()
		})
	}
	failure, succeed := errors.New("it is forbidden"), func() error { return nil }
	when("Late", succeed)
	when("Early", func() error { when("Nested", succeed); return nil })
	when("Failing", func() error { return failure })

	round := func(want ...string) {
		t.Helper()
		started, asked = nil, 0
		// The metrics collector calls Seen at any time.
		var scrape sync.WaitGroup
		scrape.Go(func() { apis.Seen(gv.WithKind("Early")) })
		apis.startServed(t.Context())
		scrape.Wait()
		if !slices.Equal(started, want) || asked > 1 {
			t.Errorf("want %q started after at most one request, got %q after %d", want, started, asked)
		}
	}
	round("Early", "Failing", "Nested")
	for kind, want := range map[string]bool{"Early": true, "Nested": true, "Late": false, "Failing": false} {
		if got := apis.Seen(gv.WithKind(kind)); got != want {
			t.Errorf("Seen(%s) is %t", kind, got)
		}
	}
	served, failure = served.Insert("Late"), nil
	round("Late", "Failing")
	round()
}
