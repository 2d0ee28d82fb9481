package main

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"text/tabwriter"

	"github.com/healthgate/healthgate/api/v1alpha1"
)

// The targets.
const (
	leastPrecision, leastRecall = 0.98, 0.95
	mostBrokenWithCap           = 10
)

// result is what became of the releases of one run.
type result struct {
	scenario
	releases []*release
}

func (w *world) result() result {
	return result{w.scenario, slices.SortedFunc(maps.Values(w.byID), func(a, b *release) int { return cmp.Compare(a.last.Name, b.last.Name) })}
}

// having returns the images or machine images with that fault.
func having(results []result, f fault, machineImages bool) (found []*release) {
	for _, r := range results {
		for _, release := range r.releases {
			if release.fault == f && (release.id.Provider != "") == machineImages {
				found = append(found, release)
			}
		}
	}
	return found
}

// report prints the results of one setting, and returns the targets that they miss.
func report(out io.Writer, results []result) error {
	setting := "default settings"
	if results[0].maxUnproven > 0 {
		setting = fmt.Sprint("maxUnproven: ", results[0].maxUnproven)
	}
	fmt.Fprintf(out, "\nWith %s, %d runs of %d clusters:\n", setting, len(results), results[0].gardenlets*clustersPerGardenlet)
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	fmt.Fprintln(table, "RELEASE\tBREAKS\tHELD\tONLY THERE\tBROKEN (MEDIAN)\tBROKEN (MOST)")
	var caught, faulty int
	for _, kind := range []string{"image", "machine image"} {
		for _, f := range faults {
			var held, narrowly int
			var broken []int
			for _, r := range having(results, f, kind != "image") {
				held, narrowly = held+count(r.heldFor > 0), narrowly+count(slices.Equal(r.last.HeldIn, []v1alpha1.Segment{r.segment}))
				broken = append(broken, len(r.victims))
			}
			if len(broken) == 0 {
				continue
			}
			there := "-"
			if f.reach == oneSegment {
				there = fmt.Sprint(narrowly)
			}
			slices.Sort(broken)
			fmt.Fprintf(table, "%s\t%s\t%d of %d\t%s\t%d\t%d\n", kind, f, held, len(broken), there, broken[len(broken)/2], slices.Max(broken))
			caught, faulty = caught+held, faulty+len(broken)
		}
	}
	if err := table.Flush(); err != nil {
		return err
	}

	var sound, wronged, condemned int
	for _, r := range results {
		for _, release := range r.releases {
			if !release.isSound() {
				continue
			}
			sound, wronged, condemned = sound+1, wronged+count(release.heldFor > 0), condemned+count(release.wasBad)
			if release.heldFor > 0 {
				fmt.Fprintf(out, "Seed %d: the sound release %s was held for %s.\n", r.seed, release.last.Name, release.heldFor)
			}
		}
	}
	precision, recall := float64(caught)/float64(max(caught+wronged, 1)), float64(caught)/float64(faulty)
	fmt.Fprintf(out, "Precision %.1f%%: of %d sound releases, %d were ever held, and %d of those were Bad.\n", 100*precision, sound, wronged, condemned)
	fmt.Fprintf(out, "Recall %.1f%%: %d of %d faulty releases were held.\n", 100*recall, caught, faulty)

	missed := reportCrashes(out, results)
	if precision < leastPrecision || recall < leastRecall {
		missed = errors.Join(missed, errors.New("precision or recall is too low"))
	}
	if missed != nil {
		return fmt.Errorf("with %s: %w", setting, missed)
	}
	return nil
}

// reportCrashes is about the releases that fail at once in all clusters.
func reportCrashes(out io.Writer, results []result) error {
	var late, most int
	for _, r := range having(results, fault{reach: all}, false) {
		most = max(most, len(r.victims))
		for _, admitted := range r.victims {
			late += count(admitted.After(r.third))
		}
	}
	var mostShoots int
	for _, r := range having(results, fault{reach: all}, true) {
		mostShoots = max(mostShoots, len(r.victims)-r.illVictims)
	}
	fmt.Fprintf(out, "A machine image that fails at once broke at most %d Shoots that had no other fault.\n", mostShoots)
	fmt.Fprintf(out, "An image that crashes at once was admitted %d times after the second of its third failure.\n", late)
	switch capped := results[0].maxUnproven > 0; {
	case capped && max(most, mostShoots) > mostBrokenWithCap:
		return fmt.Errorf("a release that fails at once has broken %d clusters", max(most, mostShoots))
	case !capped && late > 0:
		return errors.New("an image that crashes at once was held too late")
	default:
		return nil
	}
}

func count(is bool) int {
	if is {
		return 1
	}
	return 0
}
