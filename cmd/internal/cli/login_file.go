package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"

	"github.com/natronhq/natron/bus/client"
	"github.com/natronhq/natron/internal/host/safefile"
)

// login is what natron login stores.
type login struct {
	client.Endpoint
	Token string `json:"token"`
	User  string `json:"user"`
	// Eauth is empty for an API token.
	Eauth string `json:"eauth,omitempty"`
	// ConfigDir is set if -T made the login, for the master on this machine that has this configuration.
	ConfigDir string `json:"config_dir,omitempty"`
	// DirAtLogin is what SALT_CONFIG_DIR was at the login.
	DirAtLogin string `json:"dir_at_login,omitempty"`
}

// loginPath returns the file of the login, or "" if the user has no home.
func loginPath() string {
	dir, _ := os.UserConfigDir()
	if dir != "" {
		dir = filepath.Join(dir, "natron", "login.json")
	}
	return cmp.Or(os.Getenv("NATRON_LOGIN_FILE"), dir)
}

// readLogin returns nil if there is none. One that is damaged is an error, so that no command goes to another master.
func readLogin() (*login, error) {
	path := loginPath()
	if _, err := os.Stat(path); err != nil { // also in the home of another user, as after su
		return nil, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	l := new(login)
	if json.Unmarshal(text, l) != nil || l.URL == "" || l.Token == "" {
		return nil, fmt.Errorf("%s holds no login; natron logout removes it", path)
	}
	return l, nil
}

func (l *login) save() error {
	path := loginPath()
	if path == "" {
		return fmt.Errorf("the login for %s cannot be stored: set HOME or NATRON_LOGIN_FILE", l.URL)
	}
	text, err := json.MarshalIndent(l, "", "  ")
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return safefile.Write(path, append(text, '\n'), safefile.Attrs{Mode: safefile.Bits(0o600)})
}

// again returns the error for a token that is no longer valid.
func (l *login) again() error {
	how := "natron login " + l.URL
	if l.ConfigDir != "" {
		how = "-T -a " + l.Eauth
	}
	return fmt.Errorf("the login of %s at %s has expired or was revoked; sign in again with %s, or run natron logout", l.User, l.URL, how)
}
