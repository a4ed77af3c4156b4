package python

import (
	"bufio"
	"bytes"
	"embed"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"
	"weak"

	"github.com/natronhq/natron/internal/host/platform"
	"github.com/natronhq/natron/internal/lang/value"
)

//go:embed host/boot.py
var boot string

//go:embed host/natron_host/*.py host/salt/*.py host/salt/*/*.py
var hostFiles embed.FS

// maxMessage bounds what one result, or the arguments of one call, may take. The host has the same limit.
const maxMessage = 256 << 20

// hostSources is the line from which boot.py imports the host, which is never written to disk.
var hostSources = sync.OnceValues(func() ([]byte, error) {
	sources := map[string]string{}
	err := fs.WalkDir(hostFiles, "host", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := hostFiles.ReadFile(path)
		sources[strings.TrimPrefix(path, "host/")] = string(text)
		return err
	})
	if err != nil {
		return nil, err
	}
	line, err := json.Marshal(sources)
	return append(line, '\n'), err
})

// process is one Python, which works on one call at a time. Each message is a length and a list in the binary form of
// values; natron_host/server.py describes them.
type process struct {
	library *library
	cmd     *exec.Cmd
	to      *os.File
	from    *os.File
	reader  *bufio.Reader
	// lastWords is what Python wrote as it failed to start or crashed. It may be read once exited is closed.
	lastWords bytes.Buffer
	exited    chan struct{}
	broken    bool
	// sent holds the grains, pillar and opts that the process already has.
	sent map[string]*value.Dict
	// owner is the session whose __context__ it holds.
	owner  weak.Pointer[Session]
	expiry *time.Timer
}

func start(l *library) (*process, error) {
	if runtime.GOOS == "windows" { // where a child is given no pipes beside the standard three
		return nil, errors.New("this needs Python, which Natron does not run on Windows")
	}
	sources, err := hostSources()
	if err != nil {
		return nil, err
	}
	in, to, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	from, out, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, in.Close(), to.Close())
	}
	p := &process{library: l, to: to, from: from, reader: bufio.NewReader(from), exited: make(chan struct{}), sent: map[string]*value.Dict{}}
	option := "python_executable"
	p.cmd = exec.Command(l.options.Executable, "-B", "-c", boot)
	if l.options.Salt != "" {
		option = "salt_modules"
		p.cmd = exec.Command(l.options.Salt, "-B", "-c", boot, "salt")
	}
	p.cmd.ExtraFiles, p.cmd.Stderr, p.cmd.WaitDelay = []*os.File{in, out}, &p.lastWords, time.Second
	p.cmd.SysProcAttr = platform.Grouped()
	started := make(chan error)
	go func() { // not the caller's goroutine, whose thread may have the umask of one state
		err := p.cmd.Start()
		_, _ = in.Close(), out.Close()
		started <- err
		if err == nil {
			_ = platform.Wait(p.cmd) // ProcessState has the outcome
			close(p.exited)
		}
	}()
	if err := <-started; err != nil {
		p.close()
		return nil, fmt.Errorf("this needs Python, which cannot be started (see the option %s): %w", option, err)
	}
	if _, err = to.Write(sources); err == nil {
		err = p.send(l.settings())
	}
	if err != nil {
		defer p.close()
		return nil, p.abandon(err)
	}
	return p, nil
}

// errUnsendable is wrapped by the error for a message of which nothing was sent.
var errUnsendable = errors.New("it cannot be given to Python")

func (p *process) send(message ...any) error {
	data, err := value.Box{V: value.Tuple(message)}.MarshalBinary()
	if err == nil && len(data) > maxMessage {
		err = fmt.Errorf("it is larger than %d MiB", maxMessage>>20)
	}
	if err != nil {
		return fmt.Errorf("%w: %w", errUnsendable, err)
	}
	_, err = p.to.Write(slices.Concat(binary.BigEndian.AppendUint32(nil, uint32(len(data))), data))
	return err
}

// message is what the host sent. An item that it lacks reads as None.
type message []any

func (m message) at(i int) any {
	if i >= len(m) {
		return nil
	}
	return m[i]
}

func (m message) text(i int) string {
	s, _ := value.String(m.at(i))
	return s
}

func (m message) number(i int) int {
	n, _ := value.Number(m.at(i))
	return int(n)
}

func (m message) list(i int) message {
	items, _ := value.Items(m.at(i))
	return items
}

func (p *process) receive() (message, error) {
	var head [4]byte
	if _, err := io.ReadFull(p.reader, head[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint32(head[:])
	if size > maxMessage {
		return nil, errors.New("its message is damaged")
	}
	data := make([]byte, size)
	if _, err := io.ReadFull(p.reader, data); err != nil {
		return nil, err
	}
	var list value.List
	err := list.UnmarshalBinary(data)
	return list.Items, err
}

// kill ends the process and the programs that it runs.
func (p *process) kill() {
	_ = platform.KillGroup(p.cmd.Process) // they may have ended
	_ = p.from.SetReadDeadline(time.Now())
}

// close lets the process end by itself. Programs that its modules left running go on.
func (p *process) close() { _, _ = p.to.Close(), p.from.Close() }

func (p *process) ended() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// abandon ends a process with which talking has failed, and says why.
func (p *process) abandon(cause error) error {
	p.broken = true
	select {
	case <-p.exited:
	case <-time.After(2 * time.Second):
		p.kill()
		return fmt.Errorf("the Python process does not answer: %w", cause)
	}
	words := slices.DeleteFunc(strings.Split(p.lastWords.String(), "\n"), func(line string) bool {
		return line == "" || strings.Contains(line, `File "<`) || strings.HasPrefix(line, "Thread 0x")
	})
	report := strings.Join(append([]string{fmt.Sprintf("the Python process ended (%v)", p.cmd.ProcessState)}, words...), "\n")
	return errors.New(p.library.treeNames(report))
}
