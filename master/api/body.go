package api

import (
	"errors"
	"io"
	"mime"
	"net/http"
	"net/url"
	"strings"

	"github.com/natronhq/natron/internal/lang/source"
	"github.com/natronhq/natron/internal/lang/value"
	"github.com/natronhq/natron/internal/lang/yaml"
	"github.com/natronhq/natron/internal/wire"
)

const (
	formType = "application/x-www-form-urlencoded"
	// maxChunks is the most commands, or logins, in one request.
	maxChunks = 1000
	// maxGrowth is how many times the limit of a body its content may be, once YAML's aliases are written out.
	maxGrowth = 16
)

// rawBody returns the bytes of the body.
func (x *exchange) rawBody() ([]byte, error) {
	if x.raw != nil {
		return x.raw, nil
	}
	tooLarge := refuse(http.StatusRequestEntityTooLarge, "the body has more than %d bytes, which is max_request_body_size", x.config.MaxBody)
	if x.r.ContentLength > x.config.MaxBody {
		return nil, tooLarge
	}
	raw, err := io.ReadAll(x.r.Body)
	if limit := new(http.MaxBytesError); errors.As(err, &limit) {
		return nil, tooLarge
	} else if err != nil {
		return nil, refuse(http.StatusBadRequest, "the body did not arrive whole")
	}
	x.raw = raw
	return raw, nil
}

func (x *exchange) mediaType() string {
	mediaType, _, _ := mime.ParseMediaType(x.r.Header.Get("Content-Type")) // what is malformed names no type
	return mediaType
}

// body returns the content of the body, or nil if it is empty.
func (x *exchange) body() (v any, err error) {
	raw, err := x.rawBody()
	if err != nil || len(raw) == 0 {
		return nil, err
	}
	switch mediaType := x.mediaType(); {
	case mediaType == formType:
		v, err = parseForm(string(raw))
	case mediaType == "application/json" || strings.HasSuffix(mediaType, "+json"):
		v, err = value.ParseJSON([]byte(source.Decode(raw)))
	case isYAML(mediaType):
		if v, err = yaml.Parse("body", source.Decode(raw)); err == nil {
			if limit := int(x.config.MaxBody * maxGrowth); value.Weight(v, limit) > limit {
				return nil, refuse(http.StatusRequestEntityTooLarge, "the body is too large once its aliases are written out")
			}
		}
	case mediaType == "text/plain":
		if v, err = value.ParseJSON(raw); err != nil {
			v, err = string(raw), nil
		}
	default:
		return nil, refuse(http.StatusNotAcceptable, "the Content-Type is %.80q, want application/json, application/x-yaml, %s or text/plain", mediaType, formType)
	}
	if err != nil {
		return nil, refuse(http.StatusBadRequest, "the body cannot be read: %v", err)
	}
	if value.Depth(v) >= wire.MaxDepth {
		return nil, refuse(http.StatusBadRequest, "the body is nested %d deep or more", wire.MaxDepth)
	}
	return v, nil
}

// parseForm keeps the fields' order, and gives one that is repeated as a list. As in Salt, an empty one is left out.
func parseForm(text string) (*value.Dict, error) {
	form := value.NewDict()
	for field := range strings.SplitSeq(text, "&") {
		name, content, _ := strings.Cut(field, "=")
		name, badName := url.QueryUnescape(name)
		content, badContent := url.QueryUnescape(content)
		if badName != nil || badContent != nil {
			return nil, errors.New("a % in the form is not followed by two hexadecimal digits")
		}
		if content == "" {
			continue
		}
		switch earlier := form.Get(name).(type) {
		case *value.List:
			earlier.Items = append(earlier.Items, content)
		case string:
			form.Set(name, value.NewList(earlier, content))
		default:
			form.Set(name, content)
		}
	}
	return form, nil
}

// chunks returns a body that is one map, or a list of maps.
func (x *exchange) chunks() ([]*value.Dict, error) {
	body, err := x.body()
	items, isList := value.Items(body)
	if !isList && body != nil {
		items = []any{body}
	}
	if len(items) > maxChunks {
		return nil, refuse(http.StatusRequestEntityTooLarge, "the list has %d items, and the limit is %d", len(items), maxChunks)
	}
	chunks := make([]*value.Dict, len(items))
	for i, item := range items {
		chunk, isMap := item.(*value.Dict)
		if !isMap {
			return nil, refuse(http.StatusBadRequest, "the body holds a %s, want a map or a list of maps", value.TypeName(item))
		}
		chunks[i] = chunk.Clone()
	}
	return chunks, err
}
