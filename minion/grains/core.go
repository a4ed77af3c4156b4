package grains

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"math"
	"os"
	"os/user"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/version"
)

// machine is the root of a file system, from which grains are read. It runs no program and asks no name server, so
// gathering is quick and cannot hang.
type machine string

// read returns a file's text without white space at its ends, or "".
func (m machine) read(path string) string {
	data, _ := os.ReadFile(filepath.Join(string(m), path)) // what cannot be read is not known
	return strings.TrimSpace(string(data))
}

func (m machine) has(path string) bool {
	_, err := os.Stat(filepath.Join(string(m), path))
	return err == nil
}

func core(cfg *config.Minion) *value.Dict {
	const here = machine("/")
	nodename, _ := os.Hostname() // a machine without a name has these grains empty
	cwd, _ := os.Getwd()
	path := os.Getenv("PATH")
	grains := value.NewDict(
		"id", cfg.ID, "master", cfg.Opts.Get("master"), "pid", os.Getpid(), "cwd", cwd,
		"path", path, "systempath", filepath.SplitList(path), "shell", cmp.Or(os.Getenv("SHELL"), "/bin/sh"),
		"saltversion", version.Salt, "saltversioninfo", numbersOf(version.Salt), "natronversion", version.Natron(),
		// Trees ask these whether they run under Python 3, as Salt 3006 does.
		"pythonversion", []any{3, 10, 0, "final", 0}, "pythonexecutable", "/usr/bin/python3",
		"num_cpus", runtime.NumCPU(), "uid", os.Geteuid(), "gid", os.Getegid(),
		"machine_id", here.read("etc/machine-id"), "ps", "ps -efHww", "server_id", serverID(cfg.ID), "locale_info", locale(),
	)
	if list, ok := cfg.Opts.Lookup("master_list"); ok {
		grains.Set("master_list", list)
	}
	if account, err := user.Current(); err == nil {
		grains.Set("username", account.Username)
	}
	if group, err := user.LookupGroupId(strconv.Itoa(os.Getegid())); err == nil {
		grains.Set("groupname", group.Name)
	}
	grains.Update(here.kernel())
	grains.Update(here.distribution(grains.Str("kernel"), grains.Str("cpuarch")))
	grains.Update(here.hardware())
	grains.Update(systemGrains())
	grains.Update(here.disks())
	grains.Update(here.policies())
	grains.Update(here.gateways())
	grains.Update(here.names(nodename))
	grains.Update(addresses(Interfaces()))
	return grains
}

// serverID is the low 31 bits of the id's SHA-256 digest. Databases are numbered by it, so it never changes.
func serverID(id string) int64 {
	digest := sha256.Sum256([]byte(id))
	return int64(binary.BigEndian.Uint32(digest[28:]) & math.MaxInt32)
}

func locale() *value.Dict {
	language, encoding, _ := strings.Cut(cmp.Or(os.Getenv("LC_ALL"), os.Getenv("LANG"), "en_US.UTF-8"), ".")
	zone, _ := time.Now().Zone()
	return value.NewDict("defaultlanguage", language, "defaultencoding", encoding, "detectedencoding", "utf-8", "timezone", zone)
}

// numbersOf returns the parts of a version, as numbers where they are.
func numbersOf(release string) *value.List {
	parts := value.NewList()
	for part := range strings.SplitSeq(release, ".") {
		if n, err := strconv.ParseInt(part, 10, 64); err == nil {
			parts.Items = append(parts.Items, n)
		} else {
			parts.Items = append(parts.Items, part)
		}
	}
	return parts
}

var cpuArchitectures = map[string]string{"amd64": "x86_64", "arm64": "aarch64", "386": "i686", "arm": "armv7l"}

func (m machine) kernel() *value.Dict {
	init := "unknown"
	switch {
	case m.has("run/systemd/system"):
		init = "systemd"
	case m.has("run/openrc"):
		init = "openrc"
	}
	return value.NewDict(
		"kernel", strings.ToUpper(runtime.GOOS[:1])+runtime.GOOS[1:], "cpuarch", cmp.Or(cpuArchitectures[runtime.GOARCH], runtime.GOARCH),
		"kernelrelease", m.read("proc/sys/kernel/osrelease"), "kernelversion", m.read("proc/sys/kernel/version"), "init", init,
	)
}

// fields reads lines of a key, a separator and a value. The first line of each key counts.
func fields(text, separator string) map[string]string {
	found := map[string]string{}
	for line := range strings.Lines(text) {
		key, v, ok := strings.Cut(line, separator)
		key = strings.TrimSpace(key)
		if ok && found[key] == "" {
			found[key] = strings.Trim(strings.TrimSpace(v), `"'`)
		}
	}
	return found
}

var hypervisors = [][2]string{
	{"QEMU", "kvm"}, {"KVM", "kvm"}, {"OpenStack", "kvm"}, {"DigitalOcean", "kvm"}, {"Amazon EC2", "Nitro"}, {"VMware", "VMware"},
	{"VirtualBox", "VirtualBox"}, {"Xen", "xen"}, {"Virtual Machine", "HyperV"}, {"Google", "gce"}, {"Parallels", "Parallels"},
}

func (m machine) hardware() *value.Dict {
	memory, cpu := fields(m.read("proc/meminfo"), ":"), fields(m.read("proc/cpuinfo"), ":")
	mebibytes := func(name string) int {
		kibibytes, _ := strconv.Atoi(strings.TrimSuffix(memory[name], " kB"))
		return kibibytes / 1024
	}
	grains := value.NewDict("mem_total", mebibytes("MemTotal"), "swap_total", mebibytes("SwapTotal"),
		"cpu_model", cpu["model name"], "cpu_flags", strings.Fields(cmp.Or(cpu["flags"], cpu["Features"])), "virtual", "physical")
	for _, dmi := range [][2]string{
		{"manufacturer", "sys_vendor"}, {"productname", "product_name"}, {"serialnumber", "product_serial"},
		{"uuid", "product_uuid"}, {"biosversion", "bios_version"},
	} {
		if v := m.read("sys/class/dmi/id/" + dmi[1]); v != "" {
			grains.Set(dmi[0], v)
		}
	}
	if value.Contains(value.Strings(strings.Fields(cpu["flags"])).Items, "hypervisor") {
		grains.Set("virtual", "virtual")
	}
	for _, h := range hypervisors {
		if strings.Contains(grains.Str("manufacturer")+" "+grains.Str("productname"), h[0]) {
			grains.Set("virtual", h[1])
			break
		}
	}
	for _, c := range [][2]string{{".dockerenv", "Docker"}, {"run/.containerenv", "Podman"}, {"run/systemd/container", "LXC"}} {
		if m.has(c[0]) {
			grains.Update(value.NewDict("virtual", "container", "virtual_subtype", c[1]))
			break
		}
	}
	return grains
}
