package jinja

import (
	"encoding/hex"
	"io"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/natronhq/natron/internal/lang/hashes"
	"github.com/natronhq/natron/internal/lang/value"
)

// machineFilters look at the machine that renders, or at its network.
func machineFilters() map[string]filter {
	return map[string]filter{
		"file_hashsum": {"form", func(v any, c *call) any {
			h := must(hashes.New(asString(c.or(0, "sha256"))))
			if !isRegularFile(asString(v)) {
				fail("%s is not a file", value.Show(v))
			}
			file, err := os.Open(asString(v))
			must(0, scrubbed(err, v))
			defer file.Close()
			_, err = io.Copy(h, file)
			return must(hex.EncodeToString(h.Sum(nil)), scrubbed(err, v))
		}},
		"is_empty": simply(func(v any) bool {
			info, err := os.Stat(asString(v))
			return err == nil && info.Size() == 0
		}),
		"which": {"", func(v any, _ *call) any {
			if found, err := exec.LookPath(asString(v)); err == nil {
				return derive(found, v)
			}
			return nil
		}},
		"is_bin_file": simply(func(v any) bool {
			start, ok := readStart(asString(v), 2048)
			return ok && looksBinary(start)
		}),
		"is_text_file": {"blocksize", func(v any, c *call) any {
			start, ok := readStart(asString(v), min(c.number(0, 512), maxSize))
			return ok && !looksBinary(c.run.made(start).(string))
		}},
		"list_files": {"", listFiles},
		"get_uid":    simply(userID),
		"dns_check":  {"port safe ipv6", dnsCheck},
		"http_query": {"*", httpQuery},
	}
}

// DependsOnMachine reports whether a filter may give another result on another machine.
func DependsOnMachine(filter string) bool {
	_, ok := machineFilters()[filter]
	return ok
}

func isRegularFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func readStart(path string, bytes int) (string, bool) {
	if !isRegularFile(path) {
		return "", false
	}
	file, err := os.Open(path)
	if err != nil {
		return "", false
	}
	defer file.Close()
	start, err := io.ReadAll(io.LimitReader(file, int64(bytes)))
	return string(start), err == nil
}

// looksBinary reports whether the start of a file has a zero byte, or more than 30% of bytes that are not text.
func looksBinary(start string) bool {
	whole := start
	for len(start)-len(whole) < utf8.UTFMax-1 && !utf8.ValidString(whole) {
		whole = whole[:len(whole)-1] // the last character may have been cut
	}
	isUTF8 := utf8.ValidString(whole) && !utf8.FullRuneInString(start[len(whole):])
	others := 0
	for _, b := range []byte(start) {
		if b < ' ' && !strings.ContainsRune("\n\r\t\f\b", rune(b)) || b == 0x7f || b > 0x7f && !isUTF8 {
			others++
		}
	}
	return strings.Contains(start, "\x00") || 10*others > 3*len(start)
}

// listFiles returns a folder and all that is below it. It follows links, but enters no folder twice.
func listFiles(v any, c *call) any {
	paths, entered := []string{asString(v)}, map[string]bool{}
	for i := 0; i < len(paths); i++ {
		c.run.spend(callSteps)
		real, err := filepath.EvalSymlinks(paths[i])
		if info, missing := os.Stat(real); err != nil || missing != nil || !info.IsDir() || entered[real] {
			continue
		}
		entered[real] = true
		entries, _ := os.ReadDir(real) // as in Salt, a folder that cannot be read is empty
		checkItems(len(paths) + len(entries))
		for _, entry := range entries {
			paths = append(paths, filepath.Join(paths[i], entry.Name()))
		}
	}
	slices.Sort(paths)
	return derive(value.Strings(paths), v)
}

func userID(v any) any {
	if v == nil {
		return int64(os.Geteuid())
	}
	account, err := user.Lookup(asString(v))
	if err != nil {
		return nil
	}
	return toNumber(account.Uid)
}

// dnsCheck returns the first address of a host that accepts a connection on a port, or else its first.
func dnsCheck(v any, c *call) any {
	port, family := value.Str(c.arg(0)), "ip"
	if ipv6 := c.or(2, nil); ipv6 != nil && !truth(ipv6) {
		family = "ip4"
	}
	c.run.spend(loadSteps)
	found, err := net.DefaultResolver.LookupIP(c.run.ctx, family, asString(v))
	if err != nil || len(found) == 0 {
		fail("dns_check found no address for %s", value.Show(v))
	}
	if v6 := slices.DeleteFunc(slices.Clone(found), func(ip net.IP) bool { return ip.To4() != nil }); c.flag(2, false) && len(v6) > 0 {
		found = v6
	}
	accepting := slices.IndexFunc(found, func(ip net.IP) bool {
		conn, err := (&net.Dialer{Timeout: 2 * time.Second}).DialContext(c.run.ctx, "tcp", net.JoinHostPort(ip.String(), port))
		return err == nil && conn.Close() == nil
	})
	return derive(bracketIPv6(found[max(0, accepting)].String()), v)
}

// httpQuery calls the function http.query, so it works only where a template may call functions.
func httpQuery(v any, c *call) any {
	var query any
	if functions, ok := c.run.env.Vars["salt"].(Object); ok {
		query, _ = functions.Attr("http.query")
	}
	if query == nil {
		fail("http_query needs the function http.query, which is not available here")
	}
	if len(c.args) > 1 {
		fail("http_query takes the method, and other arguments by name")
	}
	request := &call{run: c.run, args: []any{v}, kwargs: c.kwargs.Clone()}
	for _, method := range c.args {
		request.keyword("method", method)
	}
	return invoke(query, request)
}
