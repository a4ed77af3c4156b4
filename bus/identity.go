// Package bus is Natron's transport: the embedded NATS server, identities, the log, requests and the Go client. It is
// the only importer of NATS.
//
// A program that sends or follows events needs [Connect], [Client.Send] and [Client.Subscribe].
package bus

import (
	"bytes"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"math/big"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/nats-io/nkeys"

	"github.com/natronhq/natron/internal/wire"
)

// Key is the private key of a minion, a command or a master.
type Key struct {
	pair   nkeys.KeyPair
	public string
}

// NewKey returns a random key.
func NewKey() Key {
	pair, err := nkeys.CreateUser()
	if err != nil {
		panic(err) // only the system's random source can fail, and crypto/rand never does
	}
	public, _ := pair.PublicKey()
	return Key{pair, public}
}

// ParseKey reads a key's seed.
func ParseKey(seed []byte) (Key, error) {
	pair, err := nkeys.FromSeed(bytes.TrimSpace(seed))
	if err != nil {
		return Key{}, err
	}
	public, err := pair.PublicKey()
	return Key{pair, public}, err
}

// ReadKey reads a key file.
func ReadKey(path string) (Key, error) {
	seed, err := os.ReadFile(path)
	if err != nil {
		return Key{}, err
	}
	key, err := ParseKey(seed)
	if err != nil {
		return Key{}, fmt.Errorf("%s is not a key: %w", path, err)
	}
	return key, nil
}

// EnsureKey reads a key file, which it first makes if there is none.
func EnsureKey(path string) (Key, error) {
	key, err := ReadKey(path)
	if !errors.Is(err, fs.ErrNotExist) {
		return key, err
	}
	if err := WriteOnce(path, NewKey().Seed()); err != nil {
		return Key{}, err
	}
	return ReadKey(path)
}

// WriteOnce makes a file that only its owner can read, whole and synced, unless it is already there.
func WriteOnce(path string, content []byte) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	temp, err := os.CreateTemp(dir, ".new")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(content)
	if err = errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	if err := os.Link(temp.Name(), path); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	if folder, err := os.Open(dir); err == nil {
		_ = folder.Sync() // not every system can sync a folder
		return folder.Close()
	}
	return nil
}

// Public returns the key's public half.
func (k Key) Public() string { return k.public }

// Seed returns the key as its file holds it.
func (k Key) Seed() []byte {
	seed, _ := k.pair.Seed()
	return append(bytes.Clone(seed), '\n')
}

// CheckPublic refuses text that is not a public key.
func CheckPublic(public string) error {
	if !nkeys.IsValidPublicUserKey(public) {
		return fmt.Errorf("%.60q is not a minion's public key", public)
	}
	return nil
}

// Fingerprint returns a public key's SHA-256 digest, written as Salt writes fingerprints. Of a key in PEM, Salt
// hashes the lines between the first and the last.
func Fingerprint(public string) string {
	if wire.IsSaltKey(public) {
		_, body, _ := strings.Cut(strings.TrimSpace(public), "\n")
		public = body[:strings.LastIndex(body, "\n")+1]
	}
	return strings.ReplaceAll(fmt.Sprintf("% x", sha256.Sum256([]byte(public))), " ", ":")
}

// Files in a master's data folder.
const (
	// AuthorityFile is the key that minions pin.
	AuthorityFile = "authority.key"
	// CommandFile is the key with which commands on the master sign in.
	CommandFile = "command.key"
)

// Files in a minion's data folder.
const (
	// MinionKeyFile is the minion's private key.
	MinionKeyFile = "minion.key"
	// PinFile holds the fingerprint that each of the minion's masters had when they first met.
	PinFile = "master.pin"
)

