// Package console holds the files of the web console, which master/api serves. They are plain ES modules and CSS, and
// are served as they are written.
package console

import (
	"embed"
	"path"
)

//go:embed static
var static embed.FS

// Policy is the content security policy under which the files work: nothing inline, nothing from another origin, no
// frame around them, and no string that is read as markup or script.
const Policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"

// mediaTypes stands in for the system's own table, which a browser that refuses to guess cannot rely on.
var mediaTypes = map[string]string{
	".html": "text/html; charset=utf-8", ".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml",
}

// File returns a file's content and media type, and whether there is such a file. The name "" is that of the page.
func File(name string) (content []byte, mediaType string, ok bool) {
	if name == "" {
		name = "index.html"
	}
	content, err := static.ReadFile("static/" + name)
	return content, mediaTypes[path.Ext(name)], err == nil
}
