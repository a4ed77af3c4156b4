package beacons

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/natronhq/natron/internal/host/clock"
	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/value"
)

const (
	// trackingMask has the changes that are always asked for, since watches must follow them.
	trackingMask = unix.IN_ATTRIB | unix.IN_DELETE_SELF | unix.IN_MOVE_SELF | unix.IN_CREATE | unix.IN_MOVED_FROM | unix.IN_MOVED_TO
	// maxReads bounds one poll of files that never stop changing.
	maxReads = 256
)

// inotify asks the kernel directly, since portable libraries do not tell close_write, open or access.
//
// To know which changes a state run made, it also watches the lock of state runs. The kernel keeps the events of one
// instance in order, so those between the lock's first write and its closing are the run's.
type inotify struct {
	roots    []*root
	coalesce bool
	host     *Host
	fd       int
	file     *os.File
	buffer   []byte
	watches  map[int][]*watch
	// lock is the descriptor of the state lock, or 0.
	lock  int
	inRun bool
	// found and failure gather what the present poll has to report.
	found   []change
	failure error
}

// watch is one file or folder below a root. Roots that overlap share a descriptor.
type watch struct {
	root *root
	path string
	// released watches are kept until the kernel has told all that it has of them.
	released bool
}

type change struct {
	watched, path string
	bits          uint32
}

func (n *inotify) open(b *beacon) (err error) {
	if n.fd, err = unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC); err != nil {
		return fmt.Errorf("cannot use inotify (see the sysctl fs.inotify.max_user_instances): %w", err)
	}
	n.host = b.host
	n.file = os.NewFile(uintptr(n.fd), "inotify")
	n.buffer = make([]byte, 16<<10)
	if b.Quiet {
		lock, err := os.OpenFile(n.host.StateLock, os.O_RDONLY|os.O_CREATE, 0o600)
		if err == nil {
			n.lock, err = unix.InotifyAddWatch(n.fd, lock.Name(), unix.IN_MODIFY|unix.IN_CLOSE_WRITE)
			err = errors.Join(err, lock.Close())
		}
		if err != nil {
			n.close()
			return err
		}
		n.inRun = n.host.InStateRun()
	}
	n.follow()
	return nil
}

func (n *inotify) close() { _ = n.file.Close() }

func (n *inotify) wait(ctx context.Context, limit time.Duration) {
	conn, err := n.file.SyscallConn()
	if err != nil || n.coalesce || n.file.SetReadDeadline(time.Now().Add(limit)) != nil {
		_ = clock.Sleep(ctx, limit) // the caller checks ctx
		return
	}
	defer context.AfterFunc(ctx, func() { _ = n.file.SetReadDeadline(time.Now()) })()
	_ = conn.Read(func(fd uintptr) bool { // it fails when the time is up
		waiting, err := unix.IoctlGetInt(int(fd), unix.TIOCINQ)
		return err == nil && waiting > 0
	})
}

func (n *inotify) poll(context.Context, Functions) (events []*value.Dict, err error) {
	idle, byRun := n.inRun && !n.host.InStateRun(), n.inRun
	var replacements []change
	for again, rounds := true, 0; again && rounds < maxReads; rounds++ {
		replacements = append(replacements, n.follow()...)
		again = n.drain()
		if again {
			idle, byRun = false, true
		}
	}
	if idle { // the run's process has died
		n.inRun = false
	}
	if !byRun {
		n.found = append(n.found, replacements...)
	}
	seen := map[change]bool{}
	for _, c := range n.found {
		if !seen[c] {
			seen[c] = n.coalesce
			events = append(events, value.NewDict("tag", c.watched, "path", strings.ToValidUTF8(c.path, "\uFFFD"), "change", nameOfChange(c.bits)))
		}
	}
	err, n.found, n.failure = n.failure, nil, nil
	return events, err
}

// follow moves each root's watch to what has its name now. A file that an editor replaces is not written to in the
// kernel's eyes, so follow returns the nearest change that the root's mask has.
func (n *inotify) follow() (changes []change) {
	for _, r := range n.roots {
		before := r.descriptor
		r.descriptor = n.ask(r, r.path, 0)
		if r.descriptor == before {
			continue
		}
		n.release(r, r.path)
		nearest := []uint32{unix.IN_CLOSE_WRITE, unix.IN_MODIFY, unix.IN_MOVED_TO, unix.IN_CREATE}
		if r.descriptor != 0 {
			r.descriptor = n.add(r, r.path, r.Recurse, false)
		}
		if r.descriptor == 0 {
			nearest = nil
			if r.Mask&(unix.IN_DELETE_SELF|unix.IN_MOVE_SELF) == 0 && before != 0 {
				nearest = []uint32{unix.IN_DELETE}
			}
		} else if before == 0 {
			nearest = slices.Insert(nearest, 0, unix.IN_CREATE)
		}
		if i := slices.IndexFunc(nearest, func(bit uint32) bool { return uint32(r.Mask)&bit != 0 }); i >= 0 {
			changes = append(changes, change{r.path, r.path, nearest[i]})
		}
	}
	return changes
}

