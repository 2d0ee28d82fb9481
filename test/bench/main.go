// Command bench measures what the gate costs, on the sandbox. It prints a table, and writes bin/bench.json.
package main

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/healthgate/healthgate/test/sandbox"
)

var (
	brief       = flag.Bool("brief", false, "Run at a size that only shows that the benchmarks work")
	values      = flag.String("values", "{}", "More values for the chart, in YAML")
	sampleCount = flag.Int("samples", 0, "How many requests to time per arm, instead of 600")
	idle        = flag.Duration("idle", 0, "How long to watch the server at rest, instead of 5m")
	only        = flag.String("only", "", "Run only these parts, with commas: shoot, rollout, seed, garden, preflight")
)

// size is how much a run does.
type size struct {
	samples, namespaces, shoots, writers, nodes int
	idle                                        time.Duration
}

// bench is one run.
type bench struct {
	size
	programs sandbox.Programs
	figures  figures
}

func main() {
	flag.Parse()
	sandbox.Main(func(ctx context.Context, programs sandbox.Programs) error {
		b := &bench{programs: programs, size: size{samples: 600, namespaces: 250, shoots: 7000, writers: 50, nodes: 500, idle: 5 * time.Minute}}
		if *brief {
			b.size = size{samples: 10, namespaces: 10, shoots: 20, writers: 5, nodes: 20, idle: 2 * time.Second}
		}
		b.samples, b.idle = cmp.Or(*sampleCount, b.samples), cmp.Or(*idle, b.idle)
		if _, err := programs.BuildGuest(ctx, os.Stdout, emptyName, "./bench/empty", "test"); err != nil {
			return err
		}
		for _, part := range []struct {
			name string
			run  func(context.Context) error
		}{{"shoot", b.shootLatency}, {"rollout", b.rolloutLatency}, {"seed", b.fullSeed}, {"garden", b.fullGarden}, {"preflight", b.preflight}} {
			if *only != "" && !slices.Contains(strings.Split(*only, ","), part.name) {
				continue
			}
			say("Part %q", part.name)
			if err := part.run(ctx); err != nil {
				return fmt.Errorf("%s: %w", part.name, err)
			}
		}
		return b.figures.publish(os.Stdout, filepath.Join(programs.Root, "bin", "bench.json"))
	})
}

func say(format string, args ...any) {
	fmt.Printf(time.Now().Format(time.TimeOnly)+" "+format+"\n", args...)
}

// start gives a part a sandbox of its own, with healthgate in that one role. No controllers run, and the garden
// is the lean one, since they would take more time than what is measured.
func (b *bench) start(ctx context.Context, name, role string, parts ...sandbox.Part) (*sandbox.Sandbox, error) {
	roles := sandbox.WithValues(fmt.Sprintf("roles: {seed: %t, garden: %t, remediation: false}", role == "seed", role == "garden"))
	return sandbox.Start(ctx, b.programs, "bench-"+name, io.Discard, append(parts, roles, sandbox.WithValues(*values), (*sandbox.Sandbox).AddHealthgate)...)
}
