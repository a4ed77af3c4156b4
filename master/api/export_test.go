package api

// Patterns returns those of the route table under the default options.
func Patterns() (patterns []string) {
	s := &Server{config: &Config{ServerOptions: ServerOptions{WebhookURL: "/hook"}}}
	for _, r := range s.routes() {
		patterns = append(patterns, r.pattern)
	}
	return patterns
}

// ClientNames returns every client type.
var ClientNames = clientNames
