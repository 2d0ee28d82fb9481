package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/healthgate/healthgate/internal/cluster/live"
	"github.com/healthgate/healthgate/internal/preflight/inventory"
	"github.com/healthgate/healthgate/test/sandbox"
)

// cost is the median time and the highest peak of some runs.
type cost struct{ seconds, peakMiB float64 }

func (b *bench) preflight(ctx context.Context) error {
	s, err := sandbox.Start(ctx, b.programs, "bench-preflight", io.Discard)
	if err != nil {
		return err
	}
	defer s.Stop()
	empty, err := costOfPreflight(ctx, s, 0, nil)
	if err := errors.Join(err, addFaults(ctx, s)); err != nil {
		return err
	}
	var costs []cost
	for _, nodes := range [][2]int{{0, b.nodes / 10}, {b.nodes / 10, b.nodes}} {
		say("Filling the cluster up to %d nodes and %d pods", nodes[1], nodes[1]*podsPerNode)
		if err := addNodes(ctx, s, nodes[0], nodes[1]); err != nil {
			return err
		}
		c, err := costOfPreflight(ctx, s, nodes[1], faults)
		if err != nil {
			return err
		}
		costs = append(costs, c)
	}
	tenth, full := costs[0], costs[1]
	b.figures.add("preflight_empty_seconds", empty.seconds)
	b.figures.add("preflight_tenth_seconds", tenth.seconds)
	b.figures.add("preflight_seconds", full.seconds)
	b.figures.add("preflight_growth_10x", full.seconds/tenth.seconds)
	b.figures.add("preflight_empty_rss_mib", empty.peakMiB)
	b.figures.add("preflight_extra_rss_mib", full.peakMiB-empty.peakMiB)
	return b.inventorySize(ctx, s)
}

// costOfPreflight fails unless each run finds exactly what is wanted.
func costOfPreflight(ctx context.Context, s *sandbox.Sandbox, nodes int, want []string) (c cost, _ error) {
	const runs = 5
	shoot, err := json.Marshal(shootWithoutSurge(nodes))
	if err != nil {
		return c, err
	}
	var times samples
	for range runs {
		var output bytes.Buffer
		cmd := exec.CommandContext(ctx, s.Path("kubectl-healthgate"), "preflight", "--to", "1.38", "--shoot", "-", "-o", "json", "--kubeconfig", s.Kubeconfig)
		cmd.Env, cmd.Stdin, cmd.Stdout, cmd.Stderr = []string{}, bytes.NewReader(shoot), &output, os.Stderr
		start := time.Now()
		peak, err := peakOf(cmd)
		times, c.peakMiB = append(times, time.Since(start)), max(c.peakMiB, peak)
		var verdict struct {
			Findings []struct{ Rule, Object string }
		}
		if err := errors.Join(err, json.Unmarshal(output.Bytes(), &verdict)); err != nil {
			return c, err
		}
		var got []string
		for _, f := range verdict.Findings {
			got = append(got, f.Rule+" "+f.Object)
		}
		if !slices.Equal(got, want) {
			return c, fmt.Errorf("the findings are not %q:\n%.3000s", want, &output)
		}
	}
	c.seconds = times.median() / 1000
	return c, nil
}

// peakOf runs a command. It polls for the peak, since that in a child's rusage includes its parent's.
func peakOf(cmd *exec.Cmd) (mib float64, _ error) {
	if err := cmd.Start(); err != nil {
		return 0, err
	}
	for kib := 0.0; ; time.Sleep(2 * time.Millisecond) {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", cmd.Process.Pid))
		// The line is gone once the process has ended.
		_, line, running := strings.Cut(string(status), "VmHWM:")
		if running {
			_, err = fmt.Sscan(line, &kib)
		}
		if !running || err != nil {
			return kib / 1024, errors.Join(err, cmd.Wait())
		}
	}
}

// inventorySize reads the cluster as a seed does, and sets the estimate by which that bounds its memory beside the truth.
func (b *bench) inventorySize(ctx context.Context, s *sandbox.Sandbox) error {
	source, done, err := live.Inspect(ctx, s.Config)
	if err != nil {
		return err
	}
	defer done()
	estimate := 0
	source.Keep = func(bytes int) error {
		estimate += bytes
		return nil
	}
	cluster := inventory.Read(ctx, source)
	with := liveHeapMiB()
	if len(cluster.Unread) > 0 {
		return fmt.Errorf("parts are unread: %v", cluster.Unread)
	}
	// That was the last use of the inventory.
	b.figures.add("preflight_heap_mib", with-liveHeapMiB())
	b.figures.add("preflight_estimate_mib", float64(estimate)/(1<<20))
	return nil
}

func liveHeapMiB() float64 {
	// Pools are emptied in two steps.
	runtime.GC()
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc) / (1 << 20)
}
