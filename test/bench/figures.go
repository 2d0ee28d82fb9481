package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"text/tabwriter"
	"time"
)

// targets are the most that a figure should be. A miss is printed and is no error, since a run's noise is not known.
var targets = map[string]float64{
	"ungated_vs_bare": 1.05, "shoot_vs_one_patch": 1.08, "shoot_vs_gatekeeper": 0.95, "cpu_vs_gatekeeper": 0.25,
	"rollout_vs_floor": 1.25, "shoot_rollout_vs_floor": 1.25, "large_payload_seconds": 1, "large_payload_unjudged": 0,
	"rss_mib": 160, "garden_rss_mib": 160, "idle_cores": 0.1, "idle_writes": 0, "freshness_p99_seconds": 1, "growth_10x": 1.1,
	"burst_fail_open": 0, "burst_peak_rss_mib": 350, "verdict_spread_seconds": 10,
	"preflight_seconds": 10, "preflight_extra_rss_mib": 100, "preflight_growth_10x": 12, "preflight_estimate_mib": 32,
}

type figure struct {
	key   string
	value float64
}

type figures []figure

func (f *figures) add(key string, value float64) {
	value = math.Round(value*1000) / 1000
	say("  %s = %g", key, value)
	*f = append(*f, figure{key, value})
}

func (f *figures) publish(out io.Writer, file string) error {
	table, values := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0), map[string]float64{}
	fmt.Fprintln(table, "\nKEY\tVALUE\tTARGET\t")
	for _, figure := range *f {
		values[figure.key] = figure.value
		target, verdict := "", ""
		if most, ok := targets[figure.key]; ok {
			target, verdict = fmt.Sprint("<= ", most), map[bool]string{true: "met", false: "MISSED"}[figure.value <= most]
		}
		fmt.Fprintf(table, "%s\t%g\t%s\t%s\n", figure.key, figure.value, target, verdict)
	}
	encoded, err := json.MarshalIndent(values, "", "  ")
	return errors.Join(err, table.Flush(), os.MkdirAll(filepath.Dir(file), 0o750), os.WriteFile(file, append(encoded, '\n'), 0o600))
}

type samples []time.Duration

// quantile is in milliseconds.
func (s samples) quantile(q float64) float64 {
	return slices.Sorted(slices.Values(s))[int(q*float64(len(s)-1)+0.5)].Seconds() * 1000
}

func (s samples) median() float64 { return s.quantile(0.5) }
