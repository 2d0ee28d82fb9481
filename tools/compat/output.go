package main

import (
	"errors"
	"fmt"
	"os/exec"
	"strings"
)

// offlineCommands are the plugin's commands that need no cluster. Each tree runs them on its own examples.
var offlineCommands = [][]string{
	{"check", "-f", "examples/typo/update.yaml", "--state", "examples/typo/state.yaml"},
	{"health", "-f", "examples/held-rollout/state.yaml"},
}

// outputKeys returns the keys that those print with "-o json".
func outputKeys(t tree) (keys []string, _ error) {
	const deniedOrUnhealthy = 1
	for _, args := range offlineCommands {
		output, err := command(t.dir, t.program(plugin), append(args, "-o", "json")...)
		if exit, ok := errors.AsType[*exec.ExitError](err); err != nil && (!ok || exit.ExitCode() != deniedOrUnhealthy) {
			return nil, err
		}
		paths, err := keyPaths([]byte(output))
		if err != nil || len(paths) == 0 {
			return nil, errors.Join(fmt.Errorf("%q printed no JSON keys", strings.Join(args, " ")), err)
		}
		for _, path := range paths {
			keys = append(keys, args[0]+" "+path)
		}
	}
	return keys, nil
}
