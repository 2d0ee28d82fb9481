package sandbox

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Guest is a webhook server that is no part of the sandbox, for comparison.
type Guest struct {
	*server
	// URL is where it serves, with a certificate of the cluster's CA.
	URL  string
	Port int
}

// GuestService in kube-system leads to any port on loopback, under a name that every Guest's certificate has.
const GuestService = "tls"

// BuildGuest builds a package in a module of the checkout, and returns the folder of the package's source.
func (p Programs) BuildGuest(ctx context.Context, progress io.Writer, name, pkg string, dir ...string) (source string, _ error) {
	fmt.Fprintln(progress, "Building", name)
	in := filepath.Join(p.Root, filepath.Join(dir...))
	if err := compile(ctx, progress, in, "-ldflags=-s -w", "-o", p.Path(name), pkg); err != nil {
		return "", err
	}
	return goCommand(ctx, in, "list", "-f", "{{.Dir}}", pkg)
}

// StartGuest starts a program with --host, --port and --cert-dir beside the given flags, and returns once ready passes.
func (s *Sandbox) StartGuest(ctx context.Context, name string, env, flags []string, ready func(context.Context, *Guest) error) (*Guest, error) {
	s.say(name)
	port, err := FreePort()
	if err != nil {
		return nil, err
	}
	if !exists(s.file("tls.crt")) {
		if _, err := s.issue("tls", s.ca); err != nil {
			return nil, err
		}
	}
	if err := s.exposeAsService(ctx, metav1.NamespaceSystem, GuestService); client.IgnoreAlreadyExists(err) != nil {
		return nil, err
	}
	g := &Guest{URL: "https://" + address(port), Port: port}
	g.server, err = s.launch(name, name, append(env, "KUBECONFIG="+s.Kubeconfig), append(flags, "--host="+loopback, fmt.Sprint("--port=", port), "--cert-dir="+s.dir)...)
	if err != nil {
		return nil, err
	}
	return g, g.await(ctx, func(ctx context.Context) error { return ready(ctx, g) })
}

// Usage is what a process has consumed.
type Usage struct {
	Sockets         int
	CPU             time.Duration
	RSSMiB, PeakMiB float64
}

// Usage works on Linux only.
func (p *process) Usage() (usage Usage, _ error) {
	proc := fmt.Sprint("/proc/", p.cmd.Process.Pid)
	status, err := os.ReadFile(proc + "/status")
	if err != nil {
		return usage, err
	}
	for line := range strings.Lines(string(status)) {
		key, value, _ := strings.Cut(line, ":")
		if into := map[string]*float64{"VmRSS": &usage.RSSMiB, "VmHWM": &usage.PeakMiB}[key]; into != nil {
			kib, err := strconv.ParseFloat(strings.Fields(value)[0], 64)
			if *into = kib / 1024; err != nil {
				return usage, err
			}
		}
	}
	files, err := filepath.Glob(proc + "/fd/*")
	if err != nil {
		return usage, err
	}
	for _, file := range files {
		if target, _ := os.Readlink(file); strings.HasPrefix(target, "socket:") { // One that has closed does not count.
			usage.Sockets++
		}
	}
	stat, err := os.ReadFile(proc + "/stat")
	if err != nil {
		return usage, err
	}
	// User and system time are the 12th and 13th field after the name, in hundredths of a second.
	var user, system int64
	_, rest, _ := strings.Cut(string(stat), ") ")
	_, err = fmt.Sscan(strings.Join(strings.Fields(rest)[11:13], " "), &user, &system)
	usage.CPU = time.Duration(user+system) * 10 * time.Millisecond
	return usage, err
}
