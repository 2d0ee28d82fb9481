package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/cli-runtime/pkg/genericclioptions"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/healthgate/healthgate/internal/cluster/files"
	"github.com/healthgate/healthgate/internal/cluster/live"
	"github.com/healthgate/healthgate/internal/cluster/lookup"
	"github.com/healthgate/healthgate/internal/guard"
	"github.com/healthgate/healthgate/internal/guard/registry"
)

// options are the flags that all commands share.
type options struct {
	genericiooptions.IOStreams
	kube   *genericclioptions.ConfigFlags
	asJSON bool
	// format is the value of --output.
	format string
	now    time.Time

	// frame is set while a command's output is one frame of a watch.
	frame *frame
	// heldNotes, if set, takes the notes in place of standard error.
	heldNotes *[]*files.Error
}

// moreFormats is the annotation in which a command lists the values of --output that it takes besides json.
const moreFormats = "healthgate.dev/output-formats"

func newOptions(root *cobra.Command, streams genericiooptions.IOStreams) *options {
	o := &options{IOStreams: streams, kube: genericclioptions.NewConfigFlags(true), now: time.Now()}
	o.kube.WrapConfigFn = func(config *rest.Config) *rest.Config {
		config.QPS, config.Timeout = -1, cmp.Or(config.Timeout, 30*time.Second)
		return config
	}
	flags := root.PersistentFlags()
	o.kube.AddFlags(flags)
	flags.Lookup("request-timeout").Usage = "How long to wait for one request to the server, as in 1m. Zero stands for 30s"
	flags.StringVarP(&o.format, "output", "o", "", "Output format: json, or text if left out")
	now := flags.String("now", "", "Take this RFC 3339 time as the present")

	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) (err error) {
		formats := append([]string{"json"}, strings.Fields(cmd.Annotations[moreFormats])...)
		if o.asJSON = o.format == "json"; o.format != "" && !slices.Contains(formats, o.format) {
			return fmt.Errorf("--output %q is not supported; use %s, or leave it out", o.format, strings.Join(formats, ", "))
		}
		if *now != "" {
			if o.now, err = time.Parse(time.RFC3339, *now); err != nil {
				return fmt.Errorf("--now %q is not an RFC 3339 time such as 2026-03-01T12:00:00Z", *now)
			}
		}
		return nil
	}
	return o
}

// fileNamespace is where objects from files go when no cluster is involved.
func (o *options) fileNamespace() string { return cmp.Or(*o.kube.Namespace, metav1.NamespaceDefault) }

// connection is the cluster of the kubeconfig.
type connection struct {
	client.WithWatch
	config    *rest.Config
	namespace string
}

func (o *options) connect() (*connection, error) {
	config, err := o.kube.ToRESTConfig()
	if err != nil {
		return nil, err
	}
	namespace, _, err := o.kube.ToRawKubeConfigLoader().Namespace()
	if err != nil {
		return nil, err
	}
	c, err := client.NewWithWatch(config, client.Options{Scheme: lookup.Scheme})
	return &connection{WithWatch: c, config: config, namespace: namespace}, err
}

// cluster returns the connection as the gate sees it.
func (c *connection) cluster() (lookup.Cluster, error) {
	self, err := live.NewTarget(c.config)
	// A person's way to a shoot is longer than the server's.
	options := live.DefaultShootOptions
	options.Timeout, options.FromOutside = 5*time.Second, true
	return lookup.Cluster{Reader: c, Self: self, Shoots: live.NewShoots(c, options)}, err
}

// resolve turns KIND/NAME into an empty object of that kind and name. Kinds are spelled as for kubectl.
func (o *options) resolve(c *connection, arg string) (*unstructured.Unstructured, error) {
	kind, name, _ := strings.Cut(arg, "/")
	if kind == "" || name == "" {
		return nil, fmt.Errorf("%q is not of the form KIND/NAME, such as mr/addon or shoot/a", arg)
	}
	gvk, err := o.kindFor(kind)
	if err != nil {
		return nil, err
	}
	obj := &unstructured.Unstructured{}
	obj.SetGroupVersionKind(gvk)
	obj.SetName(name)
	namespaced, err := c.IsObjectNamespaced(obj)
	if namespaced {
		obj.SetNamespace(c.namespace)
	}
	return obj, err
}

func (o *options) kindFor(kind string) (schema.GroupVersionKind, error) {
	mapper, err := o.kube.ToRESTMapper()
	if err != nil {
		return schema.GroupVersionKind{}, err
	}
	versioned, resource := schema.ParseResourceArg(strings.ToLower(kind))
	gvk, err := mapper.KindFor(resource.WithVersion(""))
	if versioned != nil && meta.IsNoMatchError(err) {
		gvk, err = mapper.KindFor(*versioned)
	}
	if meta.IsNoMatchError(err) {
		err = fmt.Errorf("the cluster has no kind %q", kind)
	}
	return gvk, err
}

// guardedKind resolves a kind that is spelled as for kubectl, and fails unless healthgate guards it.
func (o *options) guardedKind(kind string) (*guard.Kind, error) {
	gvk, err := o.kindFor(kind)
	if err != nil {
		return nil, err
	}
	if guarded := registry.Find(gvk.GroupKind()); guarded != nil {
		return guarded, nil
	}
	return nil, fmt.Errorf("healthgate guards %s, and %q is a %s", nameGuarded("%[1]ss", " and "), kind, gvk.Kind)
}

// nameGuarded lists the guarded kinds in a message. The format's arguments are a kind and its group version.
func nameGuarded(format, separator string) string {
	names := make([]string, len(registry.Guarded))
	for i, kind := range registry.Guarded {
		names[i] = fmt.Sprintf(format, kind.GVK.Kind, kind.GVK.GroupVersion())
	}
	return strings.Join(names, separator)
}

func printJSON[T any](o *options, value T) error {
	encoder := json.NewEncoder(o.Out)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
