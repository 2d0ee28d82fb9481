// Command bench measures what the gate costs, on the sandbox. It prints a table, and writes bin/bench.json.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/healthgate/healthgate/test/sandbox"
)

var parts = []struct {
	name string
	run  func(*bench, context.Context) error
}{
	{"shoot", (*bench).shootUpdates}, {"rollout", (*bench).rolloutLatency}, {"seed", (*bench).fullSeed},
	{"large", (*bench).largePayload}, {"garden", (*bench).fullGarden}, {"spread", (*bench).verdictSpread}, {"preflight", (*bench).preflight},
}

func partNames() (names []string) {
	for _, part := range parts {
		names = append(names, part.name)
	}
	return names
}

// steps can be left out: the first two of the part shoot, and the others of the part seed.
var steps = []string{"latency", "cpu", "growth", "rest", "freshness", "burst"}

var (
	brief          = flag.Bool("brief", false, "Run at a size that only shows that the benchmarks work")
	values         = flag.String("values", "{}", "More values for the chart, in YAML")
	sampleCount    = flag.Uint("samples", 0, "How many requests to time per arm, instead of 600")
	namespaceCount = flag.Uint("namespaces", 0, "How many namespaces the full seed has, instead of 250")
	shootCount     = flag.Uint("shoots", 0, "How many Shoots the full garden has, instead of 7000")
	tryCount       = flag.Uint("tries", 0, "How often to time a large payload, a verdict's way and the CPU for updates, instead of 3")
	idle           = flag.Duration("idle", 0, "How long to watch the seed at rest, instead of 10m, which is one period of the pre-flight checks")
	only           = flag.String("only", "", "Run only these parts, with commas: "+strings.Join(partNames(), ", "))
	skip           = flag.String("skip", "", "Leave out these steps of the parts shoot and seed, with commas: "+strings.Join(steps, ", "))
)

// size is how much a run does.
type size struct {
	samples, namespaces, shoots, seeds, writers, nodes int
	// tries is how often a slow thing is timed.
	tries int
	idle  time.Duration
}

// bench is one run.
type bench struct {
	size
	skipped  map[string]bool
	programs sandbox.Programs
	figures  figures
}

func main() {
	flag.Parse()
	chosen, onlyErr := choose(*only, partNames())
	skipped, skipErr := choose(*skip, steps)
	if err := errors.Join(onlyErr, skipErr); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(2)
	}
	sandbox.Main(func(ctx context.Context, programs sandbox.Programs) error {
		b := &bench{programs: programs, skipped: skipped, size: sizeByFlags()}
		if _, err := programs.BuildGuest(ctx, os.Stdout, emptyName, "./bench/empty", "test"); err != nil {
			return err
		}
		for _, part := range parts {
			if len(chosen) > 0 && !chosen[part.name] {
				continue
			}
			say("Part %q", part.name)
			if err := part.run(b, ctx); err != nil {
				return fmt.Errorf("%s: %w", part.name, err)
			}
		}
		return b.figures.publish(os.Stdout, filepath.Join(programs.Root, "bin", "bench.json"))
	})
}

func sizeByFlags() size {
	s := size{samples: 600, namespaces: 250, shoots: 7000, seeds: 50, writers: 50, nodes: 500, tries: 3, idle: preflightPeriod}
	if *brief {
		s = size{samples: 10, namespaces: 4, shoots: 20, seeds: 2, writers: 5, nodes: 20, tries: 1, idle: 2 * time.Second}
	}
	s.samples, s.namespaces = cmp.Or(int(*sampleCount), s.samples), cmp.Or(int(*namespaceCount), s.namespaces)
	s.shoots, s.tries, s.idle = cmp.Or(int(*shootCount), s.shoots), cmp.Or(int(*tryCount), s.tries), cmp.Or(*idle, s.idle)
	return s
}

// choose reads a list with commas.
func choose(list string, known []string) (map[string]bool, error) {
	chosen := map[string]bool{}
	for name := range strings.FieldsFuncSeq(list, func(r rune) bool { return r == ',' }) {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("%q is none of %s", name, strings.Join(known, ", "))
		}
		chosen[name] = true
	}
	return chosen, nil
}

func say(format string, args ...any) {
	fmt.Printf(time.Now().Format(time.TimeOnly)+" "+format+"\n", args...)
}
