package states_test

import (
	"strconv"
	"testing"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/states/statetest"
	"github.com/natronhq/natron/minion/system/pki"
)

func TestX509SignsIdentifiersAsAsked(t *testing.T) {
	const signer = "signing_private_key: $WORK/out/ca.key, signing_cert: $WORK/out/ca.crt"
	m := statetest.New(t, "x509_signing_policies: {plain: {"+signer+"}, named: {"+signer+", authorityKeyIdentifier: keyid}}")
	m.Converge("x509.private_key_managed", "name: $WORK/out/ca.key, algo: ec")
	m.Converge("x509.certificate_managed", "name: $WORK/out/ca.crt, signing_private_key: $WORK/out/ca.key, CN: CA, basicConstraints: 'CA:true'")
	for _, c := range []struct {
		policy, request    string
		subject, authority bool
	}{{"plain", "", false, false}, {"plain", ", subjectKeyIdentifier: hash", true, false}, {"named", "", false, true}} {
		request := "{CN: web, public_key: " + strconv.Quote(m.Read("out/ca.crt")) + c.request + "}"
		result := m.Call("x509.sign_remote_certificate", "signing_policy: "+c.policy+", kwargs: "+request).Result
		answer, _ := result.(*value.Dict)
		got, err := pki.Certificate(answer.Str("data"))
		if err != nil {
			t.Fatal(err, value.Show(result))
		}
		if (got.SubjectKeyId != nil) != c.subject || (got.AuthorityKeyId != nil) != c.authority {
			t.Errorf("%v gives the identifiers %x and %x", c, got.SubjectKeyId, got.AuthorityKeyId)
		}
	}
}