// ask returns the descriptor of what has a name, or 0.
func (n *inotify) ask(r *root, path string, flags uint32) int {
	descriptor, err := unix.InotifyAddWatch(n.fd, path, uint32(r.Mask)|trackingMask|unix.IN_MASK_ADD|flags)
	if errors.Is(err, unix.ENOSPC) {
		n.failure = fmt.Errorf("cannot watch all of %s: raise the sysctl fs.inotify.max_user_watches", r.path)
	} else if err != nil && !errors.Is(err, unix.ENOENT) && !errors.Is(err, unix.ENOTDIR) {
		n.failure = fmt.Errorf("cannot watch %q: %w", path, err)
	}
	return max(descriptor, 0)
}

// add watches a path, and perhaps the folders below it. What a new folder already holds is reported as created.
func (n *inotify) add(r *root, path string, below, isNew bool) int {
	var flags uint32
	if path != r.path {
		flags = unix.IN_ONLYDIR | unix.IN_DONT_FOLLOW
	}
	descriptor := n.ask(r, path, flags)
	if descriptor == 0 || slices.ContainsFunc(n.watches[descriptor], func(w *watch) bool { return w.root == r && !w.released }) {
		return descriptor
	}
	n.watches[descriptor] = append(n.watches[descriptor], &watch{root: r, path: path})
	if !below {
		return descriptor
	}
	entries, _ := os.ReadDir(path) // a file, or a folder that has gone, has none
	for _, entry := range entries {
		inner, bits := filepath.Join(path, entry.Name()), uint32(unix.IN_CREATE)
		if n.excluded(r, inner) {
			continue
		}
		if entry.IsDir() {
			bits |= unix.IN_ISDIR
		}
		if isNew && !n.inRun && r.Mask&unix.IN_CREATE != 0 {
			n.found = append(n.found, change{path, inner, bits})
		}
		if entry.IsDir() {
			n.add(r, inner, true, isNew)
		}
	}
	return descriptor
}

// release ends a root's watches from a path down.
func (n *inotify) release(r *root, path string) {
	for descriptor, watches := range n.watches {
		needed := descriptor == r.descriptor
		for _, w := range watches {
			w.released = w.released || w.root == r && safefile.Below(w.path, path)
			needed = needed || !w.released
		}
		if !needed {
			_, _ = unix.InotifyRmWatch(n.fd, uint32(descriptor)) // the kernel may have ended it already
		}
	}
}

// drain takes the kernel's events, and reports whether a state run began or ended among them.
func (n *inotify) drain() (runs bool) {
	for range maxReads {
		size, err := unix.Read(n.fd, n.buffer)
		if err != nil {
			break
		}
		for data := n.buffer[:size]; len(data) >= unix.SizeofInotifyEvent; {
			descriptor, bits := int(int32(binary.NativeEndian.Uint32(data))), binary.NativeEndian.Uint32(data[4:])
			end := unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(data[12:]))
			switch {
			case bits&unix.IN_Q_OVERFLOW != 0:
				n.failure = errors.New("changes came too fast, and some are lost: raise the sysctl fs.inotify.max_queued_events")
				for _, r := range n.roots {
					n.found = append(n.found, change{r.path, r.path, bits})
				}
			case descriptor == n.lock: // a run that is refused the lock closes it too
				runs = true
				n.inRun = bits&unix.IN_MODIFY != 0 || n.host.InStateRun()
			default:
				n.take(descriptor, bits, strings.TrimRight(string(data[unix.SizeofInotifyEvent:end]), "\x00"))
			}
			data = data[end:]
		}
	}
	return runs
}

func (n *inotify) take(descriptor int, bits uint32, name string) {
	reported := n.inRun
	for _, w := range n.watches[descriptor] {
		r, path := w.root, filepath.Join(w.path, name)
		if n.excluded(r, path) {
			continue
		}
		if !reported && bits&uint32(r.Mask) != 0 {
			reported = true
			n.found = append(n.found, change{w.path, path, bits})
		}
		switch {
		case bits&unix.IN_ISDIR == 0 || w.released:
		case bits&unix.IN_MOVED_FROM != 0:
			n.release(r, path)
		case bits&unix.IN_CREATE != 0 && r.AutoAdd:
			n.add(r, path, true, true)
		case bits&unix.IN_MOVED_TO != 0 && (r.AutoAdd || r.Recurse):
			n.add(r, path, true, false)
		}
	}
	if bits&unix.IN_IGNORED != 0 {
		delete(n.watches, descriptor)
	}
}
