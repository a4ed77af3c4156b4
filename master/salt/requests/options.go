package requests

import (
	"time"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/internal/lang/hashes"
)

// The versions of Salt's protocol that are served.
const (
	oldestVersion = 2
	// sessionVersion is the first whose requests name their sender, carry a time, and go under the session key.
	sessionVersion = 3
)

// Options are the master's options for the requests of Salt's minions.
type Options struct {
	MinimumVersion int           `arg:"minimum_auth_version" default:"2" doc:"Oldest version of Salt's protocol that is served: 2 or 3."`
	RequestTTL     time.Duration `arg:"request_server_ttl" default:"0" doc:"Refuse a request of version 3 that is older than this. 0 means no limit."`
	SignPublicKey  bool          `arg:"master_sign_pubkey" default:"False" doc:"Send Salt's minions a signature of the master's public key."`
	SigningKey     string        `arg:"master_sign_key_name" default:"master_sign" doc:"The key in pki_dir that makes that signature, without .pem."`
	UseSignature   bool          `arg:"master_use_pubkey_signature" default:"False" doc:"Read that signature from a file, and need no signing key."`
	SignatureFile  string        `arg:"master_pubkey_signature" default:"master_pubkey_signature" doc:"That file, in pki_dir."`
	HashType       string        `arg:"hash_type" default:"sha256" doc:"The hash by which Salt's minions compare files."`
}

// ReadOptions returns the options, or an error that names a wrong one.
func ReadOptions(files *config.Files) (Options, error) {
	o, err := config.Section[Options](files)
	if err != nil {
		return o, err
	}
	if o.MinimumVersion > sessionVersion {
		return o, files.Errorf("minimum_auth_version", "minimum_auth_version is %d, want at most %d", o.MinimumVersion, sessionVersion)
	}
	o.MinimumVersion = max(o.MinimumVersion, oldestVersion)
	if _, err := hashes.New(o.HashType); err != nil {
		return o, files.Errorf("hash_type", "hash_type: %w", err)
	}
	return o, nil
}
