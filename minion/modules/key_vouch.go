package modules

import (
	"context"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/natronhq/natron/bus"
	"github.com/natronhq/natron/minion/runtime"
	"github.com/natronhq/natron/minion/system/pki"
)

type vouchArgs struct {
	To string `arg:"to,required" doc:"The kind of minion that this machine moves to: natron or salt."`
}

// keyVouch signs one of this machine's two keys with the other. It takes no key as an argument, so permission to call
// it is no permission to take the minion's id elsewhere.
func keyVouch(_ context.Context, env *runtime.Env, a vouchArgs) (string, error) {
	if a.To != "natron" && a.To != "salt" {
		return "", fmt.Errorf("to is %q, want natron or salt", a.To)
	}
	saltKey, err := readSaltKey(filepath.Join(env.Config.SaltDir("pki_dir"), "minion.pem"))
	if err != nil {
		return "", fmt.Errorf("cannot read the key of Salt's minion: %w", err)
	}
	key, err := bus.EnsureKey(filepath.Join(env.Config.DataDir, bus.MinionKeyFile))
	if err != nil {
		return "", err
	}
	if a.To == "natron" {
		voucher, err := bus.VouchRSA(saltKey, env.Config.ID, key.Public(), time.Now())
		return voucher.String(), err
	}
	der, err := x509.MarshalPKIXPublicKey(&saltKey.PublicKey)
	if err != nil {
		return "", err
	}
	voucher, err := key.Vouch(env.Config.ID, string(pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: der})), time.Now())
	return voucher.String(), err
}

func readSaltKey(path string) (*rsa.PrivateKey, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	signer, err := pki.PrivateKey(string(text), "")
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	key, isRSA := signer.(*rsa.PrivateKey)
	if !isRSA {
		return nil, fmt.Errorf("%s is not an RSA key", path)
	}
	return key, nil
}
