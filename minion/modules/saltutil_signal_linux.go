package modules

import (
	"bytes"
	"errors"
	"os"
	"strconv"
	"syscall"

	"github.com/natronhq/natron/internal/wire"
)

// signalPrograms signals the process group of each child of this process that has a job's id in its environment, and
// reports whether there was one.
func signalPrograms(jid string, signal syscall.Signal) (reached bool, failures error) {
	processes, err := os.ReadDir("/proc")
	if err != nil {
		return false, err
	}
	self, variable := strconv.Itoa(os.Getpid()), []byte("\x00"+wire.JIDVariable+"="+jid+"\x00")
	for _, process := range processes {
		pid, err := strconv.Atoi(process.Name())
		if err != nil {
			continue
		}
		// A process that has ended meanwhile reads as empty. After its name come its state and its parent.
		stat, _ := os.ReadFile("/proc/" + process.Name() + "/stat")
		if fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:]); len(fields) < 2 || string(fields[1]) != self {
			continue
		}
		if environment, _ := os.ReadFile("/proc/" + process.Name() + "/environ"); bytes.Contains(append([]byte{0}, environment...), variable) {
			reached = true
			failures = errors.Join(failures, syscall.Kill(-pid, signal))
		}
	}
	return reached, failures
}
