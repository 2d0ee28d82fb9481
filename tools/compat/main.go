// Command compat fails if the working tree lacks something that a program written against a release may use.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// nameList is one sort of name that a release offers. Later trees may only add to it.
type nameList struct {
	what string
	read func(tree) ([]string, error)
}

var nameLists = []nameList{
	{"JSON key of a Go type", typeKeys},
	{"server flag", serverFlags},
	{"plugin command or flag", pluginCommands},
	{"JSON key of the plugin", outputKeys},
	{"chart value", chartValues},
	{"value in the chart's schema", chartSchema},
	{"CRD field", crdFields},
	{"webhook route", routes},
	{"metric", metrics},
}

func main() {
	root := flag.String("root", "..", "The checkout")
	list := flag.Bool("list", false, "Only print the folder with each release's source, for the upgrade test")
	flag.Parse()
	if err := run(*root, *list); err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(root string, onlyList bool) error {
	root, err := filepath.Abs(root)
	if err != nil {
		return err
	}
	commits, err := releases(root)
	if err != nil {
		return err
	}
	dirs := make([]string, len(commits))
	for i, commit := range commits {
		if dirs[i], err = extract(root, commit); err != nil {
			return err
		}
	}
	if onlyList {
		fmt.Println(strings.Join(dirs, "\n"))
		return nil
	}

	current, err := load(root)
	if err != nil {
		return err
	}
	for i, commit := range commits {
		released, err := load(dirs[i])
		if err != nil {
			return err
		}
		if err := compare(released, current); err != nil {
			return fmt.Errorf("the working tree is not compatible with release %.7s (see docs/compatibility.md):\n%w", commit, err)
		}
		fmt.Printf("The working tree is compatible with release %.7s.\n", commit)
	}
	return nil
}

func compare(released, current tree) error {
	errs := []error{compareAPI(released, current)}
	for _, list := range nameLists {
		errs = append(errs, list.compare(released, current))
	}
	return errors.Join(errs...)
}

// compare names all that was removed. An empty list is an error too: nothing could ever be missing from it.
func (l nameList) compare(released, current tree) error {
	before, err := l.read(released)
	if err != nil {
		return fmt.Errorf("%s: cannot read the release: %w", l.what, err)
	}
	if len(before) == 0 {
		return fmt.Errorf("%s: found none in the release", l.what)
	}
	after, err := l.read(current)
	if err != nil {
		return fmt.Errorf("%s: cannot read the working tree: %w", l.what, err)
	}
	var errs []error
	for _, name := range slices.Compact(slices.Sorted(slices.Values(before))) {
		if !slices.Contains(after, name) {
			errs = append(errs, fmt.Errorf("%s: %s: removed", l.what, name))
		}
	}
	return errors.Join(errs...)
}
