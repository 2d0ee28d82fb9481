// Command machine-controller is the machine controller of machine-controller-manager, which every Gardener provider
// builds around a driver for its cloud. This one's cloud is a map.
package main

import (
	"context"
	"log"
	"sync"

	"github.com/gardener/machine-controller-manager/pkg/util/provider/app"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/app/options"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/driver"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machinecodes/codes"
	"github.com/gardener/machine-controller-manager/pkg/util/provider/machinecodes/status"
	"github.com/spf13/pflag"
)

func main() {
	server := options.NewMCServer()
	server.AddFlags(pflag.CommandLine)
	pflag.Parse()
	log.Fatal(app.Run(server, &cloud{}))
}

// cloud holds the names of the machines that exist. A machine's node has the same name.
type cloud struct{ machines sync.Map }

func providerID(name string) string { return "sandbox://" + name }

func (c *cloud) CreateMachine(_ context.Context, r *driver.CreateMachineRequest) (*driver.CreateMachineResponse, error) {
	c.machines.Store(r.Machine.Name, true)
	return &driver.CreateMachineResponse{ProviderID: providerID(r.Machine.Name), NodeName: r.Machine.Name}, nil
}

func (*cloud) InitializeMachine(_ context.Context, r *driver.InitializeMachineRequest) (*driver.InitializeMachineResponse, error) {
	return &driver.InitializeMachineResponse{ProviderID: providerID(r.Machine.Name), NodeName: r.Machine.Name}, nil
}

func (c *cloud) GetMachineStatus(_ context.Context, r *driver.GetMachineStatusRequest) (*driver.GetMachineStatusResponse, error) {
	if _, exists := c.machines.Load(r.Machine.Name); !exists {
		return nil, status.Error(codes.NotFound, "there is no such machine")
	}
	return &driver.GetMachineStatusResponse{ProviderID: providerID(r.Machine.Name), NodeName: r.Machine.Name}, nil
}

func (c *cloud) DeleteMachine(_ context.Context, r *driver.DeleteMachineRequest) (*driver.DeleteMachineResponse, error) {
	c.machines.Delete(r.Machine.Name)
	return &driver.DeleteMachineResponse{}, nil
}

// ListMachines serves only the search for orphans, of which there are none.
func (*cloud) ListMachines(context.Context, *driver.ListMachinesRequest) (*driver.ListMachinesResponse, error) {
	return &driver.ListMachinesResponse{}, nil
}

func (*cloud) GetVolumeIDs(context.Context, *driver.GetVolumeIDsRequest) (*driver.GetVolumeIDsResponse, error) {
	return &driver.GetVolumeIDsResponse{}, nil
}
