package ssh

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
)

// Options are the master's options for putting Natron on other machines.
type Options struct {
	BinaryDir string `arg:"binary_dir" doc:"Folder of Natron's binaries for other platforms, named as in natron-linux-arm64."`
}

// Platform is an operating system and an architecture, in Go's words.
type Platform struct{ OS, Arch string }

func (p Platform) String() string { return p.OS + "-" + p.Arch }

// Platform asks the target what it is.
func (c *Client) Platform(ctx context.Context) (Platform, error) {
	out, err := c.Output(ctx, Command{Argv: []string{"uname", "-sm"}, AsLogin: true})
	if err != nil {
		return Platform{}, fmt.Errorf("asking for the platform: %w", err)
	}
	words := strings.Fields(strings.ToLower(out))
	if len(words) != 2 || !isName(words[0], "_") || !isName(words[1], "_") {
		return Platform{}, fmt.Errorf("uname answers %q, want a system and an architecture", lastLines(out))
	}
	p := Platform{words[0], words[1]}
	switch p.Arch {
	case "x86_64":
		p.Arch = "amd64"
	case "aarch64":
		p.Arch = "arm64"
	case "i386", "i486", "i586", "i686":
		p.Arch = "386"
	case "armv6l", "armv7l", "armv8l":
		p.Arch = "arm"
	case "loongarch64":
		p.Arch = "loong64"
	}
	return p, nil
}

// Binary is a local file to install.
type Binary struct {
	Path string
	// Digest is its SHA-256, in hexadecimal.
	Digest string
}

// ReadBinary takes the digest of a file.
func ReadBinary(path string) (Binary, error) {
	file, err := os.Open(path)
	if err != nil {
		return Binary{}, err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return Binary{path, hex.EncodeToString(hash.Sum(nil))}, err
}

var ownBinary = sync.OnceValues(func() (Binary, error) {
	if runtime.GOOS == "linux" {
		return ReadBinary("/proc/self/exe") // This stays the running version when an upgrade replaces the file.
	}
	path, err := os.Executable()
	if err != nil {
		return Binary{}, err
	}
	return ReadBinary(path)
})

// BinaryFor returns the running program if that suits the platform, or else natron-OS-ARCH in dir.
func BinaryFor(p Platform, dir string) (Binary, error) {
	own := Platform{runtime.GOOS, runtime.GOARCH}
	if p == own {
		return ownBinary()
	}
	name := "natron-" + p.String()
	if dir == "" {
		return Binary{}, fmt.Errorf("the machine is %s and this binary is for %s: set binary_dir to a folder that has %s", p, own, name)
	}
	binary, err := ReadBinary(filepath.Join(dir, name))
	if errors.Is(err, fs.ErrNotExist) {
		err = fmt.Errorf("the machine is %s, and binary_dir (%s) has no %s", p, dir, name)
	}
	return binary, err
}
