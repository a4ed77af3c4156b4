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

// RemoteMethods returns the requests that a remote command may make.
func RemoteMethods() (names []string) {
	for _, method := range remoteMethods() {
		names = append(names, method.name)
	}
	return names
}
