package cli

import (
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// addCompletion attaches all shell completion, by the paths of commands and the names of flags. Call it once the tree of
// commands is complete.
func addCompletion(root *cobra.Command, o *options) {
	c := completer{o}
	arguments := map[string]cobra.CompletionFunc{
		"apply": onlyFirst(c.managedResources), "diff": onlyFirst(c.managedResources), "wait": onlyFirst(c.managedResources),
		"delete": onlyFirst(c.managedResources), "history": onlyFirst(c.managedResources), "rollback": onlyFirst(c.managedResources),

		"status": onlyFirst(c.guardedObjects), "report": onlyFirst(c.guardedObjects), "override": onlyFirst(c.guardedObjects), "health": c.anyObjects,

		"releases clear": onlyFirst(c.releases), "releases describe": onlyFirst(c.releases), "releases rollback": onlyFirst(c.releases),
	}
	// A key is a flag of any command, or of one. Other flags that take text complete the names of files.
	flags := map[string]cobra.CompletionFunc{
		"--namespace": c.namespaces, "--context": c.contexts, "--cluster": c.clusters, "--user": c.users,
		"--output": outputFormats, "--class": oneOf("seed"), "apply --dry-run": oneOf("server", "none"),
		"wait --for": oneOf(forHealthy, forDeleted), "uninstall --roles": oneOf("seed", "garden", "remediation"),
	}
	for _, name := range strings.Fields("api-versions chart-namespace chart-version image kube-version kubernetes now provider reason selector set set-string since") {
		flags["--"+name] = cobra.NoFileCompletions
	}

	var attach func(cmd *cobra.Command)
	attach = func(cmd *cobra.Command) {
		path := pathOfCommand(cmd)
		if cmd.ValidArgsFunction = arguments[path]; cmd.ValidArgsFunction == nil {
			cmd.ValidArgsFunction = cobra.NoFileCompletions
		}
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			complete := flags[path+" --"+flag.Name]
			if complete == nil {
				complete = flags["--"+flag.Name]
			}
			if complete == nil && !strings.HasPrefix(flag.Value.Type(), "string") {
				complete = cobra.NoFileCompletions
			}
			if complete != nil {
				_ = cmd.RegisterFlagCompletionFunc(flag.Name, complete) // It fails only if the flag has its own.
			}
		})
		for _, child := range cmd.Commands() {
			attach(child)
		}
	}
	attach(root)
}

// pathOfCommand returns words such as "releases clear".
func pathOfCommand(cmd *cobra.Command) string {
	return strings.TrimSpace(strings.TrimPrefix(cmd.CommandPath(), cmd.Root().CommandPath()))
}

func onlyFirst(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

func oneOf(choices ...string) cobra.CompletionFunc {
	return func(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
		return startingWith(typed, choices), cobra.ShellCompDirectiveNoFileComp
	}
}

func outputFormats(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	return oneOf(strings.Fields("json "+cmd.Annotations[moreFormats])...)(cmd, args, typed)
}

// startingWith also leaves out what would break the protocol, in which a line is a choice and a tab starts its description.
func startingWith(typed string, choices []string) []string {
	return slices.DeleteFunc(slices.Clone(choices), func(choice string) bool {
		return !strings.HasPrefix(choice, typed) || strings.ContainsFunc(choice, unicode.IsControl)
	})
}
