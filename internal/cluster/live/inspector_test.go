package live

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"

	"github.com/healthgate/healthgate/internal/preflight/inventory"
)

const (
	inspectedPods    = "/api/v1/pods"
	inspectedClasses = "/apis/resource.k8s.io/v1/deviceclasses"
)

func jsonAnswer(code int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(code)
		fmt.Fprint(w, body)
	}
}

// inspecting opens a server that has pods and DeviceClasses, and an aggregated API that is down.
func inspecting(t *testing.T, own map[string]http.HandlerFunc) inventory.Source {
	t.Helper()
	classes := jsonAnswer(http.StatusOK, `{"resources": [{"name": "deviceclasses", "kind": "DeviceClass", "verbs": ["list"]}]}`)
	handlers := map[string]http.HandlerFunc{
		"/version": jsonAnswer(http.StatusOK, `{"gitVersion": "v1.37.2-gke.1"}`),
		"/api":     jsonAnswer(http.StatusOK, `{"versions": ["v1"]}`),
		"/api/v1":  jsonAnswer(http.StatusOK, `{"resources": [{"name": "pods", "kind": "Pod", "namespaced": true, "verbs": ["list"]}]}`),
		"/apis": jsonAnswer(http.StatusOK, `{"groups": [{"name": "down.example", "versions": [{"groupVersion": "down.example/v1", "version": "v1"}]},
			{"name": "resource.k8s.io", "versions": [{"groupVersion": "resource.k8s.io/v1beta1", "version": "v1beta1"}, {"groupVersion": "resource.k8s.io/v1", "version": "v1"}]}]}`),
		"/apis/down.example/v1":         jsonAnswer(http.StatusServiceUnavailable, ""),
		"/apis/resource.k8s.io/v1":      classes,
		"/apis/resource.k8s.io/v1beta1": classes,
		inspectedClasses:                jsonAnswer(http.StatusOK, `{"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadataList"}`),
		inspectedPods:                   (&podPages{}).serve,
		metricsPath:                     jsonAnswer(http.StatusOK, ""),
	}
	maps.Copy(handlers, own)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if handler := handlers[r.URL.Path]; handler != nil && r.Method == http.MethodGet {
			handler(w, r)
		} else {
			t.Errorf("an unexpected request: %s %s", r.Method, r.URL)
		}
	}))
	t.Cleanup(server.Close)
	source, done, err := Inspect(t.Context(), &rest.Config{Host: server.URL, QPS: -1})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(done)
	return source
}

// podPages serves a list whose continue token is the number of the next pod.
type podPages struct {
	count, padding int
	// expired is a token that is answered with Gone, and with the token renewed.
	expired, renewed string

	mutex sync.Mutex
	// asked has the limit and the token of each request.
	asked []string
}

func (p *podPages) serve(w http.ResponseWriter, r *http.Request) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	token := r.URL.Query().Get("continue")
	p.asked = append(p.asked, r.URL.Query().Get("limit")+"@"+token)
	if token != "" && token == p.expired {
		jsonAnswer(http.StatusGone, fmt.Sprintf(`{"apiVersion": "v1", "kind": "Status", "status": "Failure", "code": 410, "reason": "Expired", "metadata": {"continue": %q}}`, p.renewed))(w, r)
		return
	}
	from, _ := strconv.Atoi(token)
	limit, _ := strconv.Atoi(r.URL.Query().Get("limit"))
	var items []string
	for i := from; i < min(from+limit, p.count); i++ {
		items = append(items, fmt.Sprintf(`{"metadata": {"name": "p%d", "annotations": {"a": "%s"}}}`, i, strings.Repeat("x", p.padding)))
	}
	next := ""
	if from+limit < p.count {
		next = strconv.Itoa(from + limit)
	}
	jsonAnswer(http.StatusOK, fmt.Sprintf(`{"apiVersion": "v1", "kind": "PodList", "metadata": {"continue": %q}, "items": [%s]}`, next, strings.Join(items, ",")))(w, r)
}

func TestAClusterIsInspectedInPages(t *testing.T) {
	isTooLarge := func(err error) bool { return errors.Is(err, inventory.ErrPageTooLarge) }
	for name, c := range map[string]struct {
		pages *podPages
		asked string
		pods  int
		fails func(error) bool
	}{
		"small objects":           {&podPages{count: 501}, "250@ 250@250 250@500", 501, nil},
		"large objects":           {&podPages{count: 60, padding: 75_000}, "250@ 50@ 50@50", 60, nil},
		"an object beyond bounds": {&podPages{count: 1, padding: mostPageBytes}, "250@ 50@ 10@ 2@ 1@", 0, isTooLarge},
		"an expired token":        {&podPages{count: 300, expired: "250", renewed: "0250"}, "250@ 250@250 250@0250", 300, nil},
		"one that is not renewed": {&podPages{count: 300, expired: "250"}, "250@ 250@250", 250, apierrors.IsResourceExpired},
		"one that stays expired":  {&podPages{count: 300, expired: "250", renewed: "250"}, "250@ 250@250", 250, apierrors.IsResourceExpired},
	} {
		t.Run(name, func(t *testing.T) {
			cluster := inventory.Read(t.Context(), inspecting(t, map[string]http.HandlerFunc{inspectedPods: c.pages.serve}))
			c.pages.mutex.Lock()
			defer c.pages.mutex.Unlock()
			if asked := strings.Join(c.pages.asked, " "); asked != c.asked || len(cluster.Pods) != c.pods {
				t.Errorf("asked for %s, and got %d pods", asked, len(cluster.Pods))
			}
			if c.fails == nil && len(cluster.Unread) > 0 || c.fails != nil && !c.fails(cluster.Unread[inventory.Pods]) {
				t.Errorf("unread: %v", cluster.Unread)
			}
		})
	}
}