// certificate returns a new TLS certificate, followed by that of the authority k, which signs it. Minions and commands
// pin the authority. For stock clients, it names the host that is listened on and this machine's names and addresses.
// Its subject's serial number is a digest of the command key's public half, which the members of a cluster share and
// independent masters do not.
func (k Key) certificate(host, command string) (tls.Certificate, error) {
	_, raw, err := nkeys.DecodeSeed(bytes.TrimSpace(k.Seed()))
	if err != nil {
		return tls.Certificate{}, err
	}
	signer := ed25519.NewKeyFromSeed(raw)
	// A pin has no expiry, and so needs no clock.
	from, until := time.Unix(0, 0), time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC)
	authority := &x509.Certificate{
		Subject: pkix.Name{CommonName: "Natron authority"}, NotBefore: from, NotAfter: until, SubjectKeyId: []byte(k.public[:20]),
		SerialNumber: big.NewInt(1), IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	cluster := sha256.Sum256([]byte(command))
	leaf := &x509.Certificate{
		Subject: pkix.Name{CommonName: "natron", SerialNumber: fmt.Sprintf("%x", cluster[:16])}, NotBefore: from, NotAfter: until,
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	leaf.DNSNames, leaf.IPAddresses = ownNames(host)
	public, private, _ := ed25519.GenerateKey(nil)
	leafDER, leafErr := x509.CreateCertificate(rand.Reader, leaf, authority, public, signer)
	authorityDER, err := x509.CreateCertificate(rand.Reader, authority, authority, signer.Public(), signer)
	return tls.Certificate{Certificate: [][]byte{leafDER, authorityDER}, PrivateKey: private}, errors.Join(leafErr, err)
}

// ownNames leaves out what cannot be found out or written in a certificate: the name "natron" always works.
func ownNames(host string) (names []string, ips []net.IP) {
	hostname, _ := os.Hostname()
	for _, name := range []string{"natron", "localhost", hostname, host} {
		if ip := net.ParseIP(name); ip != nil {
			ips = append(ips, ip)
		} else if name != "" && strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789-.") == "" {
			names = append(names, strings.Trim(name, "."))
		}
	}
	addresses, _ := net.InterfaceAddrs()
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok && !network.IP.IsLinkLocalUnicast() {
			ips = append(ips, network.IP)
		}
	}
	return names, ips
}

// AuthorityPEM returns the certificate by which a stock TLS client verifies the master whose authority is k.
func (k Key) AuthorityPEM() ([]byte, error) {
	chain, err := k.certificate("", "")
	if err != nil {
		return nil, err
	}
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: chain.Certificate[1]}), nil
}

// Identity tells masters apart. The members of a cluster have the same one.
type Identity struct {
	// Fingerprint is that of the authority, which independent masters may share.
	Fingerprint string
	Cluster     string
}

// pinned returns a TLS configuration that trusts the authorities whose fingerprints check accepts.
func pinned(check func(fingerprint string) error) *tls.Config {
	return identifying(func(master Identity) error { return check(master.Fingerprint) })
}

// identifying returns a TLS configuration that goes on with the masters that check accepts.
func identifying(check func(Identity) error) *tls.Config {
	return &tls.Config{
		MinVersion:         tls.VersionTLS13,
		InsecureSkipVerify: true, // VerifyConnection takes the place of the system's roots and of host names
		VerifyConnection: func(state tls.ConnectionState) error {
			chain := state.PeerCertificates
			if len(chain) != 2 || chain[0].CheckSignatureFrom(chain[1]) != nil {
				return errors.New("the server is not a Natron master")
			}
			raw, _ := chain[1].PublicKey.(ed25519.PublicKey)
			public, err := nkeys.Encode(nkeys.PrefixByteUser, raw)
			if err != nil {
				return err
			}
			return check(Identity{Fingerprint(string(public)), chain[0].Subject.SerialNumber})
		},
	}
}

// Pin returns a check that accepts one fingerprint.
func Pin(want string) func(string) error {
	return func(got string) error {
		if !strings.EqualFold(got, strings.TrimSpace(want)) {
			return fmt.Errorf("the master has the fingerprint %s, and %s is pinned", got, strings.TrimSpace(want))
		}
		return nil
	}
}
