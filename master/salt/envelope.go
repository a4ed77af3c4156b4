package salt

import (
	"github.com/tinylib/msgp/msgp"

	"github.com/natronhq/natron/internal/lang/value"
)

// badLoad is Salt's answer to a request that it cannot decrypt. A minion that gets it signs in again.
var badLoad = msgp.AppendString(nil, "bad load")

// clientLoad returns the load of a clear command other than a sign-in, and nil for any other envelope.
func clientLoad(envelope *value.Dict) *value.Dict {
	load := envelope.Dict("load")
	if load == nil || envelope.Str("enc") != "clear" || load.Str("cmd") == "_auth" {
		return nil
	}
	return load
}

// ciphertextStart is how much of a ciphertext is needed to tell whose key made it: the shortest that a whole one can be.
const ciphertextStart = 64

// startOfCiphertext returns the first bytes of the load in an envelope that is cut short, or nil if that is not encrypted.
func startOfCiphertext(start []byte) []byte {
	count, rest, err := msgp.ReadMapHeaderBytes(start)
	for ; err == nil && count > 0; count-- {
		var key []byte
		if key, rest, err = msgp.ReadMapKeyZC(rest); err != nil {
			return nil
		}
		if string(key) == "load" {
			return startOfString(rest)
		}
		rest, err = msgp.Skip(rest)
	}
	return nil
}

// stringHeaders has the length of the header of each of MessagePack's types for long text and bytes.
var stringHeaders = map[byte]int{0xc5: 3, 0xc6: 5, 0xda: 3, 0xdb: 5}

func startOfString(packed []byte) []byte {
	if len(packed) == 0 {
		return nil
	}
	header, isString := stringHeaders[packed[0]]
	if !isString || len(packed) < header+ciphertextStart {
		return nil
	}
	return packed[header : header+ciphertextStart]
}
