package wire

// ExportSalt returns what Salt's master needs to serve its minions again. It holds the master's private key, so it is a
// request of commands alone, and no function that a rule, a template or the API could call.
const ExportSalt Method[Nothing, SaltKeys] = "salt.export"

// SaltKeys are the master's key pair for Salt's minions, and their keys. All are in PEM.
type SaltKeys struct {
	PrivateKey, PublicKey string
	// Minions holds public keys by state, and then by id.
	Minions map[string]map[string]string
	// Natron lists the accepted minions whose keys Salt cannot use.
	Natron []string
}

// KeyKind returns "salt" or "natron", for the kind of minion that has a public key.
func KeyKind(public string) string {
	if IsSaltKey(public) {
		return "salt"
	}
	return "natron"
}
