package requests

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"sync"

	"github.com/natronhq/natron/internal/config"
	"github.com/natronhq/natron/master/salt/crypt"
)

// publicKeySigner returns the signature of the master's public key, in base64.
type publicKeySigner func(public string, algorithms crypt.Algorithms) (string, error)

// newPublicKeySigner reads what master_sign_pubkey needs from pki_dir. It returns nil if that option is off.
func newPublicKeySigner(cfg *config.Master, options Options) (publicKeySigner, error) {
	if !options.SignPublicKey {
		return nil, nil
	}
	dir := cfg.SaltDir("pki_dir")
	if options.UseSignature {
		signature, err := os.ReadFile(filepath.Join(dir, options.SignatureFile))
		if err != nil {
			return nil, cfg.Errorf("master_use_pubkey_signature", "master_use_pubkey_signature needs the file that master_pubkey_signature names: %w", err)
		}
		return func(string, crypt.Algorithms) (string, error) { return string(signature), nil }, nil
	}
	path := filepath.Join(dir, options.SigningKey+".pem")
	pem, err := os.ReadFile(path)
	if err != nil {
		return nil, cfg.Errorf("master_sign_pubkey", "master_sign_pubkey needs the key that master_sign_key_name names: %w", err)
	}
	key, err := crypt.ParsePrivate(string(pem))
	if err != nil {
		return nil, cfg.Errorf("master_sign_pubkey", "master_sign_pubkey needs an RSA key without a passphrase in %s: %w", path, err)
	}
	var made sync.Map // by the hash; a term has one public key
	return func(public string, algorithms crypt.Algorithms) (string, error) {
		if signature, ok := made.Load(algorithms.Signing); ok {
			return signature.(string), nil
		}
		raw, err := algorithms.Sign(key, []byte(public))
		if err != nil {
			return "", err
		}
		signature := base64.StdEncoding.EncodeToString(raw)
		made.Store(algorithms.Signing, signature)
		return signature, nil
	}, nil
}
