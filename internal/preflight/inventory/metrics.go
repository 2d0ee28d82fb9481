package inventory

import (
	"bufio"
	"bytes"
	"context"
	"slices"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/text"
)

// DeprecatedAPIsMetric has a series for each deprecated API that the API server has been asked for since it started.
const DeprecatedAPIsMetric = "apiserver_requested_deprecated_apis"

// mostSeriesBytes is enough for a series for each resource that Kubernetes has ever had.
const mostSeriesBytes = 128 << 10

// Requested is one of those series.
type Requested struct {
	Resource schema.GroupVersionResource
	// Kind is empty if the Go types do not know the API.
	Kind    string
	Removed int
}

func (r *reader) readMetrics(ctx context.Context) error {
	if r.Server == nil {
		return nil
	}
	all, err := r.Server.Metrics(ctx)
	if err != nil {
		return err
	}
	defer all.Close()
	// The other metrics take megabytes.
	var ours bytes.Buffer
	lines := bufio.NewScanner(all)
	for lines.Scan() {
		// A deprecated version of a CRD has a series too, with no release. A tenant can make any number of those.
		if bytes.HasPrefix(lines.Bytes(), []byte(DeprecatedAPIsMetric+"{")) && !bytes.Contains(lines.Bytes(), []byte(`removed_release=""`)) {
			ours.WriteString(lines.Text() + "\n")
		}
		if ours.Len() > mostSeriesBytes {
			return ErrPageTooLarge
		}
	}
	if err := lines.Err(); err != nil {
		return err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(&ours)
	if err != nil {
		return text.Reason("they do not parse")
	}
	for _, series := range families[DeprecatedAPIsMetric].GetMetric() {
		labels := map[string]string{}
		for _, label := range series.GetLabel() {
			labels[label.GetName()] = label.GetValue()
		}
		r.addRequested(schema.GroupVersionResource{Group: labels["group"], Version: labels["version"], Resource: labels["resource"]}, MinorOf(labels["removed_release"]))
	}
	return nil
}

func (r *reader) addRequested(resource schema.GroupVersionResource, removed int) {
	requested := Requested{Resource: resource, Removed: removed}
	for _, kind := range kinds.WithRemovals() {
		for i, served := range r.Server.Listable(kind) {
			switch {
			case served.Resource != resource:
			case i == 0:
				return // The garbage collector asks for every kind in its preferred version.
			default:
				requested.Kind = kind.Kind
			}
		}
	}
	// Each subresource has a series of its own.
	if removed > 0 && !slices.Contains(r.cluster.Requested, requested) {
		r.cluster.Requested = append(r.cluster.Requested, requested)
	}
}
