package metrics

import (
	"testing"

	"github.com/healthgate/healthgate/internal/generated"
)

func TestGeneratedTableOfMetrics(t *testing.T) {
	rows := [][]string{{"Metric", "Labels", "From", "Shows"}}
	for _, d := range definitions {
		rows = append(rows, []string{generated.Code(d.Name), generated.Code(d.Labels...), map[bool]string{false: "Every replica", true: "The leader"}[d.LeaderOnly], d.Help})
	}
	generated.Table(t, "../../docs/monitoring.md", rows)
}
