package modules

import (
	"strings"

	"github.com/kballard/go-shellquote"

	"github.com/natronhq/natron/internal/value"
)

// secretsIn returns the secrets of a value, without the quotes that they got for a shell.
func secretsIn(in any) []string {
	if value.Marks(in)&value.Secret == 0 {
		return nil
	}
	var secrets []string
	value.MapLeaves(in, func(leaf any) any {
		if t, ok := leaf.(*value.Text); ok {
			for part, span := range t.Parts() {
				if words, _ := shellquote.Split(part); span.Mark&value.Quoted != 0 && len(words) == 1 {
					part = words[0]
				}
				if part = strings.TrimSpace(part); span.Mark&value.Secret != 0 && part != "" {
					secrets = append(secrets, part)
				}
			}
		}
		return leaf
	})
	return secrets
}

// markRepeated marks each place where text repeats a secret.
func markRepeated(text string, secrets []string) any {
	if len(secrets) == 0 {
		return text
	}
	hidden := make([]bool, len(text))
	for _, secret := range secrets {
		for at := 0; ; {
			i := strings.Index(text[at:], secret)
			if i < 0 {
				break
			}
			for j := range len(secret) {
				hidden[at+i+j] = true
			}
			at += i + len(secret)
		}
	}
	var b value.Builder
	for start, end := 0, 1; start < len(text); end++ {
		if end < len(text) && hidden[end] == hidden[start] {
			continue
		}
		if hidden[start] {
			b.WriteSpan(text[start:end], value.Span{Mark: value.Secret})
		} else {
			b.WriteString(text[start:end])
		}
		start = end
	}
	return b.Value()
}
