package modules

import (
	"context"
	"crypto/hmac"
	"encoding/base64"
	"encoding/hex"
	"hash"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/hashes"
	"github.com/natronhq/natron/internal/lang/jinja"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/runtime"
)

func hashutilFunctions() []*runtime.Func {
	return []*runtime.Func{
		fn.New("hashutil.digest", "Return the checksum of a text.", hashutilDigest, fn.ReadOnly),
		fn.New("hashutil.digest_file", "Return the checksum of a file.", hashutilDigestFile, fn.ReadOnly),
		fn.New("hashutil.md5_digest", "Return the MD5 checksum of a text.", throughFilter("md5"), fn.ReadOnly),
		fn.New("hashutil.sha256_digest", "Return the SHA-256 checksum of a text.", throughFilter("sha256"), fn.ReadOnly),
		fn.New("hashutil.sha512_digest", "Return the SHA-512 checksum of a text.", throughFilter("sha512"), fn.ReadOnly),
		fn.New("hashutil.base64_b64encode", "Encode a text as one line of base64.", throughFilter("base64_encode"), fn.ReadOnly),
		fn.New("hashutil.base64_b64decode", "Decode base64.", throughFilter("base64_decode"), fn.ReadOnly),
		fn.New("hashutil.base64_encodestring", "Encode a text as lines of base64.", hashutilEncodeString, fn.ReadOnly),
		fn.New("hashutil.base64_decodestring", "Decode base64.", throughFilter("base64_decode"), fn.ReadOnly),
		fn.New("hashutil.base64_encodefile", "Encode a file as lines of base64.", hashutilEncodeFile, fn.ReadOnly),
		fn.New("hashutil.base64_decodefile", "Decode base64 into a file.", hashutilDecodeFile, fn.Repeatable),
		fn.New("hashutil.hmac_compute", "Return the HMAC-SHA256 of a text, in hexadecimal.", hashutilHMAC, fn.ReadOnly),
		fn.New("hashutil.hmac_signature", "Check an HMAC-SHA256 that is in base64.", hashutilSignature, fn.ReadOnly),
		fn.New("hashutil.github_signature", "Check a signature such as sha256=HEX, as GitHub sends it.", hashutilGitHub, fn.ReadOnly),
	}
}

type hashutilTextArgs struct {
	Text fn.Text `arg:"instr,required" doc:"The text."`
}

func throughFilter(name string) func(context.Context, *runtime.Env, hashutilTextArgs) (any, error) {
	return func(ctx context.Context, _ *runtime.Env, a hashutilTextArgs) (any, error) {
		return jinja.Filter(ctx, name, a.Text.V)
	}
}

// madeFrom gives text the marks of what it was computed from.
func madeFrom(s string, from any) any { return value.Marked(s, value.Marks(from)&^value.Quoted) }

func hexChecksum(algorithm string, text fn.Text) (any, error) {
	h, err := hashes.New(algorithm)
	if err != nil {
		return nil, err
	}
	h.Write([]byte(text.String()))
	return madeFrom(hex.EncodeToString(h.Sum(nil)), text.V), nil
}

type hashutilDigestArgs struct {
	hashutilTextArgs
	Checksum string `arg:"checksum" default:"md5" doc:"The hash, such as sha256."`
}

func hashutilDigest(_ context.Context, _ *runtime.Env, a hashutilDigestArgs) (any, error) {
	return hexChecksum(a.Checksum, a.Text)
}

type hashutilDigestFileArgs struct {
	Path     string `arg:"infile,required" doc:"The file."`
	Checksum string `arg:"checksum" default:"md5" doc:"The hash, such as sha256."`
}

func hashutilDigestFile(ctx context.Context, _ *runtime.Env, a hashutilDigestFileArgs) (any, error) {
	return jinja.Filter(ctx, "file_hashsum", a.Path, a.Checksum)
}

func base64InLines(data []byte) string {
	const bytesInLine = 57
	var b strings.Builder
	for line := range slices.Chunk(data, bytesInLine) {
		b.WriteString(base64.StdEncoding.EncodeToString(line) + "\n")
	}
	return b.String()
}

func hashutilEncodeString(_ context.Context, _ *runtime.Env, a hashutilTextArgs) (any, error) {
	return madeFrom(base64InLines([]byte(a.Text.String())), a.Text.V), nil
}

type hashutilEncodeFileArgs struct {
	Path string `arg:"fname,required" doc:"The file."`
}

func hashutilEncodeFile(_ context.Context, _ *runtime.Env, a hashutilEncodeFileArgs) (string, error) {
	data, err := os.ReadFile(a.Path)
	return base64InLines(data), err
}

type hashutilDecodeFileArgs struct {
	hashutilTextArgs
	Path string `arg:"outfile,required" doc:"The file to write. A new one is private if the text is secret."`
}

func hashutilDecodeFile(ctx context.Context, _ *runtime.Env, a hashutilDecodeFileArgs) (bool, error) {
	decoded, err := jinja.Filter(ctx, "base64_decode", a.Text.V)
	if err != nil {
		return false, err
	}
	mode := os.FileMode(0o666)
	if value.Marks(decoded)&value.Secret != 0 {
		mode = 0o600
	}
	return true, os.WriteFile(a.Path, []byte(value.Str(decoded)), mode)
}

type hashutilHMACArgs struct {
	Text fn.Text `arg:"string,required" doc:"The text that is signed."`
	Key  fn.Text `arg:"shared_secret,required" doc:"The key."`
}

func hashutilHMAC(ctx context.Context, _ *runtime.Env, a hashutilHMACArgs) (any, error) {
	return jinja.Filter(ctx, "hmac_compute", a.Text.V, a.Key.V)
}

type hashutilSignatureArgs struct {
	hashutilHMACArgs
	Signature string `arg:"challenge_hmac,required" doc:"The signature to check."`
}

func hashutilSignature(ctx context.Context, _ *runtime.Env, a hashutilSignatureArgs) (any, error) {
	return jinja.Filter(ctx, "hmac", a.Text.V, a.Key.V, a.Signature)
}

func hashutilGitHub(_ context.Context, _ *runtime.Env, a hashutilSignatureArgs) (bool, error) {
	algorithm, signature, _ := strings.Cut(a.Signature, "=")
	if _, err := hashes.New(algorithm); err != nil {
		return false, err
	}
	mac := hmac.New(func() hash.Hash {
		h, _ := hashes.New(algorithm)
		return h
	}, []byte(a.Key.String()))
	_, err := io.WriteString(mac, a.Text.String())
	return hmac.Equal([]byte(hex.EncodeToString(mac.Sum(nil))), []byte(signature)), err
}
