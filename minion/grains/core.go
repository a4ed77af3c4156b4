package grains

import (
	"os"
	"runtime"
	"strings"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/value"
)

func core(cfg *config.Minion) *value.Dict {
	nodename, _ := os.Hostname() // a machine without a name has the grains empty
	host, _, _ := strings.Cut(nodename, ".")
	return value.NewDict(
		"id", cfg.ID, "master", cfg.Opts.Get("master"), "nodename", nodename, "host", host,
		"kernel", strings.ToUpper(runtime.GOOS[:1])+runtime.GOOS[1:], "num_cpus", runtime.NumCPU(), "pid", os.Getpid(),
	)
}
