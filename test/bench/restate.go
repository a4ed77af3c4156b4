//go:build linux

package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// restate is the paths of Restate's server and of the worker that is built from the folder restate.
type restate struct{ server, worker string }

// findRestate checks the two programs, if there is a server.
func findRestate(server, worker string) (found restate, err error) {
	if server == "" {
		return found, nil
	}
	if found.server, err = findProgram(server); err != nil {
		return found, fmt.Errorf("-restate: %w", err)
	}
	if found.worker, err = findProgram(worker); err != nil {
		return found, fmt.Errorf("-restate-worker: %w; task bench builds it from test/bench/restate", err)
	}
	return found, nil
}

func findProgram(name string) (string, error) {
	path, err := exec.LookPath(name)
	if err != nil {
		return "", err
	}
	return filepath.Abs(path)
}

// restateCommand is how the benchmark starts itself in a network namespace: `bench restate SERVER WORKER WORKLOAD...`.
const restateCommand = "restate"

// The namespace has no other listeners. All that the configuration leaves out is Restate's default, which syncs its log.
const (
	restateIngress = "127.0.0.1:18080"
	restateAdmin   = "127.0.0.1:19070"
	restateWorker  = "127.0.0.1:19080"
	restateConfig  = `base-dir = "$DIR/restate"
disable-telemetry = true
log-filter = "warn"
bind-ip = "127.0.0.1"
[ingress]
bind-address = "` + restateIngress + `"
[admin]
bind-address = "` + restateAdmin + `"
`
)

// measure returns Restate's figures for those of the workloads that it can do. Restate asks for new releases when it starts,
// so it runs in a network namespace that has only loopback, and so does its load.
func (r restate) measure(ctx context.Context, chosen []workload) (measured figures, err error) {
	args := []string{restateCommand, r.server, r.worker}
	for _, w := range chosen {
		if w.onRestate != nil {
			args = append(args, w.name)
		}
	}
	if len(args) == 3 {
		return nil, nil
	}
	var stdout, stderr bytes.Buffer
	child := exec.CommandContext(ctx, "/proc/self/exe", args...)
	child.Stdout, child.Stderr = &stdout, &stderr
	child.Cancel = func() error { return child.Process.Signal(syscall.SIGTERM) }
	child.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	if os.Geteuid() != 0 {
		child.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
		child.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		child.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}}
	}
	if err := child.Start(); err != nil {
		return nil, fmt.Errorf("Restate runs only in a network namespace of its own, which takes root or user namespaces: %w", err)
	}
	if err := child.Wait(); err != nil {
		return nil, fmt.Errorf("%w: %s", err, bytes.TrimSpace(stderr.Bytes()))
	}
	err = json.Unmarshal(stdout.Bytes(), &measured)
	return measured, err
}

// runRestate is the process in the namespace. It prints its figures as JSON.
func runRestate(ctx context.Context, args []string, out io.Writer) error {
	if len(args) < 3 {
		return errors.New("usage: bench restate SERVER WORKER WORKLOAD...")
	}
	interfaces, err := net.Interfaces()
	if err != nil {
		return err
	}
	if err := checkIsolated(interfaces); err != nil {
		return err
	}
	if err := raiseLoopback(); err != nil {
		return fmt.Errorf("loopback cannot be brought up: %w", err)
	}
	measured := figures{}
	err = withSite(ctx, product{name: "Restate"}, map[string]string{"restate.toml": restateConfig}, func(s *site) error {
		load, err := restate{args[0], args[1]}.start(s)
		for _, w := range workloads {
			if err == nil && w.onRestate != nil && slices.Contains(args[2:], w.name) {
				measured[w.name], err = w.onRestate(load)
			}
		}
		return err
	})
	if err != nil {
		return err
	}
	return json.NewEncoder(out).Encode(measured)
}

// checkIsolated fails if an interface other than loopback is up. A new namespace may have tunnel devices, which are down.
func checkIsolated(interfaces []net.Interface) error {
	for _, found := range interfaces {
		if found.Flags&(net.FlagUp|net.FlagLoopback) == net.FlagUp {
			return fmt.Errorf("Restate runs only in a network namespace that has nothing but loopback, and this one has %s", found.Name)
		}
	}
	return nil
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	request, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	request.SetUint16(unix.IFF_UP)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, request)
}

// start runs the server and the worker, and returns once they are warm.
func (r restate) start(s *site) (*restateLoad, error) {
	for _, command := range []*exec.Cmd{exec.Command(r.server, "--config-file", "restate.toml"), exec.Command(r.worker, restateWorker)} {
		// RESTATE_* in the environment would override the configuration.
		command.Dir, command.Env = s.dir, []string{"HOME=" + s.dir}
		if _, err := s.start(command); err != nil {
			return nil, err
		}
	}
	load := &restateLoad{ctx: s.ctx, address: "http://" + restateIngress}
	err := retry(s.ctx, 100*time.Millisecond, func() error {
		_, err := post(s.ctx, "http://"+restateAdmin+"/deployments", "", `{"uri": "http://`+restateWorker+`"}`)
		return err
	})
	if err == nil {
		err = retry(s.ctx, 100*time.Millisecond, func() error { return load.run(3) })
	}
	if err == nil {
		_, err = load.rate(64, 2*time.Second)
	}
	return load, err
}

// restateLoad starts runs through Restate's ingress, and waits for their results.
type restateLoad struct {
	ctx     context.Context
	address string
}

func (l *restateLoad) run(steps int) error {
	count := strconv.Itoa(steps)
	answer, err := post(l.ctx, l.address+"/Flow/Steps", "", count)
	if err == nil && string(answer) != count {
		err = fmt.Errorf("a run of %d steps returned %.200s", steps, answer)
	}
	return err
}

// rate returns the runs of three steps that end in a second, with so many under way at a time.
func (l *restateLoad) rate(atOnce int, length time.Duration) (float64, error) {
	var clients sync.WaitGroup
	var done atomic.Int64
	failures, began := make([]error, atOnce), time.Now()
	for i := range atOnce {
		clients.Go(func() {
			for more := true; more; more = failures[i] == nil && time.Since(began) < length {
				failures[i] = l.run(3)
				done.Add(1)
			}
		})
	}
	clients.Wait()
	return float64(done.Load()) / time.Since(began).Seconds(), cmp.Or(failures...)
}

const mostAtOnce = 4096

// bestRate returns the rate at the concurrency that suits Restate best.
func (l *restateLoad) bestRate() (best float64, err error) {
	for _, atOnce := range []int{64, 256, 1024, mostAtOnce} {
		rate, err := l.rate(atOnce, shortestBurst)
		if err != nil {
			return 0, err
		}
		best = max(best, rate)
	}
	return best, nil
}

func (l *restateLoad) steps() (float64, error) {
	return warmMedian(func() error { return l.run(chainLength) })
}

// keptAlive holds a connection for each of the most requests that are under way at a time.
var keptAlive = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: mostAtOnce}, Timeout: maxWait}

// post sends JSON, with a token of Natron's API if there is one, and returns the answer.
func post(ctx context.Context, address, token, body string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	if token != "" {
		request.Header.Set("X-Auth-Token", token)
	}
	response, err := keptAlive.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err == nil && response.StatusCode >= http.StatusMultipleChoices {
		err = fmt.Errorf("%s answered %s: %.500s", address, response.Status, answer)
	}
	return answer, err
}
