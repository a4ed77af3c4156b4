//go:build unix

package states

import (
	"fmt"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"syscall"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/panics"
)

// processUmask is held while the mask of the whole process is changed.
var processUmask sync.Mutex

// withUmask runs f under a file mode mask, if one is given. Where the system allows it, other jobs keep their own.
func withUmask(written any, f func()) error {
	if written == nil {
		f()
		return nil
	}
	mask, err := strconv.ParseUint(strings.TrimPrefix(value.Str(written), "0o"), 8, 9)
	if err != nil {
		return fmt.Errorf(`"umask" is %s, want an octal mask such as 022`, value.Show(written))
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer panics.Recover(&err)
		runtime.LockOSThread() // and never unlocked, so that the thread and its mask end with this goroutine
		if !detachUmask() {
			processUmask.Lock()
			defer processUmask.Unlock()
		}
		defer syscall.Umask(syscall.Umask(int(mask)))
		f()
	}()
	<-done
	return err
}
