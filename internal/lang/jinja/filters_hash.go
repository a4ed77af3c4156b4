package jinja

import (
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"hash"
	"strings"

	"github.com/natronhq/natron/internal/lang/hashes"
)

// uuidNamespace is the namespace in which Salt makes the UUID of a name.
const uuidNamespace = "\x91\x63\x3e\xbf\x1c\x86\x5e\x33\x93\x5a\x28\x06\x1f\x4b\x48\x0e"

func digest(h hash.Hash, s string) []byte {
	h.Write([]byte(s))
	return h.Sum(nil)
}

func hexDigest(name, s string) string { return hex.EncodeToString(digest(must(hashes.New(name)), s)) }

func randomBytes(count int) []byte {
	checkSize(count)
	data := make([]byte, max(0, count))
	must(rand.Read(data))
	return data
}

func hashFilters() map[string]filter {
	hashing := func(name string) filter {
		return rewriting("", func(s string, _ *call) string { return hexDigest(name, s) })
	}
	sign := func(s string, c *call) []byte { return digest(hmac.New(sha256.New, []byte(asString(c.arg(0)))), s) }
	randomHash := filter{"hash_type", func(_ any, c *call) any { return hexDigest(asString(c.or(0, "md5")), rand.Text()) }}
	return map[string]filter{
		"md5":    hashing("md5"),
		"sha1":   hashing("sha1"),
		"sha256": hashing("sha256"),
		"sha512": hashing("sha512"),
		"hmac": {"shared_secret challenge_hmac", func(v any, c *call) any {
			return hmac.Equal([]byte(base64.StdEncoding.EncodeToString(sign(asString(v), c))), []byte(asString(c.arg(1))))
		}},
		"hmac_compute":  rewriting("shared_secret", func(s string, c *call) string { return hex.EncodeToString(sign(s, c)) }),
		"base64_encode": rewriting("", func(s string, _ *call) string { return base64.StdEncoding.EncodeToString([]byte(s)) }),
		"base64_decode": rewriting("", func(s string, _ *call) string {
			return string(must(base64.StdEncoding.DecodeString(strings.Join(strings.Fields(s), ""))))
		}),
		"uuid": rewriting("", func(s string, _ *call) string {
			id := digest(sha1.New(), uuidNamespace+s)
			id[6], id[8] = id[6]&0x0f|0x50, id[8]&0x3f|0x80
			return fmt.Sprintf("%x-%x-%x-%x-%x", id[:4], id[4:6], id[6:8], id[8:10], id[10:16])
		}),
		"random_hash": randomHash,
		"rand_str":    randomHash,
		"random_str": simply(func(v any) string {
			data := randomBytes(asInt(v))
			return base64.StdEncoding.EncodeToString(data)[:len(data)]
		}),
		"gen_mac": rewriting("", func(prefix string, _ *call) string {
			return prefix + strings.ReplaceAll(fmt.Sprintf(" % X", randomBytes(3)), " ", ":")
		}),
	}
}
