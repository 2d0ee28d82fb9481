// Command kubectl-healthgate is healthgate's kubectl plugin. It also runs alone.
package main

import (
	"context"
	"os"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"strings"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/cli-runtime/pkg/genericiooptions"
	_ "k8s.io/client-go/plugin/pkg/client/auth" // The same credentials as kubectl.
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/healthgate/healthgate/internal/cli"
)

func main() {
	// The libraries log what the commands already report as errors.
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())

	// Garbage would otherwise double the memory that a large payload takes.
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(320 << 20)
	}

	// A link of this name does the work of the script beside this file, for those who have only the program.
	args := os.Args[1:]
	if strings.TrimSuffix(filepath.Base(os.Args[0]), ".exe") == "kubectl_complete-healthgate" {
		args = append([]string{cobra.ShellCompRequestCmd}, args...)
	}

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, args, genericiooptions.IOStreams{In: os.Stdin, Out: os.Stdout, ErrOut: os.Stderr}))
}
