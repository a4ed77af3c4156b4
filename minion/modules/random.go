package modules

import (
	"context"
	"crypto/rand"
	"crypto/sha512"
	"encoding/binary"
	"errors"
	"fmt"
	"math/big"
	"math/bits"

	"github.com/natronhq/natron/internal/fn"
	"github.com/natronhq/natron/internal/lang/jinja"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/minion/runtime"
)

func randomFunctions() []*runtime.Func {
	return []*runtime.Func{
		fn.New("random.get_str", "Return random text that is fit for a password.", randomString, fn.ReadOnly),
		fn.New("random.rand_int", "Return a random whole number.", randomInt, fn.ReadOnly),
		fn.New("random.seed", "Return a number that looks random and is always the same for this minion.", randomSeed, fn.ReadOnly),
		fn.New("random.sample", "Return some items of a list, chosen at random.", randomSample, fn.ReadOnly),
		fn.New("random.shuffle", "Return a list in a random order.", randomShuffle, fn.ReadOnly),
		fn.New("random.hash", "Return the checksum of a text.", randomHash, fn.ReadOnly),
		fn.New("random.str_encode", "Encode a text as base64.", randomEncode, fn.ReadOnly),
	}
}

type randomStringArgs struct {
	Length      int    `arg:"length" default:"20" doc:"Number of characters."`
	Chars       string `arg:"chars" doc:"The characters to choose from, in place of the classes."`
	Lowercase   bool   `arg:"lowercase" default:"True" doc:"Use small letters."`
	Uppercase   bool   `arg:"uppercase" default:"True" doc:"Use capital letters."`
	Digits      bool   `arg:"digits" default:"True" doc:"Use digits."`
	Punctuation bool   `arg:"punctuation" default:"True" doc:"Use punctuation."`
	Whitespace  bool   `arg:"whitespace" default:"False" doc:"Use white space."`
	Printable   bool   `arg:"printable" default:"False" doc:"Use every class."`
}

func randomString(_ context.Context, _ *runtime.Env, a randomStringArgs) (string, error) {
	const maxLength = 1 << 20
	var alphabet []rune
	if !a.Printable {
		alphabet = []rune(a.Chars)
	}
	for class, wanted := range map[string]bool{
		"abcdefghijklmnopqrstuvwxyz": a.Lowercase, "ABCDEFGHIJKLMNOPQRSTUVWXYZ": a.Uppercase, "0123456789": a.Digits,
		"!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~": a.Punctuation, " \t\n\r\v\f": a.Whitespace,
	} {
		if a.Printable || wanted && a.Chars == "" {
			alphabet = append(alphabet, []rune(class)...)
		}
	}
	if len(alphabet) == 0 || a.Length < 0 || a.Length > maxLength {
		return "", fmt.Errorf("want some characters to choose from, and a length from 0 to %d", maxLength)
	}
	text := make([]rune, a.Length)
	for i := range text {
		n, err := randomBelow(int64(len(alphabet)), nil)
		if err != nil {
			return "", err
		}
		text[i] = alphabet[n]
	}
	return string(text), nil
}

type randomIntArgs struct {
	Start int64 `arg:"start" default:"1" doc:"The least result."`
	End   int64 `arg:"end" default:"10" doc:"The greatest result."`
	Seed  any   `arg:"seed" doc:"A number or text. The same seed gives the same result, which is also Salt's."`
}

func randomInt(_ context.Context, _ *runtime.Env, a randomIntArgs) (int64, error) {
	n, err := randomBelow(a.End-a.Start+1, a.Seed)
	return a.Start + n, err
}

type randomSeedArgs struct {
	Range int64 `arg:"range" default:"10" doc:"The result is from 0 to below this."`
	Seed  any   `arg:"hash" doc:"A number or text to go by in place of the minion's id."`
}

func randomSeed(_ context.Context, env *runtime.Env, a randomSeedArgs) (int64, error) {
	if a.Seed == nil {
		a.Seed = env.Config.ID
	}
	return randomBelow(a.Range, a.Seed)
}

