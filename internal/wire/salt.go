package wire

import "strings"

// IsSaltKey reports whether a minion's public key is that of one of Salt's own minions: RSA in PEM, and not an nkey.
func IsSaltKey(public string) bool { return strings.HasPrefix(public, "-----BEGIN ") }
