package cli

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/internal/kinds"
	"github.com/healthgate/healthgate/internal/text"
)

const (
	// completionTimeout keeps a cluster that does not answer from freezing the shell.
	completionTimeout = 3 * time.Second
	mostCompletions   = 1000
)

// completer finds the names that the cluster and the kubeconfig have.
type completer struct{ *options }

func (c completer) managedResources(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	kind, _, hasKind := strings.Cut(typed, "/")
	switch {
	case !hasKind && typed != "mr":
		return c.names(cmd.Context(), kinds.ManagedResource, "", typed)
	case !hasKind:
		return c.names(cmd.Context(), kinds.ManagedResource, "mr/", typed)
	case meansManagedResource(kind):
		return c.names(cmd.Context(), kinds.ManagedResource, kind+"/", typed)
	default:
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
}

func (c completer) guardedObjects(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	kind, _, hasKind := strings.Cut(typed, "/")
	if !hasKind {
		return startingWith(typed, []string{"mr/", "shoot/"}), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	}
	c.limitRequests()
	guarded, err := c.guardedKind(kind)
	if err != nil {
		return explainCompletion(nil, err)
	}
	return c.names(cmd.Context(), guarded.GVK, kind+"/", typed)
}

func (c completer) anyObjects(cmd *cobra.Command, args []string, typed string) ([]string, cobra.ShellCompDirective) {
	c.limitRequests()
	kind, _, hasKind := strings.Cut(typed, "/")
	if !hasKind {
		return c.servedKinds(typed)
	}
	gvk, err := c.kindFor(kind)
	if err != nil {
		return explainCompletion(nil, err)
	}
	names, directive := c.names(cmd.Context(), gvk, kind+"/", typed)
	return slices.DeleteFunc(names, func(name string) bool { return slices.Contains(args, name) }), directive
}

func (c completer) servedKinds(typed string) ([]string, cobra.ShellCompDirective) {
	discovery, err := c.kube.ToDiscoveryClient()
	if err != nil {
		return explainCompletion(nil, err)
	}
	lists, err := discovery.ServerPreferredResources()
	if len(lists) == 0 && err != nil {
		return explainCompletion(nil, err)
	}
	var served []string
	for _, list := range lists {
		for _, resource := range list.APIResources {
			if slices.Contains(resource.Verbs, "get") {
				served = append(served, strings.ToLower(resource.Kind)+"/")
			}
			if resource.Kind == kinds.ManagedResource.Kind {
				served = append(served, "mr/")
			}
		}
	}
	slices.Sort(served)
	return startingWith(typed, slices.Compact(served)), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

func (c completer) releases(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return c.names(cmd.Context(), v1alpha1.GroupVersion.WithKind("Release"), "", typed)
}

func (c completer) namespaces(cmd *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return c.names(cmd.Context(), kinds.Namespace.WithVersion("v1"), "", typed)
}

// names offers the objects of a kind, each after the prefix. It reads only their metadata.
func (c completer) names(ctx context.Context, gvk schema.GroupVersionKind, prefix, typed string) (found []string, _ cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(ctx, completionTimeout)
	defer cancel()
	c.limitRequests()
	conn, err := c.connect()
	if err != nil {
		return explainCompletion(nil, err)
	}
	for next := ""; ; {
		page := &metav1.PartialObjectMetadataList{}
		page.SetGroupVersionKind(gvk.GroupVersion().WithKind(gvk.Kind + "List"))
		if err := conn.List(ctx, page, client.InNamespace(conn.namespace), client.Limit(500), client.Continue(next)); err != nil {
			return explainCompletion(found, err)
		}
		for _, obj := range page.Items {
			found = append(found, startingWith(typed, []string{prefix + obj.Name})...)
		}
		if len(found) > mostCompletions {
			return explainCompletion(found[:mostCompletions], fmt.Errorf("there are more than %d", mostCompletions))
		}
		if next = page.Continue; next == "" {
			return found, cobra.ShellCompDirectiveNoFileComp
		}
	}
}

// limitRequests also bounds discovery, which takes no context.
func (c completer) limitRequests() {
	if *c.kube.Timeout == "0" {
		*c.kube.Timeout = completionTimeout.String()
	}
}

// explainCompletion adds a line that bash and zsh show below the prompt.
func explainCompletion(found []string, err error) ([]string, cobra.ShellCompDirective) {
	return cobra.AppendActiveHelp(found, "Names are missing: "+text.Shorten(text.Cause(err))), cobra.ShellCompDirectiveNoFileComp
}

func (c completer) contexts(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return inKubeconfig(c, typed, func(config clientcmdapi.Config) map[string]*clientcmdapi.Context { return config.Contexts })
}

func (c completer) clusters(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return inKubeconfig(c, typed, func(config clientcmdapi.Config) map[string]*clientcmdapi.Cluster { return config.Clusters })
}

func (c completer) users(_ *cobra.Command, _ []string, typed string) ([]string, cobra.ShellCompDirective) {
	return inKubeconfig(c, typed, func(config clientcmdapi.Config) map[string]*clientcmdapi.AuthInfo { return config.AuthInfos })
}

func inKubeconfig[T any](c completer, typed string, section func(clientcmdapi.Config) map[string]T) ([]string, cobra.ShellCompDirective) {
	config, err := c.kube.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return explainCompletion(nil, err)
	}
	return startingWith(typed, slices.Sorted(maps.Keys(section(config)))), cobra.ShellCompDirectiveNoFileComp
}
