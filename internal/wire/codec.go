// Package wire holds the messages that minions and commands exchange with a master, and their encoding.
package wire

import (
	"fmt"
	"math"

	"github.com/fxamacker/cbor/v2"
)

// Encoding and Decoding are CBOR as messages and stored records use it. Text need not be UTF-8.
var (
	Encoding = must(cbor.EncOptions{}.UserBufferEncMode())
	Decoding = must(cbor.DecOptions{
		UTF8: cbor.UTF8DecodeInvalid, MaxArrayElements: math.MaxInt32, MaxMapPairs: math.MaxInt32,
	}.DecMode())
)

func must[T any](mode T, err error) T {
	if err != nil {
		panic(fmt.Sprint("wire: ", err))
	}
	return mode
}

// Method names a request and fixes the types of it and its reply. Every request may arrive twice.
type Method[Request, Reply any] string

// Nothing is an empty request or reply.
type Nothing struct{}
