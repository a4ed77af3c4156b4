package record

var saltKinds = []func() Body{kind[SaltIdentity]}

// SaltIdentity is what a master is to Salt's minions. It is in the log so that every member and every backup has it.
type SaltIdentity struct {
	// PrivateKey is the RSA key, and PublicKey the text of its public half that minions have stored. Both are in PEM.
	PrivateKey string `cbor:"1,keyasint"`
	PublicKey  string `cbor:"2,keyasint"`
	// Secret is what each minion's keys are derived from.
	Secret []byte `cbor:"3,keyasint"`
	// Generated is set if the key is not that of an earlier Salt master.
	Generated bool `cbor:"4,keyasint,omitempty"`
}

func (*SaltIdentity) Kind() string { return "salt.identity" }
