package states

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/natronhq/natron/minion/modules"
	"github.com/natronhq/natron/minion/system"
)

// launchpadAPI is a variable for the sake of tests.
var launchpadAPI = "https://api.launchpad.net"

// archive returns the PPA that is named, or nil.
func (a pkgrepoArgs) archive() (*system.PPA, error) {
	if a.PPA == "" && !strings.HasPrefix(string(a.Name), "ppa:") {
		return nil, nil
	}
	ppa, err := system.ParsePPA(cmp.Or(string(a.PPA), string(a.Name)))
	return &ppa, err
}

// ubuntuRelease returns the release whose packages a PPA has for this machine.
func ubuntuRelease(env *Env) (string, error) {
	grains := env.Grains.Get()
	if os := grains.Str("os"); os != "Ubuntu" && os != "neon" && os != "Pop" {
		return "", fmt.Errorf("a PPA is for Ubuntu, and this is %s: name a release of Ubuntu in dist", os)
	}
	release := cmp.Or(grains.Str("lsb_distrib_codename"), grains.Str("oscodename"))
	if release == "" {
		return "", errors.New("the grains do not name this release of Ubuntu: name it in dist")
	}
	return release, nil
}

// ppaKeyring is the file for the key of a PPA.
func ppaKeyring(aptDir string, ppa *system.PPA) string {
	return filepath.Join(aptDir, "keyrings", ppa.FileName()+".gpg")
}

func (a pkgrepoManagedArgs) launchpadKey(ctx context.Context, env *Env, ppa *system.PPA) ([]byte, error) {
	fetched, err := modules.FetchPublished(ctx, env.Env, launchpadAPI+ppa.KeyPath(), nil, a.SkipVerify)
	if err != nil {
		return nil, fmt.Errorf("the key of the PPA %s/%s: %w", ppa.Owner, ppa.Name, err)
	}
	answer, err := fetched.Bytes()
	if err != nil {
		return nil, err
	}
	var key string
	if json.Unmarshal(answer, &key) != nil || key == "" {
		return nil, fmt.Errorf("Launchpad has no key for the PPA %s/%s", ppa.Owner, ppa.Name)
	}
	return []byte(key), nil
}
