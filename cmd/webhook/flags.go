package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"math"
	"net/url"
	"os"
	"strings"
	"time"

	"go.uber.org/zap/zapcore"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"sigs.k8s.io/controller-runtime/pkg/client/config"

	"github.com/healthgate/healthgate/internal/cluster/live"
	"github.com/healthgate/healthgate/internal/controller/policy"
	"github.com/healthgate/healthgate/internal/roles"
	"github.com/healthgate/healthgate/webhooks"
)

type options struct {
	bindAddress, metricsAddress, probeAddress string
	pprofAddress                              string
	port                                      int
	rushMemoryMiB                             int64
	namespace, certSecret                     string
	certDir, clientCAFile, clientName         string
	reportSpool                               string
	injectCAFrom, owner                       string
	seedName, gardenKubeconfig                string
	policy                                    policy.Declared
	cleanUpOnRemoval                          bool
	retryFailedShoots                         bool
	shutdownDelay                             time.Duration
	leaderElect, printVersion                 bool
	logLevel                                  zapcore.Level
	logFormat                                 string
	shoots                                    live.ShootOptions
	registration                              webhooks.Registration
	// host is the name under which the API server calls.
	host string
}

func parseFlags(flags *flag.FlagSet, args []string) (*options, error) {
	o := &options{}
	r := &o.registration
	config.RegisterFlags(flags)
	flags.Lookup(config.KubeconfigFlagName).Usage = "Kubeconfig of the cluster to guard (default $KUBECONFIG, or the cluster that it runs in)"
	flags.StringVar(&o.bindAddress, "bind-address", "", "Address on which the webhooks listen (default all)")
	flags.IntVar(&o.port, "port", 9443, "Port on which the webhooks listen")
	flags.StringVar(&o.metricsAddress, "metrics-bind-address", ":8080", "Address of /metrics, or 0 for none")
	flags.StringVar(&o.probeAddress, "health-probe-bind-address", ":8081", "Address of /healthz and /readyz, or 0 for none")
	flags.StringVar(&o.pprofAddress, "pprof-bind-address", "", "Address of /debug/pprof, which should be on loopback (default none)")
	flags.StringVar(&o.namespace, "namespace", cmp.Or(os.Getenv("POD_NAMESPACE"), "healthgate-system"), "Namespace of the Service, the certificate Secret and the Lease; taken from $POD_NAMESPACE if that is set")
	flags.StringVar(&o.certSecret, "cert-secret", "healthgate-certs", "Secret in which the CA and the serving certificate are kept")
	flags.StringVar(&o.certDir, "cert-dir", "", "Folder with tls.crt, tls.key and ca.crt, to use instead of that Secret")
	flags.StringVar(&o.injectCAFrom, "inject-ca-from", "", "NAMESPACE/NAME of the cert-manager Certificate whose CA is to be injected; needs --cert-dir")
	flags.StringVar(&o.clientCAFile, "client-ca-file", "", "Require of the API server a client certificate from a CA in this file")
	flags.StringVar(&o.clientName, "client-name", "", "Common name that the client certificate must have (default any)")
	flags.StringVar(&o.owner, "owner-cluster-role", "", "ClusterRole with whose deletion the webhook configurations go too")
	flags.Var(&r.Roles, "roles", "Which roles to take on, with commas between them")
	flags.DurationVar(&o.shutdownDelay, "shutdown-delay", 0, "How long to go on answering, unready, after SIGTERM")
	flags.Int64Var(&o.rushMemoryMiB, "rush-memory-mib", 0, "Raise GOMEMLIMIT to this while many reviews are under way, and up to this if the caches outgrow it; 0 for never")
	flags.BoolVar(&o.printVersion, "version", false, "Print the version and exit")
	flags.StringVar(&r.URL, "url", "", "Register by this https URL instead of by Service")
	flags.StringVar(&r.Service.Name, "service-name", "healthgate", "Service through which the API server calls")
	servicePort := flags.Int("service-port", 443, "Port of that Service")
	flags.BoolVar(&r.FailClosed, "fail-closed", false, "Refuse rollouts while healthgate cannot be reached")
	own := flags.String("own-managed-resource", "", "NAMESPACE/NAME of the ManagedResource that deploys healthgate, which is never judged")
	flags.BoolVar(&o.cleanUpOnRemoval, "clean-up-on-removal", false, "When stopped while --own-managed-resource is being deleted, remove the webhooks, pauses, conditions and annotations")
	flags.StringVar((*string)(&o.policy), "policy", "", "Fields of the policy's spec, in JSON. Those that have changed since the last start are written to the policy")
	flags.StringVar(&o.seedName, "seed-name", "", "Name of this Seed, under which it shares verdicts with the garden; needs --garden-kubeconfig")
	flags.StringVar(&o.gardenKubeconfig, "garden-kubeconfig", "", "Kubeconfig of an account in the garden's namespace seed-NAME")
	flags.StringVar(&o.reportSpool, "report-spool", "", "File in which to leave for the next run the decisions that cannot be written to the report on exit (default none)")
	flags.BoolVar(&o.retryFailedShoots, "retry-failed-shoots", false, "In the garden, retry the Shoots that have failed on a verdict once it has ended")
	qps := flags.Float64("shoot-qps", float64(live.DefaultShootOptions.QPS), "Requests per second to each shoot")
	flags.IntVar(&o.shoots.Burst, "shoot-burst", live.DefaultShootOptions.Burst, "Burst of requests to each shoot")
	flags.DurationVar(&o.shoots.Timeout, "shoot-timeout", live.DefaultShootOptions.Timeout, "How long a shoot may take to answer a request or a probe")
	flags.BoolVar(&o.leaderElect, "leader-elect", true, "Let only one replica at a time run the reconcilers")
	flags.TextVar(&o.logLevel, "log-level", zapcore.InfoLevel, "One of debug, info and error")
	flags.StringVar(&o.logFormat, "log-format", "json", "One of json and console")
	if err := flags.Parse(args); err != nil {
		return nil, err
	}

	switch {
	case flags.NArg() > 0:
		return nil, fmt.Errorf("unexpected argument %q", flags.Arg(0))
	case o.port < 1 || o.port > math.MaxUint16 || *servicePort < 1 || *servicePort > math.MaxUint16:
		return nil, errors.New("--port and --service-port must be between 1 and 65535")
	case *qps <= 0 || o.shoots.Burst <= 0 || o.shoots.Timeout <= 0:
		return nil, errors.New("--shoot-qps, --shoot-burst and --shoot-timeout must be more than 0")
	case o.injectCAFrom != "" && o.certDir == "":
		return nil, errors.New("--inject-ca-from needs --cert-dir, with that Certificate's Secret mounted")
	case o.clientName != "" && o.clientCAFile == "":
		return nil, errors.New("--client-name needs --client-ca-file")
	case (o.seedName == "") != (o.gardenKubeconfig == ""):
		return nil, errors.New("--seed-name and --garden-kubeconfig need each other")
	case o.seedName != "" && len(validation.IsDNS1123Label("seed-"+o.seedName)) > 0:
		return nil, fmt.Errorf("--seed-name %q cannot be the name of a Seed", o.seedName)
	case o.seedName != "" && !r.Roles.Has(roles.Seed):
		return nil, errors.New("--seed-name needs the role seed")
	case o.cleanUpOnRemoval && *own == "":
		return nil, errors.New("--clean-up-on-removal needs --own-managed-resource")
	case o.shutdownDelay < 0:
		return nil, errors.New("--shutdown-delay must not be negative")
	case o.rushMemoryMiB < 0 || o.rushMemoryMiB > math.MaxInt32:
		return nil, fmt.Errorf("--rush-memory-mib must be between 0 and %d", math.MaxInt32)
	case o.logFormat != "json" && o.logFormat != "console":
		return nil, fmt.Errorf("--log-format %q is neither json nor console", o.logFormat)
	}
	r.Service.Namespace, r.ServicePort = o.namespace, int32(*servicePort)
	o.shoots.QPS = float32(*qps)

	err := o.policy.Validate()
	if err != nil {
		return nil, fmt.Errorf("--policy: %w", err)
	}
	if r.Own, err = parseName("--own-managed-resource", *own); err != nil {
		return nil, err
	}
	if _, err = parseName("--inject-ca-from", o.injectCAFrom); err != nil {
		return nil, err
	}
	o.host, err = calledHost(r)
	return o, err
}

func parseName(flag, value string) (types.NamespacedName, error) {
	namespace, name, _ := strings.Cut(value, "/")
	if value != "" && len(validation.IsDNS1123Label(namespace))+len(validation.IsDNS1123Subdomain(name)) > 0 {
		return types.NamespacedName{}, fmt.Errorf("%s %q is not of the form NAMESPACE/NAME", flag, value)
	}
	return types.NamespacedName{Namespace: namespace, Name: name}, nil
}

func calledHost(r *webhooks.Registration) (string, error) {
	if r.URL == "" {
		return r.Service.Name + "." + r.Service.Namespace + ".svc", nil
	}
	parsed, err := url.Parse(r.URL)
	if err != nil || parsed.Scheme != "https" || parsed.Hostname() == "" || parsed.User != nil || strings.ContainsAny(r.URL, "?#") {
		return "", errors.New("--url must be of the form https://HOST[:PORT][/PATH], with no user, query or fragment")
	}
	return parsed.Hostname(), nil
}
