package cluster

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/source"
)

// invitationFormat is the version of an invitation's layout.
const invitationFormat = 1

// keyFiles are what every member shares.
var keyFiles = []string{bus.AuthorityFile, bus.CommandFile, bus.ClusterFile}

// invitation is all that a machine needs to become a member. It is as secret as the master's data folder.
type invitation struct {
	Format  int               `json:"natron_invitation"`
	Members map[string]string `json:"members"`
	// Keys holds the seed in each of keyFiles.
	Keys map[string]string `json:"keys"`
}

// ConfigFile returns where a member's options are written.
func ConfigFile(cfg *config.Master) string { return filepath.Join(cfg.Dir, "master.d", "cluster.conf") }

// Init makes a master the first member of a new cluster, and writes the invitation for the others. The cluster begins
// with the keys and the data that natron restore has left in the master's folder, if any.
func Init(cfg *config.Master, cluster *bus.Cluster, invitationFile string) error {
	if err := checkUnused(cfg, cluster); err != nil {
		return err
	}
	if _, err := os.Lstat(invitationFile); !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is there already, and may be the invitation of a cluster; name another file", invitationFile)
	}
	invited := invitation{Format: invitationFormat, Members: cluster.Members, Keys: map[string]string{}}
	for _, name := range keyFiles {
		key, err := bus.EnsureKey(filepath.Join(cfg.DataDir, name))
		if err != nil {
			return err
		}
		invited.Keys[name] = string(bytes.TrimSpace(key.Seed()))
	}
	text, err := json.MarshalIndent(invited, "", "  ")
	if err == nil {
		err = bus.WriteOnce(invitationFile, append(text, '\n'))
	}
	if err == nil {
		err = bus.WriteOnce(filepath.Join(cfg.DataDir, bus.ImportFile), bus.ImportHeader(1, 0))
	}
	if err != nil {
		return err
	}
	return enroll(cfg, cluster)
}

// Join makes a master a member of the cluster that an invitation is for. It gets the data from the others.
func Join(cfg *config.Master, invitationFile, name string) (*bus.Cluster, error) {
	invited, err := readInvitation(invitationFile)
	if err != nil {
		return nil, err
	}
	cluster := &bus.Cluster{Self: name, Members: invited.Members}
	if configured, _ := Of(cfg); configured != nil && bytes.Equal(configured.Membership(), cluster.Membership()) {
		cluster = configured // its addresses may have been changed since
	}
	if err := checkUnused(cfg, cluster); err != nil {
		return nil, err
	}
	if _, err := os.Stat(filepath.Join(cfg.DataDir, bus.ImportFile)); err == nil {
		return nil, fmt.Errorf("%s holds a restored backup, which only the member that runs natron cluster init may have", cfg.DataDir)
	}
	for _, name := range keyFiles {
		wanted, err := bus.ParseKey([]byte(invited.Keys[name]))
		if err != nil {
			return nil, fmt.Errorf("%s has no usable %s: %w", invitationFile, name, err)
		}
		path := filepath.Join(cfg.DataDir, name)
		if err := bus.WriteOnce(path, wanted.Seed()); err != nil {
			return nil, err
		}
		if kept, err := bus.ReadKey(path); err != nil || kept.Public() != wanted.Public() {
			return nil, fmt.Errorf("%s is another master's key; move %s away", path, cfg.DataDir)
		}
	}
	return cluster, enroll(cfg, cluster)
}

func readInvitation(path string) (invited invitation, err error) {
	text, err := os.ReadFile(path)
	switch {
	case err != nil:
	case json.Unmarshal([]byte(source.Decode(text)), &invited) != nil || invited.Format == 0:
		err = fmt.Errorf("%s is not an invitation that natron cluster init wrote", path)
	case invited.Format > invitationFormat:
		err = fmt.Errorf("%s was written by a newer version of Natron; run that version", path)
	}
	return invited, err
}

// checkUnused refuses a cluster that could not work, and a data folder that is in use.
func checkUnused(cfg *config.Master, cluster *bus.Cluster) error {
	if err := check(cluster, cfg); err != nil {
		return err
	}
	if member, err := os.ReadFile(filepath.Join(cfg.DataDir, bus.MemberFile)); err == nil {
		return fmt.Errorf("%s belongs to the cluster member %s already; move it away to begin afresh", cfg.DataDir, bytes.TrimSpace(member))
	}
	if bus.HasLog(cfg.DataDir) {
		return fmt.Errorf("cannot make a member on %s: %w", cfg.DataDir, bus.ErrStandalone)
	}
	return nil
}

// enroll writes a member's configuration, and last of all what marks its folder as a member's.
func enroll(cfg *config.Master, cluster *bus.Cluster) error {
	text := fmt.Appendf(nil, "# Addresses may be changed. Names may not.\ncluster_member: %s\ncluster_members:\n", strconv.Quote(cluster.Self))
	for _, name := range cluster.Names() {
		text = fmt.Appendf(text, "  %s: %s\n", strconv.Quote(name), strconv.Quote(cluster.Members[name]))
	}
	path := ConfigFile(cfg)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	if earlier, err := os.ReadFile(path); err == nil && !bytes.Contains(earlier, []byte("cluster_members:")) {
		return fmt.Errorf("%s holds other options; rename it", path)
	}
	if err := safefile.Write(path, text, safefile.Attrs{Mode: safefile.Bits(0o644)}); err != nil {
		return err
	}
	if written, err := config.LoadMaster(cfg.Dir); err != nil {
		return err
	} else if read, _ := Of(written); read == nil || !bytes.Equal(read.Membership(), cluster.Membership()) {
		return fmt.Errorf("%s is written, and the master would not use it; see default_include, and other files that set cluster_members", path)
	}
	return bus.WriteOnce(filepath.Join(cfg.DataDir, bus.MemberFile), cluster.Membership())
}
