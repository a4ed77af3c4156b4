//go:build integration

package pillar

import "testing"

func TestGPGOpensAMessageOfAnUnknownSigner(t *testing.T) {
	reader, author := t.TempDir(), t.TempDir()
	for name, keys := range map[string]string{"reader": reader, "author": author} {
		run(t, "", "gpg", "--homedir", keys, "--batch", "--passphrase", "", "--quick-generate-key", name, "future-default", "default", "never")
		defer run(t, "", "gpgconf", "--homedir", keys, "--kill", "gpg-agent")
	}
	run(t, run(t, "", "gpg", "--homedir", reader, "--export"), "gpg", "--homedir", author, "--import")
	sealed := run(t, "sesame", "gpg", "--homedir", author, "--batch", "--armor", "--trust-model", "always", "-r", "reader", "--sign", "--encrypt")
	g := &GPG{options: GPGOptions{Keydir: reader}}
	if got, err := g.decryptMessage(t.Context(), sealed); got != "sesame" || err != nil {
		t.Errorf("got %q and %v", got, err)
	}
}
