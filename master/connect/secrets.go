package connect

import (
	"context"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/natronhq/natron/internal/lang/value"
)

// Resolver returns the value at an sdb:// address.
type Resolver func(ctx context.Context, address string) (any, error)

// IsSDB reports whether an option is an sdb:// address, which is to say that its value is not known yet.
func IsSDB(option string) bool { return strings.HasPrefix(option, "sdb://") }

// all returns a copy of the options in which each address is replaced by its value, marked as secret.
func (resolve Resolver) all(ctx context.Context, options *value.Dict) (*value.Dict, error) {
	var failed error
	resolved := value.MapLeaves(options, func(leaf any) any {
		address, _ := value.String(leaf)
		if !IsSDB(address) || failed != nil {
			return leaf
		}
		found, err := resolve(ctx, address)
		switch {
		case err != nil:
			failed = fmt.Errorf("%s: %w", address, err)
		case found == nil || value.Str(found) == "":
			failed = fmt.Errorf("%s has no value", address)
		}
		return value.MarkValues(found)
	})
	return resolved.(*value.Dict), failed
}

// markCredentials returns a copy of the options in which those that hold credentials, by their names, are secret.
func markCredentials(options *value.Dict) *value.Dict {
	marked := value.NewDict()
	for _, e := range options.Entries() {
		text, isText := value.String(e.Value)
		inner, isMap := e.Value.(*value.Dict)
		switch name := value.Str(e.Key); {
		case IsSDB(text):
		case name == "tls" && isMap:
			e.Value = markCredentials(inner)
		case name == "headers" || name == "password" || name == "secret" || name == "token" || isPEM(text),
			!isText && (name == "url" || name == "broker" || name == "key"): // the error about its type would quote it
			e.Value = markUnlessSDB(e.Value)
		}
		marked.Put(e)
	}
	return marked
}

func markUnlessSDB(v any) any {
	if d, ok := v.(*value.Dict); ok {
		marked := value.NewDict()
		for _, e := range d.Entries() {
			e.Value = markUnlessSDB(e.Value)
			marked.Put(e)
		}
		return marked
	}
	if text, _ := value.String(v); IsSDB(text) {
		return v
	}
	return value.MarkValues(v)
}

// secrets are the texts that must not show in what is said about a connection.
type secrets struct {
	mu sync.Mutex
	// texts has the longest first, so that a part of one is not masked before the whole.
	texts []string
}

// maxSecrets bounds what is kept of credentials that change at every opening.
const maxSecrets = 1000

// add takes in the secret values of options, and the parts of any URL that may be secret.
func (s *secrets) add(options *value.Dict) {
	var found []string
	value.MapLeaves(options, func(leaf any) any {
		if text, ok := value.String(leaf); ok && !IsSDB(text) {
			found = append(found, secretParts(text, value.Marks(leaf)&value.Secret != 0)...)
		}
		return leaf
	})
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.texts) > maxSecrets {
		s.texts = nil
	}
	for _, text := range found {
		if text != "" && !slices.Contains(s.texts, text) {
			s.texts = append(s.texts, text)
		}
	}
	slices.SortFunc(s.texts, func(a, b string) int { return len(b) - len(a) })
}

// secretParts returns the forms in which a client's message may quote what is secret in a text.
func secretParts(text string, secret bool) (parts []string) {
	if secret {
		quoted := fmt.Sprintf("%q", text)
		parts = append(parts, strings.TrimSpace(text), quoted[1:len(quoted)-1])
	}
	u, err := url.Parse(text)
	if err != nil || u.Host == "" {
		return parts
	}
	password, _ := u.User.Password()
	_, escaped, _ := strings.Cut(u.User.String(), ":")
	parts = append(parts, password, escaped, u.RawQuery, u.Query().Get("password"))
	if secret && len(u.Path) >= value.MinSecret {
		parts = append(parts, u.Path, u.EscapedPath())
	}
	return parts
}

func (s *secrets) scrub(message string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, text := range s.texts {
		message = strings.ReplaceAll(message, text, value.Masked)
	}
	return message
}

// logger returns a logger that scrubs what it passes to log, which may be nil.
func (s *secrets) logger(log *slog.Logger) *slog.Logger {
	if log == nil {
		return slog.New(slog.DiscardHandler)
	}
	return slog.New(scrubbingHandler{log.Handler(), s})
}

type scrubbingHandler struct {
	slog.Handler
	secrets *secrets
}

func (h scrubbingHandler) Handle(ctx context.Context, r slog.Record) error {
	scrubbed := slog.NewRecord(r.Time, r.Level, h.secrets.scrub(r.Message), r.PC)
	for attr := range r.Attrs {
		scrubbed.AddAttrs(h.scrub(attr))
	}
	return h.Handler.Handle(ctx, scrubbed)
}

func (h scrubbingHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	for _, attr := range attrs {
		h.Handler = h.Handler.WithAttrs([]slog.Attr{h.scrub(attr)})
	}
	return h
}

func (h scrubbingHandler) WithGroup(name string) slog.Handler {
	return scrubbingHandler{h.Handler.WithGroup(name), h.secrets}
}

func (h scrubbingHandler) scrub(attr slog.Attr) slog.Attr {
	return slog.String(attr.Key, h.secrets.scrub(attr.Value.Resolve().String()))
}
