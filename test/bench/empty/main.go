// Command empty is the least that a controller-runtime webhook can be. It denies only an object that says "deny-me",
// by which the benchmarks see that it is called. Under /annotate it is the least that a webhook with a patch can be.
package main

import (
	"bytes"
	"context"
	"flag"
	"log"

	"github.com/go-logr/logr"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/webhook"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"
)

func main() {
	var options webhook.Options
	flag.StringVar(&options.Host, "host", "127.0.0.1", "Address to listen on")
	flag.IntVar(&options.Port, "port", 0, "Port to listen on")
	flag.StringVar(&options.CertDir, "cert-dir", "", "Folder with tls.crt and tls.key")
	flag.Parse()
	ctrllog.SetLogger(logr.Discard())

	server := webhook.NewServer(options)
	server.Register("/", &admission.Webhook{Handler: admission.HandlerFunc(func(_ context.Context, request admission.Request) admission.Response {
		return admission.ValidationResponse(!bytes.Contains(request.Object.Raw, []byte("deny-me")), "")
	})})
	server.Register("/annotate", &admission.Webhook{Handler: admission.HandlerFunc(func(_ context.Context, request admission.Request) admission.Response {
		return admission.Patched("", webhook.JSONPatchOp{Operation: "add", Path: "/metadata/annotations/request", Value: request.UID})
	})})
	log.Fatal(server.Start(context.Background()))
}
