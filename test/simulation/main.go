// Command simulation rolls sound and faulty releases through a model of a large landscape on a virtual clock, and
// reports how well the product's ledger and rule tell them apart. It exits with 1 if a target is missed.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"runtime"
	"runtime/debug"

	"golang.org/x/sync/errgroup"
)

func main() {
	played := flag.Int("runs", 6, "how many runs to play with each setting")
	first := flag.Int("first-seed", 1, "the seed of the first run")
	gardenlets := flag.Int("gardenlets", 40, "how many gardenlets there are, each with 250 clusters")
	flag.Parse()
	if *played < 1 || *gardenlets < regions {
		fmt.Fprintf(os.Stderr, "error: it takes at least one run, and a gardenlet for each of the %d regions\n", regions)
		os.Exit(2)
	}
	// The heap is large and lasts, so the default would spend a third of the time on it.
	debug.SetGCPercent(300)

	var missed error
	for _, maxUnproven := range []int32{0, 5} {
		results := make([]result, *played)
		var runs errgroup.Group
		runs.SetLimit(runtime.GOMAXPROCS(0))
		for i := range results {
			runs.Go(func() error {
				results[i] = play(scenario{seed: *first + i, gardenlets: *gardenlets, maxUnproven: maxUnproven})
				return nil
			})
		}
		_ = runs.Wait() // None returns an error.
		missed = errors.Join(missed, report(os.Stdout, results))
	}
	if missed != nil {
		fmt.Fprintln(os.Stderr, "error:", missed)
		os.Exit(1)
	}
}
