// This program prints the route of every webhook that healthgate can register. It uses the public API alone.
package main

import (
	"context"
	"fmt"
	"log"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/healthgate/healthgate/api/v1alpha1"
	"github.com/healthgate/healthgate/webhooks"
)

func main() {
	everyAPI := func(context.Context, schema.GroupVersionKind) (bool, error) { return true, nil }
	policy := v1alpha1.PolicySpec{Mode: v1alpha1.ModeEnforce, Remediation: v1alpha1.Remediation{Enabled: new(true), GardenerMachines: true}}
	validating, mutating, err := webhooks.Registration{HasAPI: everyAPI}.Webhooks(context.Background(), policy)
	if err != nil {
		log.Fatal(err)
	}
	for _, webhook := range validating {
		fmt.Println(*webhook.ClientConfig.Service.Path)
	}
	for _, webhook := range mutating {
		fmt.Println(*webhook.ClientConfig.Service.Path)
	}
}