// randomBelow returns a number from 0 to below n. With a seed it is the one that Python gives, so that schedules which
// are spread by it stay where they are.
func randomBelow(n int64, seed any) (int64, error) {
	if n <= 0 {
		return 0, errors.New("the range is empty or too wide")
	}
	if seed == nil {
		drawn, err := rand.Int(rand.Reader, big.NewInt(n))
		return drawn.Int64(), err
	}
	key := new(big.Int)
	if number, ok := seed.(int64); ok {
		key.Abs(big.NewInt(number))
	} else {
		text := []byte(value.Str(seed))
		sum := sha512.Sum512(text)
		key.SetBytes(append(text, sum[:]...))
	}
	twister := seedTwister(key)
	for width := bits.Len64(uint64(n)); ; {
		drawn := int64(twister.next() >> max(0, 32-width))
		if width > 32 {
			drawn |= int64(twister.next()>>(64-width)) << 32
		}
		if drawn < n {
			return drawn, nil
		}
	}
}

const twisterSize = 624

// twister is the generator MT19937.
type twister struct {
	state [twisterSize]uint32
	at    int
}

func seedTwister(key *big.Int) *twister {
	words := max(1, (key.BitLen()+31)/32)
	bytes := key.FillBytes(make([]byte, 4*words))
	t := &twister{}
	s := &t.state
	s[0] = 19650218
	for i := 1; i < twisterSize; i++ {
		s[i] = 1812433253*(s[i-1]^s[i-1]>>30) + uint32(i)
	}
	i := 1
	mix := func(factor, addend uint32) {
		s[i] = (s[i] ^ (s[i-1]^s[i-1]>>30)*factor) + addend
		i++
		if i == twisterSize {
			s[0], i = s[twisterSize-1], 1
		}
	}
	for k := range max(twisterSize, words) {
		j := k % words
		mix(1664525, binary.BigEndian.Uint32(bytes[4*(words-1-j):])+uint32(j))
	}
	for range twisterSize - 1 {
		mix(1566083941, -uint32(i))
	}
	s[0] = 1 << 31
	return t
}

func (t *twister) next() uint32 {
	s, i := &t.state, t.at
	t.at = (i + 1) % twisterSize
	y := s[i]&(1<<31) | s[t.at]&(1<<31-1)
	y = s[(i+397)%twisterSize] ^ y>>1 ^ (y&1)*0x9908b0df
	s[i] = y
	y ^= y >> 11
	y ^= y << 7 & 0x9d2c5680
	y ^= y << 15 & 0xefc60000
	return y ^ y>>18
}

type randomShuffleArgs struct {
	Items []any `arg:"value,required" doc:"The list."`
	Seed  any   `arg:"seed" doc:"The same seed gives the same result."`
}

func randomShuffle(ctx context.Context, _ *runtime.Env, a randomShuffleArgs) (any, error) {
	return jinja.Filter(ctx, "random_shuffle", value.NewList(a.Items...), a.Seed)
}

type randomSampleArgs struct {
	Items []any `arg:"value,required" doc:"The list."`
	Size  int64 `arg:"size,required" doc:"How many to take."`
	Seed  any   `arg:"seed" doc:"The same seed gives the same result."`
}

func randomSample(ctx context.Context, _ *runtime.Env, a randomSampleArgs) (any, error) {
	return jinja.Filter(ctx, "random_sample", value.NewList(a.Items...), a.Size, a.Seed)
}

type randomHashArgs struct {
	Text      fn.Text `arg:"value,required" doc:"The text."`
	Algorithm string  `arg:"algorithm" default:"sha512" doc:"The hash."`
}

func randomHash(_ context.Context, _ *runtime.Env, a randomHashArgs) (any, error) {
	return hexChecksum(a.Algorithm, a.Text)
}

type randomEncodeArgs struct {
	Text    fn.Text `arg:"value,required" doc:"The text."`
	Encoder string  `arg:"encoder" default:"base64" doc:"Only base64."`
}

func randomEncode(ctx context.Context, _ *runtime.Env, a randomEncodeArgs) (any, error) {
	if a.Encoder != "base64" {
		return nil, fmt.Errorf("Natron lacks the encoder %q", a.Encoder)
	}
	return jinja.Filter(ctx, "base64_encode", a.Text.V)
}
