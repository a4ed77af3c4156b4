// Package sysstat reads how busy and how full this machine is, for beacons and for the status functions.
package sysstat

import (
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/lang/value"
)

// Mount is a mounted file system.
type Mount struct{ Point, Type string }

// Space is the size of a file system in bytes. Available leaves out what is reserved for root.
type Space struct{ Total, Used, Available uint64 }

// Memory returns the kernel's figures by name, each as a map of value and unit.
func Memory() (*value.Dict, error) {
	data, err := os.ReadFile("/proc/meminfo")
	info := value.NewDict()
	for line := range strings.Lines(string(data)) {
		if fields := strings.Fields(line); len(fields) > 1 {
			figure := value.NewDict("value", fields[1])
			if len(fields) > 2 {
				figure.Set("unit", fields[2])
			}
			info.Set(strings.TrimSuffix(fields[0], ":"), figure)
		}
	}
	return info, err
}

// Loads are the load averages of 1, 5 and 15 minutes.
type Loads [3]float64

// ByName returns them under Salt's names.
func (l Loads) ByName() *value.Dict {
	return value.NewDict("1-min", l[0], "5-min", l[1], "15-min", l[2])
}

// Load returns the load averages.
func Load() (loads Loads, err error) {
	err = scan("/proc/loadavg", &loads[0], &loads[1], &loads[2])
	return loads, err
}

// Uptime returns the whole seconds since the machine started.
func Uptime() (time.Duration, error) {
	var seconds float64
	err := scan("/proc/uptime", &seconds)
	return time.Duration(seconds) * time.Second, err
}

func scan(path string, into ...any) error {
	data, err := os.ReadFile(path)
	if err == nil {
		_, err = fmt.Sscan(string(data), into...)
	}
	return err
}
