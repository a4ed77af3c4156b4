package connect

import (
	"crypto/sha256"
	"fmt"
	"strings"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// ViaHeader is the header in which a sink whose messages a source can read sends Event.Via.
const ViaHeader = "natron-via"

// sinkID names a sink in ViaHeader. It is the same on all members of a cluster, and differs at another site.
func sinkID(fingerprint, name string) string {
	sum := sha256.Sum256([]byte(fingerprint + "/" + name))
	return fmt.Sprintf("%x", sum[:8])
}

// earlierSinks returns the ids of the sinks that an event has passed, if a source has read it from one. A program that
// answers a message may copy its headers, so they count only beside a payload that is an event.
func earlierSinks(event wire.Logged) string {
	if !wire.IsSourceTag(event.Tag) {
		return ""
	}
	payload, _ := event.Data.Get("payload").(*value.Dict)
	isEvent := payload.Has("seq") && payload.Has("tag") && payload.Has("data")
	if !isEvent && !strings.HasPrefix(event.Data.Str("text"), `{"seq":`) { // which is one that was too large
		return ""
	}
	via := event.Data.Dict("headers").Str(ViaHeader)
	// Others write the header too, and a broker must not refuse the message for its sake.
	if len(via) > maxVia || strings.Trim(via, "0123456789abcdef,") != "" {
		return ""
	}
	return via
}

// maxVia bounds the header, at some 200 sinks.
const maxVia = 4 << 10

// via returns the ViaHeader for an event, and whether this sink has sent it before. Sent again, it would go round for ever.
func (r *sinkRunner) via(event wire.Logged) (header string, looped bool) {
	earlier := earlierSinks(event)
	if earlier == "" {
		return r.id, false
	}
	return earlier + "," + r.id, strings.Contains(earlier, r.id)
}
