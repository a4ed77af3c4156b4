package states

import (
	"cmp"
	"context"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/host/safefile"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/system"
	"github.com/natronhq/natron/minion/system/pki"
)

func x509States() []*Func {
	return []*Func{
		systemState("x509.private_key_managed", "Make a private key.", x509PrivateKey),
		systemState("x509.certificate_managed", "Make a certificate, and renew it before it expires.", x509Certificate),
		systemState("x509.pem_managed", "Keep PEM text in a file.", x509PEM),
	}
}

// pemFile is the arguments that describe the file of a key or certificate.
type pemFile struct {
	Name     system.Path   `arg:"name,required" doc:"The file."`
	User     string        `arg:"user" doc:"Its owner."`
	Group    string        `arg:"group" doc:"Its group."`
	Mode     safefile.Mode `arg:"mode" doc:"Its mode. By default 0600 for a private key."`
	Makedirs bool          `arg:"makedirs" doc:"Make missing folders above it."`
	DirMode  safefile.Mode `arg:"dir_mode" default:"0755" doc:"Their mode."`
	Backup   bool          `arg:"backup" doc:"Has no effect, as in Salt, where only the value minion has one."`
	_        fn.Lacks      `arg:"encoding,pkcs12_passphrase"`
}

// read returns the file's text, which is empty if it is missing.
func (f pemFile) read() (string, error) {
	data, err := os.ReadFile(string(f.Name))
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	return string(data), err
}

// plan writes what content returns, or if that is nil only sets the owner and the mode.
func (f pemFile) plan(private bool, content func() ([]byte, error), changes ...any) (Plan, error) {
	attrs, err := safefile.Owner(f.User, f.Group)
	if err != nil {
		return systemPending(err), nil
	}
	path, err := safefile.Resolve(string(f.Name))
	if err != nil {
		return Plan{}, err
	}
	attrs.Mode = f.Mode
	var steps systemSteps
	info, missing := os.Stat(path)
	if content != nil {
		if private && missing == nil {
			attrs = attrs.Or(safefile.Attrs{Mode: safefile.Bits(uint32(info.Mode().Perm()) & 0o660)})
		} else if private {
			attrs = attrs.Or(safefile.Attrs{Mode: safefile.Bits(0o600)})
		}
		steps.add(func(context.Context) error {
			data, err := content()
			if err == nil && f.Makedirs {
				err = safefile.MkdirAll(safefile.Host, filepath.Dir(path), safefile.Attrs{Mode: f.DirMode, User: attrs.User, Group: attrs.Group})
			}
			if err != nil {
				return err
			}
			return safefile.Write(path, data, attrs)
		}, changes...)
	} else if missing != nil {
		return Plan{}, missing
	} else if unmet := attrs.Unmet(info); unmet != (safefile.Attrs{}) {
		changes = nil
		for i, given := range []bool{unmet.User.Given(), unmet.Group.Given(), unmet.Mode.Given()} {
			if given {
				changes = append(changes, []string{"user", "group", "mode"}[i], []string{f.User, f.Group, f.Mode.String()}[i])
			}
		}
		steps.add(func(context.Context) error { return safefile.Set(safefile.Host, path, unmet) }, changes...)
	}
	return steps.plan("The file "+string(f.Name), "updated", "as it should be"), nil
}

type privateKeyArgs struct {
	pemFile
	Bits       int        `arg:"bits" doc:"Size of the key. By default a new one has 2048 bits, or 256 for ec."`
	Keysize    int        `arg:"keysize" doc:"The same as bits."`
	Algo       string     `arg:"algo" doc:"rsa, which a new key is by default, ec or ed25519."`
	Passphrase string     `arg:"passphrase" doc:"Passphrase that encrypts it."`
	New        bool       `arg:"new" doc:"Make a new key on every run, as a prereq of its certificate."`
	Overwrite  bool       `arg:"overwrite" doc:"Replace a file that cannot be read as a key."`
	_          fn.Ignores `arg:"cipher,verbose"`
}

func x509PrivateKey(_ context.Context, _ *Env, a privateKeyArgs) (Plan, error) {
	text, err := a.read()
	if err != nil {
		return Plan{}, err
	}
	a.Bits = cmp.Or(a.Keysize, a.Bits)
	if key, err := pki.PrivateKey(text, a.Passphrase); err == nil {
		algo, bits := pki.Kind(key.Public())
		a.Algo = cmp.Or(a.Algo, algo)
		if a.Algo == algo {
			a.Bits = cmp.Or(a.Bits, bits)
			if a.Bits == bits && !a.New {
				return a.plan(true, nil)
			}
		}
	} else if text != "" && !a.Overwrite {
		return Plan{}, fmt.Errorf("%s is kept, because %w: to replace it, set overwrite", a.Name, err)
	}
	generate, err := pki.Generator(cmp.Or(a.Algo, "rsa"), a.Bits, a.Passphrase)
	if err != nil {
		return Plan{}, err
	}
	return a.plan(true, generate, "new", "New private key generated")
}

