package main

import (
	"context"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/healthgate/healthgate/internal/controller"
	reportcontroller "github.com/healthgate/healthgate/internal/controller/report"
	"github.com/healthgate/healthgate/internal/report"
	"github.com/healthgate/healthgate/internal/roles"
)

// addReport gives the server an inbox for its decisions, if it has a role that judges. The returned function writes the
// last of them, and must be called after the manager has stopped.
func addReport(ctx context.Context, mgr manager.Manager, server *controller.Server, o *options) (flush func(context.Context), _ error) {
	if !server.Roles.Has(roles.Seed) && !server.Roles.Has(roles.Garden) {
		return func(context.Context) {}, nil
	}
	server.Report = report.NewInbox()
	writer := reportcontroller.NewWriter(ctx, server.Direct, o.namespace, server.Report, o.reportSpool)
	return writer.Close, mgr.Add(writer)
}
