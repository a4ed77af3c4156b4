package api

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/wire"
)

// The media types of CloudEvents' structured and batched modes. The binary mode is known by its header.
const (
	cloudEventType      = "application/cloudevents+json"
	cloudEventBatchType = "application/cloudevents-batch+json"
	cloudEventHeader    = "Ce-Specversion"
)

// hookContent is what one event is made of.
type hookContent struct {
	body string
	post any
	// cloudEvent is in CloudEvents' JSON format, whichever way it came, or nil.
	cloudEvent *value.Dict
}

// hookContents returns one item, unless the request is a batch of CloudEvents.
func (x *exchange) hookContents(headers *value.Dict) ([]hookContent, error) {
	mediaType := x.mediaType()
	if x.r.Header.Get(cloudEventHeader) != "" && !strings.HasPrefix(mediaType, "application/cloudevents") {
		return x.binaryCloudEvent(headers)
	}
	post, err := x.body()
	if err != nil {
		return nil, err
	}
	content := hookContent{body: string(x.raw), post: post}
	switch mediaType {
	case cloudEventBatchType:
		return cloudEventBatch(post)
	case cloudEventType:
		if content.cloudEvent, err = checkCloudEvent(post); err != nil {
			return nil, refuse(http.StatusBadRequest, "the CloudEvent %v", err)
		}
	}
	return []hookContent{content}, nil
}

func cloudEventBatch(post any) ([]hookContent, error) {
	items, isList := value.Items(post)
	if !isList {
		return nil, refuse(http.StatusBadRequest, "the batch of CloudEvents is a %s, want a list", value.TypeName(post))
	}
	if len(items) > maxChunks {
		return nil, refuse(http.StatusRequestEntityTooLarge, "the batch has %d CloudEvents, and the limit is %d", len(items), maxChunks)
	}
	contents := make([]hookContent, len(items))
	for i, item := range items {
		event, err := checkCloudEvent(item)
		if err != nil {
			return nil, refuse(http.StatusBadRequest, "CloudEvent %d of the batch %v; nothing was stored", i+1, err)
		}
		contents[i] = hookContent{body: value.JSON{}.Format(item), post: item, cloudEvent: event}
	}
	return contents, nil
}

// binaryCloudEvent reads an event whose attributes are headers, and whose data is the body, of any type.
func (x *exchange) binaryCloudEvent(headers *value.Dict) ([]hookContent, error) {
	raw, err := x.rawBody()
	if err != nil {
		return nil, err
	}
	event := value.NewDict()
	for name, v := range headers.All() {
		if attribute, ok := strings.CutPrefix(strings.ToLower(value.Str(name)), "ce-"); ok {
			event.Set(attribute, decodeAttribute(v))
		}
	}
	if contentType := x.r.Header.Get("Content-Type"); contentType != "" {
		event.Set("datacontenttype", contentType)
	}
	post, err := x.body()
	unknownType := new(refusal)
	switch {
	case len(raw) == 0:
	case err == nil && x.mediaType() != "text/plain":
		event.Set("data", post)
	case err != nil && (!errors.As(err, &unknownType) || unknownType.status != http.StatusNotAcceptable):
		return nil, err
	case utf8.Valid(raw):
		event.Set("data", string(raw))
	default:
		event.Set("data_base64", base64.StdEncoding.EncodeToString(raw))
		raw, post = nil, nil
	}
	if _, err := checkCloudEvent(event); err != nil {
		return nil, refuse(http.StatusBadRequest, "the CloudEvent in the ce- headers %v", err)
	}
	return []hookContent{{body: string(raw), post: post, cloudEvent: event}}, nil
}

// decodeAttribute undoes a header's percent-encoding. Many senders apply none, so a text that is not so encoded stays.
func decodeAttribute(header any) any {
	text, err := url.PathUnescape(value.Str(header))
	switch {
	case err != nil || !utf8.ValidString(text):
		return header
	case value.Marks(header)&value.Secret != 0:
		return value.Marked(text, value.Secret)
	}
	return text
}

// checkCloudEvent returns an error that completes "the CloudEvent".
func checkCloudEvent(v any) (*value.Dict, error) {
	event, isMap := v.(*value.Dict)
	if !isMap {
		return nil, fmt.Errorf("is a %s, want a map", value.TypeName(v))
	}
	for _, name := range []string{"specversion", "id", "source", "type"} {
		if text, _ := value.String(event.Get(name)); text == "" {
			return nil, fmt.Errorf("needs %s, as text that is not empty", name)
		}
	}
	if version := event.Str("specversion"); version != "1.0" && version != "0.3" {
		return nil, fmt.Errorf("has the specversion %.20q, want 1.0 or 0.3", version)
	}
	return event, nil
}

// setCloudEventID gives a CloudEvent the id by which a repeat is known. Its digest leaves out the attributes that a relay may change.
func setCloudEventID(event *wire.HookEvent, scope string, cloudEvent *value.Dict) {
	hash := func(names ...string) string {
		parts := value.NewList(scope)
		for _, name := range names {
			parts.Items = append(parts.Items, cloudEvent.Get(name))
		}
		return hashOf(value.JSON{SortKeys: true}.Format(parts))
	}
	event.ID, event.Digest = hash("source", "id"), hash("type", "subject", "data", "data_base64")
}
