package modules

import (
	"context"
	"net"
	"slices"
	"strings"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/runtime"
)

func masterStatusFunctions() []*runtime.Func {
	return []*runtime.Func{
		fn.New("status.master", "Report whether the minion is connected to a master, or list those that it is connected to.", statusMaster, fn.Repeatable, fn.InDaemon),
		fn.New("status.ping_master", "Report whether a master answers.", statusPingMaster, fn.ReadOnly),
	}
}

// Connections is implemented by the Host.Jobs of a minion's daemon.
type Connections interface {
	// Connected returns the masters that can send jobs now, as host:port.
	Connected() []string
}

type statusMasterArgs struct {
	Master    string `arg:"master" doc:"A host, or host:port. Without it, the result is a list."`
	Connected bool   `arg:"connected" default:"True" doc:"The answer that is expected. The other puts __master_connected or __master_disconnected on the local bus."`
}

func statusMaster(ctx context.Context, env *runtime.Env, a statusMasterArgs) (any, error) {
	var addresses []string
	if daemon, ok := env.Jobs.(Connections); ok {
		addresses = daemon.Connected()
	}
	if a.Master == "" {
		names := value.NewList()
		for _, address := range addresses {
			names.Items = append(names.Items, env.Config.MasterAt(address))
		}
		return names, nil
	}
	connected := slices.ContainsFunc(addresses, func(address string) bool { return namesMaster(ctx, a.Master, address) })
	if _, ok := env.Jobs.(runtime.Services); ok && connected != a.Connected {
		tag := map[bool]string{true: "__master_connected", false: "__master_disconnected"}[connected]
		return connected, env.SendEvent(ctx, runtime.ToLocalBus, tag, value.NewDict("master", a.Master))
	}
	return connected, nil
}

// namesMaster reports whether a name, which may lack the port or be another of the same host, stands for an address.
func namesMaster(ctx context.Context, name, address string) bool {
	host, port, _ := net.SplitHostPort(address) // it was joined
	named, namedPort, err := net.SplitHostPort(name)
	if err != nil {
		named = strings.Trim(name, "[]")
		namedPort = port
	}
	if namedPort != port || strings.EqualFold(named, host) {
		return namedPort == port
	}
	ours, _ := net.DefaultResolver.LookupHost(ctx, host) // a name without addresses is no other's
	theirs, _ := net.DefaultResolver.LookupHost(ctx, named)
	return slices.ContainsFunc(ours, func(ip string) bool { return slices.Contains(theirs, ip) })
}

type pingMasterArgs struct {
	Master string `arg:"master,required" doc:"A host, or host:port."`
}

func statusPingMaster(ctx context.Context, env *runtime.Env, a pingMasterArgs) (bool, error) {
	asked := config.Minion{Masters: []string{a.Master}, MasterPort: env.Config.MasterPort}
	return a.Master != "" && bus.Reach(ctx, asked.Addresses()[0]), nil
}
