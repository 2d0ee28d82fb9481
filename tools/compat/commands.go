package main

import (
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
)

const server, plugin = "webhook", "kubectl-healthgate"

var (
	// flagLine matches the flag package's "  -name", and cobra's "  -n, --name" and "      --name".
	flagLine    = regexp.MustCompile(`(?m)^ {2,6}(?:(-\w), )?--?([\w-]+)`)
	commandLine = regexp.MustCompile(`(?m)^  ([\w-]+) `)
	// section matches one of cobra's headings and its indented lines.
	section = regexp.MustCompile(`(?m)^(\S.*):\n((?: .*\n?)+)`)
)

func serverFlags(t tree) ([]string, error) {
	help, err := t.help(server, nil)
	return flagsIn(help), err
}

func pluginCommands(t tree) ([]string, error) {
	return commandsUnder(nil, func(path []string) (string, error) { return t.help(plugin, path) })
}

func (t tree) help(program string, path []string) (string, error) {
	cmd := exec.Command(t.program(program), append(slices.Clone(path), "--help")...) //nolint:gosec // The project's own program.
	// The flag package prints to standard error, and cobra to standard output.
	output, err := cmd.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", cmd, err, output)
	}
	return string(output), nil
}

// flagsIn lists a shorthand with its flag, so that it cannot pass to another one.
func flagsIn(help string) (flags []string) {
	for _, match := range flagLine.FindAllStringSubmatch(help, -1) {
		shorthand, name := match[1], "--"+match[2]
		if flags = append(flags, name); shorthand != "" {
			flags = append(flags, shorthand+" for "+name)
		}
	}
	return flags
}

// commandsUnder returns the flags that a cobra command has or inherits, and all its subcommands with theirs.
func commandsUnder(path []string, help func(path []string) (string, error)) ([]string, error) {
	text, err := help(path)
	if err != nil {
		return nil, err
	}
	var names []string
	add := func(name string) { names = append(names, strings.Join(append(slices.Clone(path), name), " ")) }
	for _, match := range section.FindAllStringSubmatch(text, -1) {
		switch heading, lines := match[1], match[2]; {
		case strings.HasSuffix(heading, "Flags"):
			for _, flag := range flagsIn(lines) {
				add(flag)
			}
		case strings.HasSuffix(heading, "Commands"):
			for _, line := range commandLine.FindAllStringSubmatch(lines, -1) {
				add(line[1])
				below, err := commandsUnder(append(slices.Clone(path), line[1]), help)
				if err != nil {
					return nil, err
				}
				names = append(names, below...)
			}
		}
	}
	return names, nil
}