func TestAnEndlessListEndsWithTheMemoryOrTheTime(t *testing.T) {
	source := inspecting(t, map[string]http.HandlerFunc{inspectedPods: (&podPages{count: 1 << 30}).serve})
	full := errors.New("full")
	source.Keep = func(int) error { return full }
	if cluster := inventory.Read(t.Context(), source); !errors.Is(cluster.Unread[inventory.Pods], full) {
		t.Errorf("unread: %v", cluster.Unread)
	}

	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	source.Keep = func(int) error {
		cancel()
		return nil
	}
	if cluster := inventory.Read(ctx, source); !errors.Is(cluster.Unread[inventory.Pods], context.Canceled) {
		t.Errorf("unread: %v", cluster.Unread)
	}
}

func TestAnInspectionGoesOnPastWhatIsForbidden(t *testing.T) {
	forbidden := jsonAnswer(http.StatusForbidden, "")
	cluster := inventory.Read(t.Context(), inspecting(t, map[string]http.HandlerFunc{
		inspectedPods: forbidden, metricsPath: forbidden,
		inspectedClasses: jsonAnswer(http.StatusOK, `{"apiVersion": "meta.k8s.io/v1", "kind": "PartialObjectMetadataList",
			"items": [{"metadata": {"name": "gpu", "managedFields": [{"manager": "operator", "apiVersion": "resource.k8s.io/v1beta1"}]}}]}`),
	}))
	if len(cluster.Unread) != 2 || !apierrors.IsForbidden(cluster.Unread[inventory.Pods]) || !apierrors.IsForbidden(cluster.Unread[inventory.Metrics]) {
		t.Errorf("unread: %v", cluster.Unread)
	}
	if len(cluster.Uses) != 1 || cluster.Uses[0].Manager != "operator" {
		t.Errorf("uses: %+v", cluster.Uses)
	}
}

func TestTheEmulatedVersionCounts(t *testing.T) {
	for version, want := range map[string]int{`{"gitVersion": "v1.37.2-eks-1"}`: 37, `{"gitVersion": "v1.37.2", "emulationMajor": "1", "emulationMinor": "36"}`: 36} {
		if got := inspecting(t, map[string]http.HandlerFunc{"/version": jsonAnswer(http.StatusOK, version)}).Server.Minor(); got != want {
			t.Errorf("%s: got %d", version, got)
		}
	}
}

func TestDeprecatedAPIsAreReadFromTheMetrics(t *testing.T) {
	series := func(version, resource, subresource, removed string) string {
		return fmt.Sprintf("%s{group=\"resource.k8s.io\",removed_release=%q,resource=%q,subresource=%q,version=%q} 1\n", inventory.DeprecatedAPIsMetric, removed, resource, subresource, version)
	}
	requested := func(resource, kind string, removed int) []inventory.Requested {
		return []inventory.Requested{{Resource: schema.GroupVersionResource{Group: "resource.k8s.io", Version: "v1beta1", Resource: resource}, Kind: kind, Removed: removed}}
	}
	old := series("v1beta1", "deviceclasses", "", "1.38")
	for name, c := range map[string]struct {
		page   string
		want   []inventory.Requested
		unread bool
	}{
		"with a subresource":      {page: old + series("v1beta1", "deviceclasses", "status", "1.38"), want: requested("deviceclasses", "DeviceClass", 38)},
		"past the size of a page": {page: strings.Repeat("other_metric{a=\"b\"} 1\n", mostPageBytes/20) + old, want: requested("deviceclasses", "DeviceClass", 38)},
		"an API without a type":   {page: series("v1beta1", "novelties", "", "1.45"), want: requested("novelties", "", 45)},
		"the preferred version":   {page: series("v1", "deviceclasses", "", "1.38")},
		"a flood with no release": {page: strings.Repeat(series("v1beta1", "things", "", ""), 5000)},
		"a flood with a release":  {page: strings.Repeat(old, 5000), unread: true},
		"a broken line":           {page: inventory.DeprecatedAPIsMetric + "{a\n", unread: true},
	} {
		cluster := inventory.Read(t.Context(), inspecting(t, map[string]http.HandlerFunc{metricsPath: jsonAnswer(http.StatusOK, c.page)}))
		if diff := cmp.Diff(c.want, cluster.Requested); diff != "" || slices.Contains(slices.Collect(maps.Keys(cluster.Unread)), inventory.Metrics) != c.unread {
			t.Errorf("%s: unread %v\n%s", name, cluster.Unread, diff)
		}
	}
}