// normalizePEM returns a text's PEM blocks in their usual form.
func normalizePEM(text string) (string, error) {
	blocks, err := pki.Blocks(text)
	var tidy strings.Builder
	for _, block := range blocks {
		tidy.Write(pem.EncodeToMemory(block))
	}
	return tidy.String(), err
}

type certificateArgs struct {
	pemFile
	CAServer             string   `arg:"ca_server" doc:"The minion that signs it, which the master's peer must let this one ask."`
	Policy               string   `arg:"signing_policy" doc:"One of the signer's x509_signing_policies. What it sets overrides the state."`
	PublicKey            string   `arg:"public_key" doc:"The subject's key: a public or private key, or a certificate."`
	PublicKeyPassphrase  string   `arg:"public_key_passphrase" doc:"That key's passphrase."`
	PrivateKey           string   `arg:"private_key" doc:"The same as public_key."`
	PrivateKeyPassphrase string   `arg:"private_key_passphrase" doc:"That key's passphrase."`
	DaysRemaining        *int     `arg:"days_remaining" doc:"Renew it when fewer days are left. By default 90, or a third of days_valid if that is less. 0 never renews."`
	AppendCerts          []string `arg:"append_certs" doc:"Certificates to put after it in the file."`
	pki.Terms
	_ fn.Lacks `arg:"csr,managed_private_key"`
}

func x509Certificate(ctx context.Context, env *Env, a certificateArgs) (Plan, error) {
	text, err := a.read()
	if err != nil {
		return Plan{}, err
	}
	old, _ := pki.Certificate(text) // what cannot be read is replaced
	fresh, err := a.prepare(ctx, env.Env, old)
	chain := ""
	for _, given := range a.AppendCerts {
		more, failure := pki.Load("append_certs", given, normalizePEM)
		chain = chain + more
		err = cmp.Or(err, failure)
	}
	if errors.Is(err, fs.ErrNotExist) {
		return systemPending(err), nil
	} else if err != nil {
		return Plan{}, err
	} else if strings.Contains(text, "PRIVATE KEY-----") && !strings.Contains(chain, "PRIVATE KEY-----") {
		return Plan{}, fmt.Errorf("%s holds a private key, which the certificate would replace", a.Name)
	}
	private, status := strings.Contains(chain, "PRIVATE KEY-----"), "There was no certificate."
	var described any
	if old != nil {
		described = pki.Describe(old)
		days := *cmp.Or(a.DaysRemaining, new(min(90, max(1, fresh.daysValid/3))))
		if aspect := pki.Differs(old, fresh.draft, fresh.signer); aspect != "" {
			status = "Its " + aspect + " differed."
		} else if days > 0 && old.NotAfter.Before(time.Now().AddDate(0, 0, days)) {
			status = fmt.Sprintf("It had less than %d days left.", days)
		} else if tidy, _ := normalizePEM(text); tidy != pki.Encode(old)+chain {
			status = "The certificates after it differed."
			fresh.draft, fresh.issue = old, func() (*x509.Certificate, error) { return old, nil }
		} else {
			return a.plan(private, nil)
		}
	}
	final := pki.Describe(fresh.draft)
	content := func() ([]byte, error) {
		c, err := fresh.issue()
		if err != nil {
			return nil, err
		}
		final.Update(pki.Describe(c)) // a ca_server chooses the serial number only now
		return []byte(pki.Encode(c) + chain), nil
	}
	return a.plan(private, content,
		"Status", value.NewDict("Old", status, "New", "The certificate is valid and up to date."),
		"Certificate", value.NewDict("Old", described, "New", final))
}

type pemArgs struct {
	pemFile
	Text string `arg:"text,required" doc:"PEM text, or the path of some."`
}

func x509PEM(_ context.Context, _ *Env, a pemArgs) (Plan, error) {
	want, err := pki.Load("text", a.Text, normalizePEM)
	if err != nil {
		return Plan{}, err
	}
	have, err := a.read()
	if err != nil {
		return Plan{}, err
	} else if have == want {
		return a.plan(false, nil)
	}
	diff := map[bool]string{true: "New file", false: "The PEM text was replaced"}[have == ""]
	return a.plan(strings.Contains(want, "PRIVATE KEY-----"), func() ([]byte, error) { return []byte(want), nil }, "diff", diff)
}
