package live

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/resourcemanager/plan"
)

// serving returns a target that has only ConfigMaps and ResourceQuotas, and the handlers by their patterns.
func serving(t *testing.T, handlers map[string]http.HandlerFunc) *Target {
	t.Helper()
	mux := http.NewServeMux()
	mux.Handle("/api/v1", answering(`{"kind": "APIResourceList", "resources": [{"name": "configmaps", "kind": "ConfigMap", "namespaced": true},
		{"name": "resourcequotas", "kind": "ResourceQuota", "namespaced": true}]}`))
	for pattern, handler := range handlers {
		mux.Handle(pattern, handler)
	}
	server := httptest.NewServer(mux)
	t.Cleanup(server.Close)
	target, err := NewTarget(&rest.Config{Host: server.URL, QPS: -1})
	if err != nil {
		t.Fatal(err)
	}
	return target
}

func answering(body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, body)
	}
}

// pagesOf lists that many ConfigMaps, named by their numbers, to a client that selects them and asks for pages.
func pagesOf(total int) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		from, _ := strconv.Atoi(r.FormValue("continue"))
		limit, _ := strconv.Atoi(r.FormValue("limit"))
		if limit == 0 || limit > plan.MaxSelected/2 || r.FormValue("labelSelector") != "app=a" {
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		var items []string
		for i := from; i < min(from+limit, total); i++ {
			items = append(items, fmt.Sprintf(`{"metadata": {"name": "%d", "managedFields": [{}]}}`, i))
		}
		next := ""
		if from+limit < total {
			next = strconv.Itoa(from + limit)
		}
		answering(fmt.Sprintf(`{"apiVersion": "v1", "kind": "ConfigMapList", "metadata": {"continue": %q}, "items": [%s]}`, next, strings.Join(items, ",")))(w, r)
	}
}

func TestObjectsAreListedInPagesUpToTheBound(t *testing.T) {
	configMaps, stop := kinds.ConfigMap.WithVersion("v1"), errors.New("enough")
	for name, c := range map[string]struct {
		kind                   schema.GroupVersionKind
		total, stopAt, visited int
		err                    error
	}{
		"none":                      {kind: configMaps},
		"several pages":             {kind: configMaps, total: 120, visited: 120},
		"just the bound":            {kind: configMaps, total: plan.MaxSelected, visited: plan.MaxSelected},
		"past the bound":            {kind: configMaps, total: plan.MaxSelected + 1, visited: plan.MaxSelected, err: plan.ErrTooMany},
		"the visitor stops":         {kind: configMaps, total: 120, stopAt: 60, visited: 60, err: stop},
		"a kind that is not served": {kind: kinds.Secret.WithVersion("v1"), total: 1},
		"nor is its group":          {kind: kinds.Job.WithVersion("v1"), total: 1},
	} {
		target, visited := serving(t, map[string]http.HandlerFunc{"/api/v1/namespaces/a/configmaps": pagesOf(c.total)}), 0
		err := target.Each(t.Context(), plan.Selection{GroupVersionKind: c.kind, Namespace: "a", Labels: "app=a"}, func(obj *unstructured.Unstructured) error {
			if obj.GetName() != strconv.Itoa(visited) || obj.GroupVersionKind() != c.kind || obj.GetManagedFields() != nil {
				t.Errorf("%s: object %d is %v", name, visited, obj)
			}
			if visited++; visited == c.stopAt {
				return stop
			}
			return nil
		})
		if visited != c.visited || !errors.Is(err, c.err) {
			t.Errorf("%s: got %v after %d objects", name, err, visited)
		}
	}
}

func TestAnAPICountsAsRemovedOnlyByTheClustersOwnVersion(t *testing.T) {
	const flowSchema = "FlowSchema.v1beta3.flowcontrol.apiserver.k8s.io" // It went in 1.32.
	for _, c := range []struct {
		kind, version string
		removed       bool
	}{
		{flowSchema, `{"minor": "32"}`, true},
		{flowSchema, `{"minor": "33+"}`, true},
		{flowSchema, `{"minor": "31"}`, false},
		{flowSchema, `{"minor": "33", "emulationMinor": "31"}`, false},
		{flowSchema, `no version`, false},
		{"PodSecurityPolicy.v1beta1.policy", `{"minor": "31"}`, true},
		{"MutatingAdmissionPolicy.v1.admissionregistration.k8s.io", `{"minor": "34"}`, false},
		{"MutatingAdmissionPolicy.v1beta1.admissionregistration.k8s.io", `{"minor": "99"}`, false},
	} {
		gvk, _ := schema.ParseKindArg(c.kind)
		kind, err := serving(t, map[string]http.HandlerFunc{"/version": answering(c.version)}).Kind(t.Context(), *gvk)
		if err != nil || kind != (plan.Kind{Removed: c.removed}) {
			t.Errorf("%+v: got %+v, %v", c, kind, err)
		}
	}
}

func TestQuotasAreReadAsTheyAreNowUnlessTheAPIServersCacheHasNone(t *testing.T) {
	list := func(items string) http.HandlerFunc {
		return answering(`{"apiVersion": "v1", "kind": "ResourceQuotaList", "items": [` + items + `]}`)
	}
	for name, c := range map[string]struct {
		cache http.HandlerFunc
		want  string
		fails bool
	}{
		"none":      {cache: list("")},
		"some":      {cache: list(`{"metadata": {"name": "cached"}}`), want: "current"},
		"forbidden": {cache: func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) }, fails: true},
	} {
		target := serving(t, map[string]http.HandlerFunc{"/api/v1/namespaces/a/resourcequotas": func(w http.ResponseWriter, r *http.Request) {
			if r.FormValue("resourceVersionMatch") == "NotOlderThan" && r.FormValue("limit") == "1" {
				c.cache(w, r)
			} else {
				list(`{"metadata": {"name": "current"}}`)(w, r)
			}
		}})
		got := ""
		err := target.Each(t.Context(), plan.Selection{GroupVersionKind: kinds.ResourceQuota.WithVersion("v1"), Namespace: "a"}, func(quota *unstructured.Unstructured) error {
			got += quota.GetName()
			return nil
		})
		if got != c.want || (err != nil) != c.fails {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}
