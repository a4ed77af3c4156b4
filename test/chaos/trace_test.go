package chaos

import (
	"regexp"
	"strings"
	"testing"
)

// traceLine matches the output of strace -f -y: a thread, and a call on a file or the end of one that was unfinished.
var traceLine = regexp.MustCompile(`^(\d+) +(?:(\w+)\(\d+<([^>]*)>|<\.\.\. \w+ resumed>)`)

// syncsAfter returns how often a file whose path has some part was synced after a marker was written to it. A sync counts if it
// began after that write had ended, and has succeeded.
func syncsAfter(trace, part, marker string) (most int) {
	ending := map[string]func(result string){} // by thread
	syncs := map[string]int{}                  // by file that holds the marker
	for line := range strings.Lines(trace) {
		match := traceLine.FindStringSubmatch(line)
		if match == nil {
			continue
		}
		thread, call, file := match[1], match[2], match[3]
		_, marked := syncs[file]
		switch {
		case call == "":
		case marked && strings.HasSuffix(call, "sync"):
			ending[thread] = func(result string) {
				if result == "0" {
					syncs[file]++
					most = max(most, syncs[file])
				}
			}
		case !marked && strings.Contains(file, part) && strings.Contains(line, marker):
			ending[thread] = func(string) { syncs[file] += 0 }
		}
		if at := strings.LastIndex(line, " = "); at >= 0 && ending[thread] != nil && strings.HasSuffix(line, "\n") && !strings.HasSuffix(line, "...>\n") {
			ending[thread](strings.Fields(line[at:])[1])
			delete(ending, thread)
		}
	}
	return most
}

func TestSyncsAfter(t *testing.T) {
	const (
		write = "7 pwrite64(3</data/log>, \"a = MARK\", 8, 0) = 8\n"
		sync  = "8 fsync(3</data/log>) = 0 (DELAYED)\n"
		begin = "8 fsync(3</data/log> <unfinished ...>\n"
		end   = "8 <... fsync resumed>) = 0 (DELAYED)\n"
	)
	for name, c := range map[string]struct {
		trace string
		want  int
	}{
		"in order":                {write + sync, 1},
		"twice":                   {write + sync + begin + end, 2},
		"no sync":                 {write, 0},
		"no write":                {sync, 0},
		"a sync before the write": {sync + write, 0},
		"a sync around the write": {begin + write + end, 0},
		"a sync inside the write": {"7 write(3</data/log>, \"a = MARK\", 8 <unfinished ...>\n" + sync + "7 <... write resumed>) = 8\n", 0},
		"a sync under way":        {write + begin, 0},
		"half a line":             {write + "8 fsync(3</data/log>", 0},
		"a sync that failed":      {write + "8 fsync(3</data/log>) = -1 EIO (Input/output error)\n", 0},
		"a sync of another file":  {write + "8 fsync(4</data/other>) = 0\n", 0},
		"a file elsewhere":        {strings.ReplaceAll(write+sync, "/data", "/tmp"), 0},
	} {
		if got := syncsAfter(c.trace, "/data", "MARK"); got != c.want {
			t.Errorf("%s: %d syncs, want %d", name, got, c.want)
		}
	}
}
