package beacons

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"syscall"

	"github.com/natronhq/natron/internal/lang/pyre"
	"github.com/natronhq/natron/internal/lang/value"
)

const (
	// maxLine is how much of a line is matched and reported.
	maxLine = 64 << 10
	// maxLines is how many lines one poll reports. The others wait for the next.
	maxLines = 10_000
	// headBytes is how much of a file's beginning is kept, to tell that it was emptied and has grown again.
	headBytes = 256
)

type logOptions struct {
	File string      `arg:"file,required" doc:"The file to follow."`
	Tags *value.Dict `arg:"tags,required" doc:"Tags, each with the regex that the start of a line must match."`
}

// logFile follows a file by its name, as tail -F does.
type logFile struct {
	with[logOptions]
	patterns []*pyre.Regexp
	file     *os.File
	offset   int64
	head     string
	// inLong is set within a line whose beginning has been dealt with.
	inLong bool
}

func (l *logFile) check() error {
	for tag := range l.options.Tags.All() {
		text := l.options.Tags.Dict(tag).Str("regex")
		if text == "" {
			return fmt.Errorf("the tag %s has no regex", value.Show(tag))
		}
		pattern, err := pyre.Compile(text, 0)
		if err != nil {
			return fmt.Errorf("the tag %s: %w", value.Show(tag), err)
		}
		l.patterns = append(l.patterns, pattern)
	}
	return nil
}

func (l *logFile) open(*beacon) error {
	l.skip()
	return nil
}

// skip passes over what the file holds now.
func (l *logFile) skip() {
	if l.reopen() == nil { // else the next poll says why
		l.offset, _ = l.file.Seek(0, io.SeekEnd)
		l.head = l.readHead()
	}
}

func (l *logFile) close() {
	if l.file != nil {
		_ = l.file.Close() // it was only read
	}
	l.file, l.offset, l.head, l.inLong = nil, 0, "", false
}

func (l *logFile) reopen() (err error) {
	l.close()
	l.file, err = os.OpenFile(l.options.File, os.O_RDONLY|syscall.O_NONBLOCK, 0) // a pipe must not hold up the minion
	return err
}

func (l *logFile) readHead() string {
	head := make([]byte, headBytes)
	n, _ := l.file.ReadAt(head, 0) // a short file has a short head
	return string(head[:n])
}

func (l *logFile) poll(context.Context, Functions) (events []*value.Dict, err error) {
	if l.file != nil {
		named, gone := os.Stat(l.options.File)
		held, err := l.file.Stat()
		if err != nil {
			return nil, err
		}
		if held.Size() < l.offset || !strings.HasPrefix(l.readHead(), l.head) {
			l.offset, l.inLong = 0, false
		}
		// A rotated file is read to its end, and for as long as its successor is empty.
		if events, err = l.read(nil); err != nil || gone != nil || os.SameFile(named, held) || named.Size() == 0 || len(events) >= maxLines {
			return events, err
		}
	}
	if err := l.reopen(); err != nil {
		return events, err
	}
	return l.read(events)
}

// read adds the events of the whole lines that are new.
func (l *logFile) read(events []*value.Dict) (_ []*value.Dict, failure error) {
	l.head = l.readHead()
	reader := bufio.NewReaderSize(io.NewSectionReader(l.file, l.offset, 1<<62), maxLine)
	for len(events) < maxLines {
		data, err := reader.ReadSlice('\n')
		long := errors.Is(err, bufio.ErrBufferFull)
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil && !long {
			return events, err
		}
		line := strings.ToValidUTF8(strings.TrimRight(string(data), "\r\n"), "\uFFFD")
		if l.offset == 0 {
			line = strings.TrimPrefix(line, "\uFEFF")
		}
		for i := 0; i < len(l.patterns) && !l.inLong; i++ {
			if match, err := l.patterns[i].Match(line); err != nil {
				failure = err
			} else if match != nil {
				events = append(events, value.NewDict("tag", l.options.Tags.Entries()[i].Key, "match", "yes", "raw", line, "error", ""))
			}
		}
		l.offset = l.offset + int64(len(data))
		l.inLong = long
	}
	return events, failure
}
